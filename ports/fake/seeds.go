package fake

import (
	"context"
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// PutSeed sets a Seed's spec. Serve makes it one of ours.
func (g *Garden) PutSeed(s seed.Seed) {
	defer g.lock()()
	g.putSeed(s)
}

func (g *Garden) putSeed(s seed.Seed) {
	stored := g.live.seeds[s.Key]
	s.Meta, s.Status = g.put(stored.Meta, s.Key), stored.Status
	s.ExtensionsReady = stored.ExtensionsReady
	g.live.seeds[s.Key] = s
}

// Seeds returns the port.
func (g *Garden) Seeds() ports.Seeds { return seeds{g} }

type seeds struct{ *Garden }

func (g seeds) Seed(_ context.Context, name seed.Name) (seed.Seed, error) {
	defer g.lock()()
	return g.view(ports.Cached).seeds[named(string(name))], nil
}

func (g seeds) Heartbeat(_ context.Context, name seed.Name) (time.Time, error) {
	defer g.lock()()
	return g.live.leases[named(string(name))], nil
}

func (g seeds) Apply(_ context.Context, change seed.Change) error {
	return g.write(func() error {
		switch c := change.(type) {
		case seed.RenewLease:
			g.live.leases[c.Seed.Key] = c.At
			return nil
		case seed.SetStatus:
			return g.editStatus(c.Seed, func(s *seed.Seed) { s.Status = c.Status })
		case seed.SetReady:
			return g.editStatus(c.Seed, func(s *seed.Seed) { s.Status.Ready = c.Ready })
		case seed.SetExtensionsReady:
			return g.editStatus(c.Seed, func(s *seed.Seed) { s.ExtensionsReady = c.Ready })
		}
		return fmt.Errorf("unknown change %T", change)
	})
}

func (g seeds) editStatus(seen object.Meta, edit func(*seed.Seed)) error {
	s := g.live.seeds[seen.Key]
	if err := unchanged(s.Meta, seen); err != nil {
		return err
	}
	edit(&s)
	s.Meta = g.touch(s.Meta)
	g.live.seeds[s.Key] = s
	return nil
}
