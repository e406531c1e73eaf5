package fake

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/quota"
	"github.com/espalier-project/espalier/ports"
)

// SetLifetime sets the clusterLifetimeDays of a Quota that exists. Zero removes it.
func (g *Garden) SetLifetime(key object.Key, days int) {
	defer g.lock()()
	ref := object.Ref{Kind: object.Quota, Key: key}
	if q := g.live.targets[ref]; q.Exists() {
		q.Meta = g.put(q.Meta, key)
		g.live.targets[ref], g.live.lifetimes[q.UID] = q, days
	}
}

// SetExpiration sets the annotation quota.ExpirationAnnotation of a Shoot that exists. An empty text removes it.
func (g *Garden) SetExpiration(key object.Key, text string) {
	defer g.lock()()
	if s := g.live.shoots[key]; s.Exists() {
		annotations := g.live.expiries[s.UID]
		annotations.Expiration = text
		s.Meta = g.touch(s.Meta)
		g.live.shoots[key], g.live.expiries[s.UID] = s, annotations
	}
}

// Lifetimes returns the port.
func (g *Garden) Lifetimes() ports.Lifetimes { return lifetimes{g} }

type lifetimes struct{ *Garden }

func (g lifetimes) Facts(_ context.Context, key object.Key, fresh ports.Freshness) (quota.Facts, error) {
	defer g.lock()()
	s := g.view(fresh)
	stored := s.shoots[key]
	facts := quota.Facts{
		Shoot:       stored.Meta,
		Annotations: s.expiries[stored.UID],
		Constraint:  object.Find(stored.Health.Constraints, quota.UnlimitedLifetime),
	}
	b := s.bindings[stored.Binding]
	if stored.Binding.Key.Name != "" && !b.Exists() {
		facts.Missing = []object.Ref{stored.Binding}
	}
	for _, listed := range b.Quotas {
		ref := object.Ref{Kind: object.Quota, Key: listed}
		if q := s.targets[ref]; q.Exists() {
			facts.Quotas = append(facts.Quotas, quota.Quota{Key: listed, LifetimeDays: s.lifetimes[q.UID]})
		} else {
			facts.Missing = append(facts.Missing, ref)
		}
	}
	return facts, nil
}

func (g lifetimes) Apply(_ context.Context, change quota.Change) error {
	return g.write(func() error {
		switch c := change.(type) {
		case quota.Announce:
			return shoots(g).editAsSeen(c.Shoot, func(s *Shoot) {
				s.Health.Constraints = withLifetime(s.Health.Constraints, c.Constraint)
			})
		case quota.Annotate:
			err := shoots(g).editAsSeen(c.Shoot, func(*Shoot) {})
			if err == nil {
				g.live.expiries[c.Shoot.UID] = c.To
			}
			return err
		case quota.Delete:
			return g.deleteShoot(c.Shoot)
		}
		return fmt.Errorf("unknown change %T", change)
	})
}

func withLifetime(constraints []object.Condition, next object.Condition) []object.Condition {
	isLifetime := func(c object.Condition) bool { return c.Type == quota.UnlimitedLifetime }
	others := slices.DeleteFunc(slices.Clone(constraints), isLifetime)
	if next.Type == "" {
		return others
	}
	return append(others, next)
}

func (g lifetimes) deleteShoot(seen object.Meta) error {
	return shoots(g).edit(seen, func(s *Shoot) error {
		if err := g.terminateAsSeen(&s.Meta, seen); err != nil || g.live.expiries[s.UID].Confirmed {
			return err
		}
		return errors.Join(ports.ErrRefused, errors.New("its deletion must be confirmed"))
	})
}
