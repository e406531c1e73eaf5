package fake

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/rollout"
	"github.com/espalier-project/espalier/ports"
)

// PutRollout sets a Rollout's spec. The fake understands only selectors of the form "key=value".
func (g *Garden) PutRollout(key object.Key, spec rollout.Spec) {
	defer g.lock()()
	stored := g.rollouts[key]
	stored.Meta, stored.Spec = g.put(stored.Meta, key), spec
	g.rollouts[key] = stored
}

// Forbid sets the Shoots that no author of a Rollout may change.
func (g *Garden) Forbid(shoots ...object.Key) {
	defer g.lock()()
	g.forbidden = shoots
}

// Rollouts returns the port.
func (g *Garden) Rollouts() ports.Rollouts { return rollouts{g} }

type rollouts struct{ *Garden }

func (g rollouts) Rollout(_ context.Context, key object.Key) (rollout.Rollout, error) {
	defer g.lock()()
	return g.rollouts[key], nil
}

func (g rollouts) Shoots(_ context.Context, r rollout.Rollout, fresh ports.Freshness) ([]rollout.Candidate, error) {
	defer g.lock()()
	label, value, _ := strings.Cut(r.Selector, "=")
	var found []rollout.Candidate
	for _, s := range sorted(g.view(fresh).shoots) {
		inScope := r.AllNamespaces || s.Key.Namespace == r.Key.Namespace
		if inScope && (s.Labels[label] == value || r.Exists() && s.Upgrade.Rollout == r.UID) {
			found = append(found, rollout.Candidate{Shoot: s.Shoot, Offers: s.Offers})
		}
	}
	return found, nil
}

func (g rollouts) Forbidden(_ context.Context, _ rollout.Author, shoots []object.Key) (found []object.Key, _ error) {
	defer g.lock()()
	for _, key := range shoots {
		if slices.Contains(g.forbidden, key) {
			found = append(found, key)
		}
	}
	return found, nil
}

func (g rollouts) Apply(_ context.Context, change rollout.Change) error {
	return g.write(func() error {
		switch c := change.(type) {
		case rollout.SetStatus:
			stored := g.rollouts[c.Rollout.Key]
			if err := unchanged(stored.Meta, c.Rollout); err != nil {
				return err
			}
			stored.Meta, stored.Status = g.touch(stored.Meta), c.Status
			g.rollouts[c.Rollout.Key] = stored
			return nil
		case rollout.Upgrade:
			return shoots(g).editSpec(c.Shoot, func(s *Shoot) { s.KubernetesVersion, s.Upgrade = c.Version, c.Record })
		}
		return fmt.Errorf("unknown change %T", change)
	})
}
