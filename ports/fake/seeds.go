package fake

import (
	"context"
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// PutSeed sets a Seed's spec. Serve makes it one of ours.
func (g *Garden) PutSeed(s seed.Seed) {
	defer g.lock()()
	stored := g.live.seeds[s.Key]
	s.Meta, s.Status = g.put(stored.Meta, s.Key), stored.Status
	g.live.seeds[s.Key] = s
}

// LeaseRenewed returns the time of a Seed's last heartbeat.
func (g *Garden) LeaseRenewed(name seed.Name) time.Time {
	defer g.lock()()
	return g.live.leases[named(string(name))]
}

// Seeds returns the port.
func (g *Garden) Seeds() ports.Seeds { return seeds{g} }

type seeds struct{ *Garden }

func (g seeds) Seed(_ context.Context, name seed.Name) (seed.Seed, error) {
	defer g.lock()()
	return g.view(ports.Cached).seeds[named(string(name))], nil
}

func (g seeds) Apply(_ context.Context, change seed.Change) error {
	return g.write(func() error {
		switch c := change.(type) {
		case seed.RenewLease:
			g.live.leases[c.Seed.Key] = c.At
			return nil
		case seed.SetStatus:
			s := g.live.seeds[c.Seed.Key]
			if err := unchanged(s.Meta, c.Seed); err != nil {
				return err
			}
			s.Meta, s.Status = g.touch(s.Meta), c.Status
			g.live.seeds[s.Key] = s
			return nil
		}
		return fmt.Errorf("unknown change %T", change)
	})
}

// Installation is a ControllerInstallation with the name of its registration.
type Installation struct {
	extension.Installation
	Registration string
}

// PutRegistration sets the resources of a ControllerRegistration.
func (g *Garden) PutRegistration(r extension.Registration) {
	defer g.lock()()
	r.Meta = g.put(g.live.registrations[r.Key].Meta, r.Key)
	g.live.registrations[r.Key] = r
}

// PutInstallation sets the Seed and registration of a ControllerInstallation.
func (g *Garden) PutInstallation(i Installation) {
	defer g.lock()()
	stored := g.live.installations[i.Key]
	i.Meta, i.Required = g.put(stored.Meta, i.Key), stored.Required
	g.live.installations[i.Key] = i
}

// Required returns an installation's condition as it is now.
func (g *Garden) Required(installation string) object.Condition {
	defer g.lock()()
	return g.live.installations[named(installation)].Required
}

// Installations returns the port.
func (g *Garden) Installations() ports.Installations { return installations{g} }

type installations struct{ *Garden }

func (g installations) Facts(_ context.Context, name string, fresh ports.Freshness) (extension.Facts, error) {
	defer g.lock()()
	s := g.view(fresh)
	stored := s.installations[named(name)]
	return extension.Facts{Installation: stored.Installation, Registration: s.registrations[named(stored.Registration)]}, nil
}

func (g installations) Apply(_ context.Context, c extension.SetRequired) error {
	return g.write(func() error {
		stored := g.live.installations[c.Installation.Key]
		if err := unchanged(stored.Meta, c.Installation); err != nil {
			return err
		}
		stored.Meta, stored.Required = g.touch(stored.Meta), c.Condition
		g.live.installations[stored.Key] = stored
		return nil
	})
}
