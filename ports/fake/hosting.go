package fake

import (
	"context"
	"fmt"
	"strings"

	"github.com/espalier-project/espalier/domain/hosting"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// PutSeedSecret creates the Secret with a Seed's kubeconfig, as an operator would.
func (g *Garden) PutSeedSecret(name seed.Name) {
	defer g.lock()()
	g.live.seedSecrets[named(string(name))] = hosting.Secret{Meta: g.put(object.Meta{}, seedSecretKey(string(name)))}
}

func seedSecretKey(name string) object.Key {
	return object.Key{Namespace: project.GardenNamespace, Name: "seed-" + name}
}

// Hosting returns the port.
func (g *Garden) Hosting() ports.Hosting { return hosts{g} }

type hosts struct{ *Garden }

func (g hosts) Facts(_ context.Context, key object.Key, fresh ports.Freshness) (hosting.Facts, error) {
	defer g.lock()()
	s, name := g.view(fresh), seed.Name(key.Name)
	stored := s.shoots[key].Shoot
	return hosting.Facts{
		Shoot:         stored,
		Seed:          s.seeds[named(key.Name)],
		Parent:        s.seeds[named(string(stored.Seed))],
		Secret:        g.live.seedSecrets[named(key.Name)],
		Guests:        s.guests(name),
		Installations: s.catalog(name).Installations,
	}, nil
}

func (s state) guests(on seed.Name) (keys []object.Key) {
	for _, guest := range s.onSeed(on) {
		keys = append(keys, guest.Key)
	}
	return keys
}

func (s state) hostingOf(host shoot.Shoot) shoot.Hosting {
	if own := s.seeds[named(host.Key.Name)]; own.Owner == host.UID {
		return shoot.Hosting{Seed: own.Meta, Guests: s.guests(own.Name())}
	}
	return shoot.Hosting{}
}

func (g hosts) Apply(ctx context.Context, change hosting.Change) error {
	switch c := change.(type) {
	case hosting.ShareAccess:
		if c.Secret.Exists() {
			return nil // No fake kubeconfig expires.
		}
		return g.write(func() error {
			key := named(c.Shoot.Key.Name)
			if g.live.seedSecrets[key].Exists() {
				return ports.ErrConflict
			}
			created := g.put(object.Meta{}, seedSecretKey(key.Name))
			g.live.seedSecrets[key] = hosting.Secret{Meta: created, Owner: c.Shoot.UID}
			return nil
		})
	case hosting.PutSeed:
		return g.write(func() error {
			if g.live.seeds[c.Seed.Key].Revision != c.Seed.Revision {
				return ports.ErrConflict
			}
			g.putSeed(c.Seed)
			return nil
		})
	case hosting.DeleteSeed:
		return g.write(func() error { return installations(g).change(object.Seed, c.Seed, g.terminateAsSeen) })
	case hosting.DeleteSecret:
		return g.write(func() error {
			key := named(strings.TrimPrefix(c.Secret.Key.Name, "seed-"))
			err := unchanged(g.live.seedSecrets[key].Meta, c.Secret)
			if err == nil {
				delete(g.live.seedSecrets, key)
			}
			return err
		})
	case hosting.Abandon:
		if !c.Installation.Terminating {
			return installations(g).Apply(ctx, installation.Delete{Installation: c.Installation.Meta})
		}
		return installations(g).Apply(ctx, installation.Free{Kind: object.ControllerInstallation, Of: c.Installation.Meta})
	}
	return fmt.Errorf("unknown change %T", change)
}
