package fake

import (
	"context"
	"fmt"
	"time"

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
