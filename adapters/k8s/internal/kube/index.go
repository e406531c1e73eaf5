package kube

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// Index finds objects of type O by a value that they hold, such as Shoots by the name of their Seed. The one
// definition serves the cache and live lists, so the two cannot disagree.
type Index[O client.Object] struct {
	// Name is unique among all indexes.
	Name  string
	Blank O
	List  client.ObjectList
	// Values returns the values under which an object is found.
	Values func(O) []string
}

// Find returns the objects, in all namespaces, that hold any of the values.
func (i Index[O]) Find(ctx context.Context, c *Cluster, fresh ports.Freshness, values ...string) ([]O, error) {
	return i.find(ctx, c, fresh, "", values)
}

// FindIn is Find in one namespace.
func (i Index[O]) FindIn(ctx context.Context, c *Cluster, fresh ports.Freshness, namespace, value string) ([]O, error) {
	if namespace == "" {
		return nil, errUnconfined
	}
	return i.find(ctx, c, fresh, NamespaceOrAll(namespace), []string{value})
}

func (i Index[O]) find(
	ctx context.Context, c *Cluster, fresh ports.Freshness, in NamespaceOrAll, values []string,
) ([]O, error) {
	if fresh == ports.Live {
		all, err := List[O](ctx, c.Live, i.List, in)
		wanted := func(value string) bool { return slices.Contains(values, value) }
		return slices.DeleteFunc(all, func(o O) bool { return !slices.ContainsFunc(i.Values(o), wanted) }), err
	}
	var all []O
	for _, value := range values {
		found, err := i.lookUp(ctx, c, c.Cached, in, value)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	SortByKey(all)
	return slices.CompactFunc(all, func(a, b O) bool { return convert.Key(a) == convert.Key(b) }), nil
}

// Has reports whether any object holds the value.
func (i Index[O]) Has(ctx context.Context, c *Cluster, fresh ports.Freshness, value string) (bool, error) {
	if fresh == ports.Live {
		found, err := i.Find(ctx, c, fresh, value)
		return len(found) > 0, err
	}
	found, err := i.lookUp(ctx, c, c.Cached, "", value, client.Limit(1), client.UnsafeDisableDeepCopy)
	return len(found) > 0, err
}

// Count returns how many cached objects hold the value.
func (i Index[O]) Count(ctx context.Context, c *Cluster, value string) (int, error) {
	found, err := i.lookUp(ctx, c, c.Cached, "", value, client.UnsafeDisableDeepCopy)
	return len(found), err
}

// Peek is Find for the map function of a watch. It waits for no write, and returns the cache's own objects, which
// the caller must not change.
func (i Index[O]) Peek(ctx context.Context, c *Cluster, value string) ([]O, error) {
	return i.lookUp(ctx, c, c.Cache(), "", value, client.UnsafeDisableDeepCopy)
}

// Keys returns the keys of what Peek finds.
func (i Index[O]) Keys(ctx context.Context, c *Cluster, value string) ([]object.Key, error) {
	found, err := i.Peek(ctx, c, value)
	return convert.Keys(found), err
}

// KeysIn is Keys in one namespace.
func (i Index[O]) KeysIn(ctx context.Context, c *Cluster, namespace, value string) ([]object.Key, error) {
	found, err := i.lookUp(ctx, c, c.Cache(), NamespaceOrAll(namespace), value, client.UnsafeDisableDeepCopy)
	return convert.Keys(found), err
}

// QueueReferrers watches another kind, and queues the indexed objects that hold the name of one that changes.
// For an index of Shoots by Seed, it queues the Shoots of a Seed that changes.
func (i Index[O]) QueueReferrers(c *Cluster, kind client.Object, filters ...predicate.Predicate) kit.Watch[object.Key] {
	return kit.Map(c.Cache(), kind, func(ctx context.Context, o client.Object) ([]object.Key, error) {
		return i.Keys(ctx, c, o.GetName())
	}, filters...)
}

// QueueReferred watches the indexed kind, and queues the names that a changed object holds.
// For an index of Shoots by Seed, it queues the Seed of a Shoot that changes.
func (i Index[O]) QueueReferred(c *Cluster, filters ...predicate.TypedPredicate[O]) kit.Watch[object.Key] {
	return kit.Map(c.Cache(), i.Blank, func(_ context.Context, o O) ([]object.Key, error) {
		return convert.ClusterKeys(i.Values(o)...), nil
	}, filters...)
}

func (i Index[O]) lookUp(
	ctx context.Context, c *Cluster, reader client.Reader, in NamespaceOrAll, value string, options ...client.ListOption,
) ([]O, error) {
	if c.snapshot != nil {
		return i.lookUpInSnapshot(ctx, c.snapshot, string(in), value)
	}
	if err := i.register(ctx, c); err != nil {
		return nil, err
	}
	return List[O](ctx, reader, i.List, append(options, in, client.MatchingFields{i.field(): value})...)
}

func (i Index[O]) field() string { return "espalier.dev/" + i.Name }

// register adds the index to the cache on first use. Adding it before the manager starts would have the manager wait
// for the informer with no timeout, and would cache kinds that no enabled controller reads.
func (i Index[O]) register(ctx context.Context, c *Cluster) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.indexed[i.Name] {
		return nil
	}
	values := func(o client.Object) []string { return i.Values(o.(O)) }
	if err := c.Cache().IndexField(ctx, i.Blank, i.field(), values); err != nil {
		return fmt.Errorf("indexing %s: %w", i.Name, err)
	}
	c.indexed[i.Name] = true
	return nil
}
