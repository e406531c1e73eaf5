package bindings

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// Finder finds bindings, their targets and their Shoots. All controllers of a garden use the same Finder, so that they
// share its live lists.
type Finder struct {
	garden *kube.Cluster

	mu         sync.Mutex
	latestList *liveList
}

// NewFinder returns the finder of a garden.
func NewFinder(garden *kube.Cluster) *Finder { return &Finder{garden: garden} }

// Target returns the metadata of a Secret, other credentials, or a Quota. It has its key even if it does not exist.
func (f *Finder) Target(ctx context.Context, fresh ports.Freshness, ref object.Ref) (binding.Target, error) {
	stored := kube.Metadata(ref.Kind)
	err := f.garden.Get(ctx, fresh, client.ObjectKey(ref.Key), stored)
	found := binding.Target{
		Meta:       convert.Meta(stored),
		Kind:       ref.Kind,
		Labels:     stored.Labels,
		Finalizers: stored.Finalizers,
	}
	found.Key = ref.Key
	return found, err
}

// Shoots returns the Shoots that name the binding.
func (f *Finder) Shoots(ctx context.Context, fresh ports.Freshness, b binding.Binding) ([]object.Key, error) {
	if fresh == ports.Cached { // Espalier's own writes never change which binding a Shoot names, so none is waited for.
		return PeekShoots(ctx, f.garden, b)
	}
	found, err := shootsByBinding.FindIn(ctx, f.garden, fresh, b.Key.Namespace, b.Ref().String())
	return convert.Keys(found), err
}

// WithTargetsIn returns the bindings, of any namespace, that have a target in the given one.
func (f *Finder) WithTargetsIn(
	ctx context.Context, fresh ports.Freshness, namespace string,
) ([]binding.Binding, error) {
	return f.find(ctx, fresh, "", namespace)
}

// Holders returns the cached bindings that keep a target from being deleted.
func (f *Finder) Holders(ctx context.Context, target object.Ref) ([]binding.Binding, error) {
	bound, err := f.findCached(ctx, target.String())
	if err != nil {
		return nil, err
	}
	for i := range bound {
		if bound[i], err = f.withShoots(ctx, ports.Cached, bound[i]); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(bound, func(b binding.Binding) bool { return !b.Holds() }), nil
}

// binding reads a binding and its Shoots, each as fresh as given. The result does not exist if there is no binding.
func (f *Finder) binding(ctx context.Context, ref object.Ref, itself, shoots ports.Freshness) (binding.Binding, error) {
	stored := Blank(ref.Kind)
	if err := f.garden.Get(ctx, itself, client.ObjectKey(ref.Key), stored); err != nil || stored.GetUID() == "" {
		return binding.Binding{}, err
	}
	return f.withShoots(ctx, shoots, FromAPI(stored))
}

// withShoots adds the Shoots of a binding that is being deleted. Any other holds its targets with or without Shoots.
func (f *Finder) withShoots(ctx context.Context, fresh ports.Freshness, b binding.Binding) (binding.Binding, error) {
	if !b.Terminating {
		return b, nil
	}
	var err error
	b.Shoots, err = f.Shoots(ctx, fresh, b)
	return b, err
}

// findCached returns the bindings of both kinds under any of the values of byTarget.
func (f *Finder) findCached(ctx context.Context, values ...string) ([]binding.Binding, error) {
	var all []binding.Binding
	for _, kind := range Kinds() {
		found, err := byTarget[kind].Find(ctx, f.garden, ports.Cached, values...)
		if err != nil {
			return nil, err
		}
		all = append(all, convert.Each(found, FromAPI)...)
	}
	return all, nil
}

// find returns the bindings of both kinds under a value of byTarget. If the caller decides about an object's deletion,
// it gives that object's UID, and can then share a live list with others.
func (f *Finder) find(
	ctx context.Context, fresh ports.Freshness, deleted object.UID, value string,
) ([]binding.Binding, error) {
	if fresh == ports.Cached {
		return f.findCached(ctx, value)
	}
	list, err := f.liveListFor(ctx, deleted)
	if err != nil {
		return nil, err
	}
	candidates, err := f.candidates(ctx, list, value)
	if err != nil {
		return nil, err
	}
	var found []binding.Binding
	for _, candidate := range candidates {
		current, err := f.binding(ctx, candidate.Ref(), ports.Live, ports.Cached)
		if err != nil {
			return nil, err
		}
		if current.Exists() {
			found = append(found, current)
		}
	}
	return found, nil
}

// otherHolders returns the other bindings that hold any of b's targets. It skips a binding that has its finalizer,
// if one that puts the same labels and finalizers on the same targets is already in the result.
func (f *Finder) otherHolders(
	ctx context.Context, fresh ports.Freshness, b binding.Binding,
) ([]binding.Binding, error) {
	list := &liveList{}
	if fresh == ports.Live {
		var err error
		if list, err = f.liveListFor(ctx, b.UID); err != nil {
			return nil, err
		}
	}
	candidates, err := f.candidates(ctx, list, convert.Each(b.Targets(), object.Ref.String)...)
	if err != nil {
		return nil, err
	}
	var holders []binding.Binding
	for _, other := range candidates {
		_, holdsNothing := list.holdNothing.Load(other.UID)
		addsNothing := other.Protected && slices.ContainsFunc(holders, other.MarksLike)
		if other.UID == b.UID || holdsNothing || addsNothing {
			continue
		}
		current, err := f.binding(ctx, other.Ref(), fresh, fresh)
		if err != nil {
			return nil, err
		}
		if current.Holds() {
			holders = append(holders, current)
		} else {
			list.holdNothing.Store(other.UID, nil)
		}
	}
	return holders, nil
}

// candidates returns the bindings that may be under any of the values: those in a live list, and those that the cache
// has seen since. Any of them may have changed or gone.
func (f *Finder) candidates(ctx context.Context, list *liveList, values ...string) ([]binding.Binding, error) {
	all, err := f.findCached(ctx, values...)
	if err != nil {
		return nil, err
	}
	for _, value := range values {
		all = append(all, list.byTarget[value]...)
	}
	slices.SortStableFunc(all, func(a, b binding.Binding) int {
		return cmp.Or(cmp.Compare(b.Kind, a.Kind), a.Key.Compare(b.Key), cmp.Compare(a.UID, b.UID))
	})
	return slices.CompactFunc(all, func(a, b binding.Binding) bool { return a.UID == b.UID }), nil
}
