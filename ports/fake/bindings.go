package fake

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

const finalizer = "gardener"

// PutBinding sets a binding's credentials, Quotas and providers.
func (g *Garden) PutBinding(b binding.Binding) {
	defer g.lock()()
	b.Meta, b.Shoots = g.put(g.live.bindings[b.Ref()].Meta, b.Key), nil
	g.live.bindings[b.Ref()] = b
}

// PutTarget sets the labels and finalizers of a Secret, InternalSecret, WorkloadIdentity or Quota, or of a ConfigMap,
// CloudProfile, NamespacedCloudProfile or ExposureClass.
func (g *Garden) PutTarget(t binding.Target) {
	defer g.lock()()
	t.Meta = g.put(g.live.targets[t.Ref()].Meta, t.Key)
	t.Protected = slices.Contains(t.Finalizers, finalizer)
	keep(g.live.targets, t.Ref(), t, t.Meta, len(t.Finalizers) > 0)
}

// Binding returns a binding as it is now.
func (g *Garden) Binding(ref object.Ref) binding.Binding {
	defer g.lock()()
	return g.live.bindings[ref]
}

// Target returns credentials or a Quota as they are now.
func (g *Garden) Target(ref object.Ref) binding.Target {
	defer g.lock()()
	return g.live.target(ref)
}

// Bindings returns the port.
func (g *Garden) Bindings() ports.Bindings { return bindings{g} }

type bindings struct{ *Garden }

func (g bindings) Facts(_ context.Context, ref object.Ref, fresh ports.Freshness) (binding.Facts, error) {
	defer g.lock()()
	s := g.view(fresh)
	b := s.bindings[ref]
	if !b.Exists() {
		return binding.Facts{}, nil
	}
	facts := binding.Facts{Binding: s.withShoots(b)}
	for _, target := range b.Targets() {
		facts.Targets = append(facts.Targets, s.target(target))
	}
	if !facts.Binding.Holds() {
		facts.Others = s.holders(b.Targets()...)
	}
	return facts, nil
}

func (g bindings) Quota(_ context.Context, key object.Key, fresh ports.Freshness) (binding.QuotaFacts, error) {
	defer g.lock()()
	s, ref := g.view(fresh), object.Ref{Kind: object.Quota, Key: key}
	facts := binding.QuotaFacts{Quota: s.targets[ref].Meta}
	if facts.Quota.Terminating {
		for _, b := range s.bindingsTo(ref) {
			facts.Listers = append(facts.Listers, b.Ref())
		}
	}
	return facts, nil
}

func (s state) target(ref object.Ref) binding.Target {
	t := s.targets[ref]
	t.Kind, t.Key = ref.Kind, ref.Key
	return t
}

func (s state) bindingsTo(targets ...object.Ref) []binding.Binding {
	all := slices.SortedFunc(maps.Values(s.bindings), func(a, b binding.Binding) int {
		return cmp.Or(cmp.Compare(b.Kind, a.Kind), a.Key.Compare(b.Key))
	})
	return slices.DeleteFunc(all, func(b binding.Binding) bool {
		return !slices.ContainsFunc(b.Targets(), func(t object.Ref) bool { return slices.Contains(targets, t) })
	})
}

func (s state) holders(targets ...object.Ref) (found []binding.Binding) {
	for _, b := range s.bindingsTo(targets...) {
		b = s.withShoots(b)
		if b.Holds() {
			found = append(found, b)
		}
	}
	return found
}

func (s state) withShoots(b binding.Binding) binding.Binding {
	if b.Terminating {
		b.Shoots = s.usersOf(b)
	}
	return b
}

func (s state) usersOf(b binding.Binding) []object.Key {
	var users []object.Key
	for _, stored := range sorted(s.shoots) {
		if stored.Binding == b.Ref() {
			users = append(users, stored.Key)
		}
	}
	return users
}

func (g bindings) Apply(_ context.Context, change binding.Change) error {
	return g.write(func() error {
		switch c := change.(type) {
		case binding.Protect:
			return g.finalize(c.Kind, c.Object, protect)
		case binding.Release:
			return g.finalize(c.Kind, c.Object, release)
		case binding.Mark:
			return g.mark(c)
		}
		return fmt.Errorf("unknown change %T", change)
	})
}

func (g bindings) finalize(kind object.Kind, seen object.Meta, change func(*object.Meta, object.Meta) error) error {
	ref := object.Ref{Kind: kind, Key: seen.Key}
	if kind == object.Quota {
		return g.finalizeQuota(ref, seen, change)
	}
	b := g.live.bindings[ref]
	if err := change(&b.Meta, seen); err != nil {
		return err
	}
	b.Meta = g.touch(b.Meta)
	keep(g.live.bindings, ref, b, b.Meta, b.Protected)
	return nil
}

func (g bindings) finalizeQuota(ref object.Ref, seen object.Meta, change func(*object.Meta, object.Meta) error) error {
	q := g.live.targets[ref]
	if err := change(&q.Meta, seen); err != nil {
		return err
	}
	q.Meta = g.touch(q.Meta)
	q.Finalizers = slices.DeleteFunc(slices.Clone(q.Finalizers), func(f string) bool { return f == finalizer })
	if q.Protected {
		q.Finalizers = append(q.Finalizers, finalizer)
	}
	keep(g.live.targets, ref, q, q.Meta, len(q.Finalizers) > 0)
	return nil
}

func (g bindings) mark(c binding.Mark) error {
	t := g.live.targets[c.From.Ref()]
	if err := unchanged(t.Meta, c.From.Meta); err != nil {
		return err
	}
	isNew := func(f string) bool { return !slices.Contains(t.Finalizers, f) }
	if t.Terminating && slices.ContainsFunc(c.To.Finalizers, isNew) {
		return fmt.Errorf("%s is being deleted and takes no new finalizer", t.Key)
	}
	t.Meta = g.touch(t.Meta)
	t.Labels, t.Finalizers = c.To.Labels, c.To.Finalizers
	t.Protected = slices.Contains(t.Finalizers, finalizer)
	keep(g.live.targets, t.Ref(), t, t.Meta, len(t.Finalizers) > 0)
	return nil
}
