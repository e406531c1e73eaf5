package fake

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Shoot is a shoot.Shoot together with its references to other objects, which the Shoot's own rules do not read.
type Shoot struct {
	shoot.Shoot
	// Binding is the SecretBinding or CredentialsBinding that the Shoot names, if any.
	Binding object.Ref
	// MissingProfile makes the Shoot name a CloudProfile that does not exist.
	MissingProfile string
	// Offers are the versions of Kubernetes in the Shoot's CloudProfile.
	Offers shoot.Offers
	// Images are the machine images in that CloudProfile, under the names of the pools that use them.
	Images map[string]shoot.Image
	// Retired are the fields of the spec that some version of Kubernetes forbids.
	Retired []shoot.RetiredField
}

// PutShoot sets a Shoot's spec, labels and annotations. Its Seed, once set, stays.
//
// As in the API, shoot.Edit decides whether the write raises the generation. A Shoot value holds only a part of the
// real spec, so a put counts as a change of the spec even if nothing in it differs. The exception is a put that
// changes only Ignored, SyncPeriod, Hibernation.SleepAfter or Maintenance.Requested, which stand for annotations.
func (g *Garden) PutShoot(s Shoot) {
	defer g.lock()()
	stored := g.live.shoots[s.Key]
	s = s.withOwnSpec()
	s.Meta = g.put(stored.Meta, s.Key)
	s.Seed = cmp.Or(stored.Seed, s.Seed)
	s.Status, s.Health, s.Label = stored.Status, stored.Health, stored.Label
	s.Maintenance.Last, s.Maintenance.Failure = stored.Maintenance.Last, stored.Maintenance.Failure
	s.Hibernation.Settled, s.Upgrade = stored.Hibernation.Settled, stored.Upgrade
	toggled := s.Hibernation.Enabled != stored.Hibernation.Enabled
	if toggled || !slices.Equal(s.Hibernation.Alarms, stored.Hibernation.Alarms) {
		s.Hibernation.Settled = g.now
	}
	if toggled && s.Hibernation.Enabled {
		s.Upgrade = stored.UpgradeAtHibernation(g.now)
	}
	if !s.Hibernation.Enabled {
		s.Hibernation.AsleepSince = time.Time{}
	}
	if stored.Exists() {
		annotated := s.Ignored != stored.Ignored ||
			s.Hibernation.SleepAfter != stored.Hibernation.SleepAfter ||
			s.SyncPeriod != stored.SyncPeriod ||
			s.Maintenance.Requested != stored.Maintenance.Requested
		edit := s.editOf(stored)
		edit.SpecChanged = edit.SpecChanged || !annotated
		s.Generation = generationAfter(edit)
	}
	g.live.shoots[s.Key] = s
}

// Nudge annotates a Shoot with the operation "retry" or, given false, "reconcile".
// A Failed Shoot accepts only "retry", and any other Shoot only "reconcile".
func (g *Garden) Nudge(key object.Key, retry bool) {
	defer g.lock()()
	s := g.live.shoots[key]
	s.Meta = g.touch(s.Meta)
	s.Generation = generationAfter(s.editOf(s, retryOrReconcile(retry)))
	g.live.shoots[key] = s
}

func retryOrReconcile(retry bool) shoot.RequestedOperation {
	if retry {
		return shoot.RequestedRetry
	}
	return shoot.RequestedReconcile
}

// editOf describes the write of s over the stored Shoot.
func (s Shoot) editOf(stored Shoot, requested ...shoot.RequestedOperation) shoot.Edit {
	return shoot.Edit{
		Before:      stored.Shoot,
		After:       s.Shoot,
		SpecChanged: !reflect.DeepEqual(s.spec(), stored.spec()),
		Requested:   requested,
	}
}

func generationAfter(edit shoot.Edit) int64 {
	if edit.RaisesGeneration() {
		return edit.Before.Generation + 1
	}
	return edit.Before.Generation
}

// spec returns the Shoot without what the API keeps in its metadata, in its status or in its CloudProfile.
func (s Shoot) spec() Shoot {
	s.Meta, s.Labels, s.Label = object.Meta{}, nil, ""
	s.UseAsSeed, s.Ignored, s.SyncPeriod, s.Tasks, s.Forced = "", false, 0, nil, false
	s.Status, s.Health, s.Upgrade = shoot.Status{}, shoot.Health{}, shoot.Upgrade{}
	s.Hibernation.Settled, s.Hibernation.AsleepSince, s.Hibernation.SleepAfter = time.Time{}, time.Time{}, 0
	s.Maintenance.Requested, s.Maintenance.Last, s.Maintenance.Failure = false, time.Time{}, ""
	s.Offers, s.Images = nil, nil
	return s
}

// withOwnSpec copies the maps and slices of the spec. Otherwise a caller who edits
// one in place would edit the stored Shoot too, and PutShoot would see no change.
func (s Shoot) withOwnSpec() Shoot {
	s.Tolerations = slices.Clone(s.Tolerations)
	s.Extensions = maps.Clone(s.Extensions)
	s.Hibernation.Alarms = slices.Clone(s.Hibernation.Alarms)
	s.Settings.APIServerGates = maps.Clone(s.Settings.APIServerGates)
	s.Settings.ControllerManagerGates = maps.Clone(s.Settings.ControllerManagerGates)
	s.Settings.RuntimeConfig = maps.Clone(s.Settings.RuntimeConfig)
	s.Settings.AdmissionPlugins = slices.Clone(s.Settings.AdmissionPlugins)
	s.Images, s.Retired = maps.Clone(s.Images), slices.Clone(s.Retired)
	s.Pools = slices.Clone(s.Pools)
	for i := range s.Pools {
		s.Pools[i].Runtimes = slices.Clone(s.Pools[i].Runtimes)
	}
	return s
}

// Shoot returns a Shoot as it is now.
func (g *Garden) Shoot(key object.Key) Shoot {
	defer g.lock()()
	return g.live.shoots[key].withOwnSpec()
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
	facts := shoot.Facts{
		Shoot:          stored.Shoot,
		Project:        s.projectOf(key.Namespace).Key.Name,
		Catalog:        s.catalog(stored.Seed),
		GardenIdentity: Identity,
		Hosting:        s.hostingOf(stored.Shoot),
	}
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
		hosted := len(s.onSeed(candidate.Name()))
		placement.Candidates = append(placement.Candidates, shoot.Candidate{Seed: candidate, Shoots: hosted})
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
	return g.write(func() error { return g.apply(change) })
}

func (g shoots) apply(change shoot.Change) error {
	switch c := change.(type) {
	case shoot.Protect:
		return g.edit(c.Shoot, func(s *Shoot) error { return protect(&s.Meta, c.Shoot) })
	case shoot.Release:
		return g.edit(c.Shoot, func(s *Shoot) error { return release(&s.Meta, c.Shoot) })
	case shoot.SetStatus:
		return g.editAsSeen(c.Shoot.Meta, func(s *Shoot) {
			s.Status = c.Status
			s.Health = *cmp.Or(c.Health, &s.Health)
		})
	case shoot.SetHealth:
		return g.editAsSeen(c.Shoot.Meta, func(s *Shoot) { s.Health = c.Health })
	case shoot.SetLabel:
		return g.editAnyRevision(c.Shoot, func(s *Shoot) { s.Label = c.Label })
	case shoot.SetHibernation:
		return g.editSpec(c.Shoot, func(s *Shoot) {
			if c.Enabled && !s.Hibernation.Enabled {
				s.Upgrade = s.UpgradeAtHibernation(g.now)
			}
			s.Hibernation.Enabled, s.Hibernation.Settled, s.Hibernation.AsleepSince = c.Enabled, g.now, c.AsleepSince
		})
	case shoot.NoteAlarm:
		return g.editAnyRevision(c.Shoot, func(s *Shoot) { s.Hibernation.Settled = c.At })
	case shoot.Update:
		return g.editSpec(c.Shoot, func(s *Shoot) { s.update(c) }, retryOrReconcile(c.Retry))
	case shoot.NoteMaintenance:
		return g.editAnyRevision(c.Shoot, func(s *Shoot) {
			s.Maintenance.Last, s.Maintenance.Failure = c.Result.Updated, c.FailureReason
		})
	case shoot.SetTasks:
		return g.editAsSeen(c.Shoot, func(s *Shoot) { s.Tasks = c.Tasks })
	case shoot.SetNodeRange:
		return g.editSpec(c.Shoot, func(s *Shoot) { s.NodeRange = c.CIDR })
	case shoot.Bind:
		return g.editSpec(c.Shoot, func(s *Shoot) { s.Seed = c.Seed })
	}
	return fmt.Errorf("unknown change %T", change)
}

// editSpec is editAsSeen for a change that may raise the generation.
func (g shoots) editSpec(seen object.Meta, change func(*Shoot), requested ...shoot.RequestedOperation) error {
	return g.editAsSeen(seen, func(s *Shoot) {
		stored := *s
		change(s)
		s.Generation = generationAfter(s.editOf(stored, requested...))
	})
}

// editAsSeen conflicts if the Shoot has been written since it was seen.
func (g shoots) editAsSeen(seen object.Meta, change func(*Shoot)) error {
	return g.edit(seen, func(s *Shoot) error {
		change(s)
		return unchanged(s.Meta, seen)
	})
}

// editAnyRevision conflicts only if the Shoot is gone, or has been replaced by another of its name.
func (g shoots) editAnyRevision(seen object.Meta, change func(*Shoot)) error {
	return g.edit(seen, func(s *Shoot) error {
		change(s)
		return nil
	})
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
	return g.write(func() error {
		g.live.cas[of.Key] = access
		return nil
	})
}

func (g shootCAs) Withdraw(_ context.Context, of object.Meta) error {
	return g.write(func() error {
		delete(g.live.cas, of.Key)
		return nil
	})
}
