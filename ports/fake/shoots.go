package fake

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Shoot is a Shoot with the references that its own rules do not read.
type Shoot struct {
	shoot.Shoot
	// Binding is the one that it names, if any.
	Binding object.Ref
	// MissingProfile makes it name a CloudProfile that does not exist.
	MissingProfile string
	// Offers are the versions in its CloudProfile.
	Offers shoot.Offers
}

// PutShoot sets a Shoot's spec and annotations. Its Seed, once set, stays. As in
// the API, a change of annotations alone, or a confined one, raises no generation.
func (g *Garden) PutShoot(s Shoot) {
	defer g.lock()()
	stored := g.live.shoots[s.Key]
	s.Meta, s.Seed = g.put(stored.Meta, s.Key), cmp.Or(stored.Seed, s.Seed)
	s.Status, s.Health, s.Label = stored.Status, stored.Health, stored.Label
	s.Maintenance.Last, s.Maintenance.Failure = stored.Maintenance.Last, stored.Maintenance.Failure
	flipped := s.Hibernation.Enabled != stored.Hibernation.Enabled
	if s.Hibernation.Settled = stored.Hibernation.Settled; flipped || !slices.Equal(s.Hibernation.Alarms, stored.Hibernation.Alarms) {
		s.Hibernation.Settled = g.now
	}
	annotated := s.Ignored != stored.Ignored || s.SyncPeriod != stored.SyncPeriod || s.Maintenance.Requested != stored.Maintenance.Requested
	if stored.Exists() && !flipped && (annotated || s.Maintenance.Confined) {
		s.Generation = stored.Generation
	}
	g.live.shoots[s.Key] = s
}

// Nudge asks for the operation "retry" or, given false, "reconcile". Only the first moves a Failed Shoot, and only that.
func (g *Garden) Nudge(key object.Key, retry bool) {
	defer g.lock()()
	s := g.live.shoots[key]
	s.Meta = g.touch(s.Meta)
	s.nudge(retry)
	g.live.shoots[key] = s
}

func (s *Shoot) nudge(retry bool) {
	if op := s.Status.Operation; op.Type != "" && retry == (op.State == shoot.Failed) {
		s.Generation++
	}
}

// Shoot returns a Shoot as it is now.
func (g *Garden) Shoot(key object.Key) Shoot {
	defer g.lock()()
	return g.live.shoots[key]
}

// PublishedCAs returns what the garden holds of a Shoot's certificate authorities.
func (g *Garden) PublishedCAs(key object.Key) shoot.Access {
	defer g.lock()()
	return g.live.cas[key]
}

// Shoots returns the port.
func (g *Garden) Shoots() ports.Shoots { return shoots{g} }

type shoots struct{ *Garden }

func (g shoots) Shoot(_ context.Context, key object.Key) (shoot.Shoot, error) {
	defer g.lock()()
	return g.view(ports.Cached).shoots[key].Shoot, nil
}

func (g shoots) OnSeed(_ context.Context, name seed.Name) ([]shoot.Shoot, error) {
	defer g.lock()()
	return g.view(ports.Cached).onSeed(name), nil
}

func (s state) onSeed(name seed.Name) []shoot.Shoot {
	var found []shoot.Shoot
	for _, stored := range sorted(s.shoots) {
		if stored.Seed == name {
			found = append(found, stored.Shoot)
		}
	}
	return found
}

func (g shoots) Facts(_ context.Context, key object.Key, fresh ports.Freshness) (shoot.Facts, error) {
	defer g.lock()()
	s := g.view(fresh)
	stored := s.shoots[key]
	if !stored.Exists() {
		return shoot.Facts{}, nil
	}
	facts := shoot.Facts{Shoot: stored.Shoot, Project: s.projectOf(key.Namespace).Key.Name, Catalog: s.catalog(stored.Seed), GardenIdentity: Identity, Hosting: s.hostingOf(stored.Shoot)}
	if stored.MissingProfile != "" {
		facts.MissingProfile = fmt.Sprintf("CloudProfile %q", stored.MissingProfile)
	}
	return facts, nil
}

func (g shoots) Placement(_ context.Context, key object.Key) (shoot.Placement, error) {
	defer g.lock()()
	s := g.view(ports.Cached)
	placement := shoot.Placement{Shoot: s.shoots[key].Shoot}
	for _, candidate := range sorted(s.seeds) {
		placement.Candidates = append(placement.Candidates, shoot.Candidate{Seed: candidate, Shoots: len(s.onSeed(candidate.Name()))})
	}
	return placement, nil
}

func (g shoots) Offers(_ context.Context, key object.Key) (shoot.Offers, error) {
	defer g.lock()()
	stored := g.view(ports.Cached).shoots[key]
	if stored.MissingProfile != "" {
		return nil, fmt.Errorf("CloudProfile %q does not exist", stored.MissingProfile)
	}
	return stored.Offers, nil
}

func (g shoots) Apply(_ context.Context, change shoot.Change) error {
	return g.write(func() error {
		switch c := change.(type) {
		case shoot.Protect:
			return g.edit(c.Shoot, func(s *Shoot) error { return protect(&s.Meta, c.Shoot) })
		case shoot.Release:
			return g.edit(c.Shoot, func(s *Shoot) error { return release(&s.Meta, c.Shoot) })
		case shoot.SetStatus:
			return g.editAsSeen(c.Shoot.Meta, func(s *Shoot) { s.Status, s.Health = c.Status, *cmp.Or(c.Health, &s.Health) })
		case shoot.SetHealth:
			return g.editAsSeen(c.Shoot.Meta, func(s *Shoot) { s.Health = c.Health })
		case shoot.SetLabel:
			return g.edit(c.Shoot, func(s *Shoot) error { s.Label = c.Label; return nil })
		case shoot.SetHibernation:
			return g.editAsSeen(c.Shoot, func(s *Shoot) { s.Hibernation.Enabled, s.Hibernation.Settled = c.Enabled, g.now; s.Generation++ })
		case shoot.NoteAlarm:
			return g.edit(c.Shoot, func(s *Shoot) error { s.Hibernation.Settled = c.At; return nil })
		case shoot.Update:
			return g.editAsSeen(c.Shoot, func(s *Shoot) {
				s.KubernetesVersion, s.Maintenance.Requested, s.Tasks = c.KubernetesVersion, false, c.Tasks
				s.nudge(c.Retry)
			})
		case shoot.NoteMaintenance:
			return g.edit(c.Shoot, func(s *Shoot) error {
				s.Maintenance.Last, s.Maintenance.Failure = c.Result.Updated, c.FailureReason
				return nil
			})
		case shoot.SetTasks:
			return g.editAsSeen(c.Shoot, func(s *Shoot) { s.Tasks = c.Tasks })
		case shoot.SetNodeRange:
			return g.editAsSeen(c.Shoot, func(s *Shoot) { s.NodeRange = c.CIDR; s.Generation++ })
		case shoot.Bind:
			return g.editAsSeen(c.Shoot, func(s *Shoot) { s.Seed = c.Seed; s.Generation++ })
		}
		return fmt.Errorf("unknown change %T", change)
	})
}

func (g shoots) editAsSeen(seen object.Meta, change func(*Shoot)) error {
	return g.edit(seen, func(s *Shoot) error { change(s); return unchanged(s.Meta, seen) })
}

func (g shoots) edit(seen object.Meta, change func(*Shoot) error) error {
	s := g.live.shoots[seen.Key]
	if err := cmp.Or(sameObject(s.Meta, seen), change(&s)); err != nil {
		return err
	}
	s.Meta = g.touch(s.Meta)
	keep(g.live.shoots, seen.Key, s, s.Meta, s.Protected)
	return nil
}

// ShootCAs returns the port.
func (g *Garden) ShootCAs() ports.ShootCAs { return shootCAs{g} }

type shootCAs struct{ *Garden }

func (g shootCAs) Publish(_ context.Context, of object.Meta, access shoot.Access) error {
	access.URL, access.Issuer = "", ""
	if g.PublishedCAs(of.Key) == access {
		return nil
	}
	return g.write(func() error { g.live.cas[of.Key] = access; return nil })
}

func (g shootCAs) Withdraw(_ context.Context, of object.Meta) error {
	return g.write(func() error { delete(g.live.cas, of.Key); return nil })
}
