package k8s

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// index finds objects of type O by a value that they hold. The one definition
// serves the cache and live lists, so the two cannot disagree.
type index[O client.Object] struct {
	// name is unique among all indexes.
	name   string
	blank  O
	list   client.ObjectList
	values func(O) []string
}

// findIn is find in one namespace.
func (i index[O]) findIn(ctx context.Context, c *Cluster, fresh ports.Freshness, namespace, value string) ([]O, error) {
	if namespace == "" {
		return nil, errUnconfined
	}
	return i.find(ctx, c, fresh, namespaceOrAll(namespace), value)
}

// find returns the objects that hold any of the values.
func (i index[O]) find(ctx context.Context, c *Cluster, fresh ports.Freshness, in namespaceOrAll, values ...string) ([]O, error) {
	if fresh == ports.Live {
		all, err := listAs[O](ctx, c.live, i.list, in)
		wanted := func(value string) bool { return slices.Contains(values, value) }
		return slices.DeleteFunc(all, func(o O) bool { return !slices.ContainsFunc(i.values(o), wanted) }), err
	}
	var all []O
	for _, value := range values {
		found, err := i.lookUp(ctx, c, c.cached, string(in), value)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	slices.SortFunc(all, func(a, b O) int { return keyOf(a).Compare(keyOf(b)) })
	return slices.CompactFunc(all, func(a, b O) bool { return keyOf(a) == keyOf(b) }), nil
}

// holds reports whether an object holds the value.
func (i index[O]) holds(ctx context.Context, c *Cluster, fresh ports.Freshness, value string) (bool, error) {
	if fresh == ports.Live {
		found, err := i.find(ctx, c, fresh, "", value)
		return len(found) > 0, err
	}
	found, err := i.lookUp(ctx, c, c.cached, "", value, client.Limit(1), client.UnsafeDisableDeepCopy)
	return len(found) > 0, err
}

// keys is for watches: it reads the cache as it is, and waits for no write.
func (i index[O]) keys(ctx context.Context, c *Cluster, namespace, value string) ([]object.Key, error) {
	found, err := i.lookUp(ctx, c, c.cache(), namespace, value, client.UnsafeDisableDeepCopy)
	return keysOf(found), err
}

// keysOfAll returns the keys of the objects that hold the name of any of the others.
func (i index[O]) keysOfAll(ctx context.Context, c *Cluster, others []object.Key) (keys []object.Key, err error) {
	for _, other := range others {
		found, err := i.keys(ctx, c, "", other.Name)
		if err != nil {
			return keys, err
		}
		keys = append(keys, found...)
	}
	return keys, nil
}

// of watches a kind, and queues the objects that hold the name of one that changes.
func (i index[O]) of(c *Cluster, kind client.Object, predicates ...predicate.Predicate) watch {
	return kit.Map(c.cache(), kind, func(ctx context.Context, o client.Object) ([]object.Key, error) {
		return i.keys(ctx, c, "", o.GetName())
	}, predicates...)
}

// watch is the other way round: it queues the names that a changed object holds.
func (i index[O]) watch(c *Cluster, predicates ...predicate.TypedPredicate[O]) watch {
	return kit.Map(c.cache(), i.blank, func(_ context.Context, o O) ([]object.Key, error) { return byName(i.values(o)...), nil }, predicates...)
}

func (i index[O]) lookUp(ctx context.Context, c *Cluster, reader client.Reader, namespace, value string, options ...client.ListOption) ([]O, error) {
	if c.once != nil {
		return i.scan(ctx, c.once, namespace, value)
	}
	if err := i.register(ctx, c); err != nil {
		return nil, err
	}
	return listAs[O](ctx, reader, i.list, append(options, namespaceOrAll(namespace), client.MatchingFields{"espalier.dev/" + i.name: value})...)
}

// register adds the index on first use. Doing so before the manager starts
// would have it wait for the informer with no timeout, and cache kinds that no
// enabled controller reads.
func (i index[O]) register(ctx context.Context, c *Cluster) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.indexed[i.name] {
		return nil
	}
	values := func(o client.Object) []string { return i.values(o.(O)) }
	if err := c.cache().IndexField(ctx, i.blank, "espalier.dev/"+i.name, values); err != nil {
		return fmt.Errorf("indexing %s: %w", i.name, err)
	}
	c.indexed[i.name] = true
	return nil
}

func keysOf[O client.Object](objects []O) []object.Key {
	keys := convert(objects, func(o O) object.Key { return keyOf(o) })
	slices.SortFunc(keys, object.Key.Compare)
	return keys
}

func convert[From, To any](items []From, to func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, to(item))
	}
	return converted
}

func retyped[To, From ~string](items []From) []To {
	return convert(items, func(item From) To { return To(item) })
}
