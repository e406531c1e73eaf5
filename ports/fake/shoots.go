package fake

import (
	"cmp"
	"context"
	"fmt"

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
}

// PutShoot sets a Shoot's spec. Its Seed, once set, stays.
func (g *Garden) PutShoot(s Shoot) {
	defer g.lock()()
	stored := g.live.shoots[s.Key]
	s.Meta, s.Seed, s.Status, s.APIServer = g.put(stored.Meta, s.Key), cmp.Or(stored.Seed, s.Seed), stored.Status, stored.APIServer
	g.live.shoots[s.Key] = s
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
	facts := shoot.Facts{Shoot: stored.Shoot, Project: s.projectOf(key.Namespace).Key.Name, Seed: s.seeds[named(string(stored.Seed))], GardenIdentity: Identity}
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

func (g shoots) Apply(_ context.Context, change shoot.Change) error {
	return g.write(func() error {
		switch c := change.(type) {
		case shoot.Protect:
			return g.edit(c.Shoot, func(s *Shoot) error { return protect(&s.Meta, c.Shoot) })
		case shoot.Release:
			return g.edit(c.Shoot, func(s *Shoot) error { return release(&s.Meta, c.Shoot) })
		case shoot.SetStatus:
			return g.edit(c.Shoot.Meta, func(s *Shoot) error { s.Status = c.Status; return unchanged(s.Meta, c.Shoot.Meta) })
		case shoot.SetCondition:
			return g.edit(c.Shoot, func(s *Shoot) error { s.APIServer = c.Condition; return nil })
		case shoot.Bind:
			return g.edit(c.Shoot, func(s *Shoot) error { s.Seed = c.Seed; s.Generation++; return unchanged(s.Meta, c.Shoot) })
		}
		return fmt.Errorf("unknown change %T", change)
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
	access.URL = ""
	if g.PublishedCAs(of.Key) == access {
		return nil
	}
	return g.write(func() error { g.live.cas[of.Key] = access; return nil })
}

func (g shootCAs) Withdraw(_ context.Context, of object.Meta) error {
	return g.write(func() error { delete(g.live.cas, of.Key); return nil })
}
