package k8s

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// An older census vouches for nothing.
const censusValidity = time.Minute

// census is one live list of all bindings. It vouches for every deletion that the
// caches had seen before it began, so a thousand deletions cost one list and not a thousand.
type census struct {
	began    time.Time
	byTarget map[string][]binding.Binding
	// vouches has the Quotas that were being deleted by then, and the bindings that also had no Shoot.
	vouches map[object.UID]bool
	// idle has the UIDs of bindings that have since been seen, live, to hold nothing.
	idle sync.Map
}

// censuses has the latest. The zero value is ready.
type censuses struct {
	mu     sync.Mutex
	latest *census
}

// censusFor returns one that vouches for the deletion of an object, or else that has begun after the call.
func (c *Cluster) censusFor(ctx context.Context, deleted object.UID) (*census, error) {
	asked := time.Now()
	c.censuses.mu.Lock()
	defer c.censuses.mu.Unlock()
	if last := c.censuses.latest; last != nil && (last.began.After(asked) || last.vouches[deleted] && time.Since(last.began) < censusValidity) {
		return last, nil
	}
	taken, err := c.takeCensus(ctx)
	if err == nil {
		c.censuses.latest = taken
	}
	return taken, err
}

func (c *Cluster) takeCensus(ctx context.Context) (*census, error) {
	vouches, err := c.seenDeletions(ctx)
	taken := &census{began: time.Now(), byTarget: map[string][]binding.Binding{}, vouches: vouches}
	for i := 0; err == nil && i < len(bindingKinds); i++ {
		var all []client.Object
		all, err = listAs[client.Object](ctx, c.live, bindingsByTarget[bindingKinds[i]].list)
		for _, o := range all {
			for _, value := range targetsOf(o) {
				taken.byTarget[value] = append(taken.byTarget[value], bindingOf(o))
			}
		}
	}
	return taken, err
}

func (c *Cluster) seenDeletions(ctx context.Context) (map[object.UID]bool, error) {
	seen := map[object.UID]bool{}
	quotas, err := listAs[client.Object](ctx, c.cache(), metadataListOf(gvkOf(object.Quota)), client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	for _, quota := range quotas {
		seen[object.UID(quota.GetUID())] = quota.GetDeletionTimestamp() != nil
	}
	going, err := c.cachedBindingsBy(ctx, terminating)
	for i := 0; err == nil && i < len(going); i++ {
		var users []object.Key
		users, err = c.usersOf(ctx, ports.Cached, going[i])
		seen[going[i].UID] = len(users) == 0
	}
	return seen, err
}

func (c *Cluster) cachedBindingsBy(ctx context.Context, values ...string) ([]binding.Binding, error) {
	var all []binding.Binding
	for _, kind := range bindingKinds {
		found, err := bindingsByTarget[kind].find(ctx, c, ports.Cached, "", values...)
		if err != nil {
			return nil, err
		}
		all = append(all, convert(found, bindingOf)...)
	}
	return all, nil
}

// suspects returns the bindings that may be under any of the values: those of a census,
// and those that the cache has seen since. Any of them may have changed or gone.
func (c *Cluster) suspects(ctx context.Context, taken *census, values ...string) ([]binding.Binding, error) {
	all, err := c.cachedBindingsBy(ctx, values...)
	for _, value := range values {
		all = append(all, taken.byTarget[value]...)
	}
	slices.SortStableFunc(all, func(a, b binding.Binding) int {
		return cmp.Or(cmp.Compare(b.Kind, a.Kind), a.Key.Compare(b.Key), cmp.Compare(a.UID, b.UID))
	})
	return slices.CompactFunc(all, func(a, b binding.Binding) bool { return a.UID == b.UID }), err
}

// bindingsBy returns the bindings of both kinds under a value of bindingsByTarget, for a decision about an object.
func (c *Cluster) bindingsBy(ctx context.Context, fresh ports.Freshness, about object.UID, value string) (found []binding.Binding, err error) {
	if fresh == ports.Cached {
		return c.cachedBindingsBy(ctx, value)
	}
	taken, err := c.censusFor(ctx, about)
	if err != nil {
		return nil, err
	}
	suspects, err := c.suspects(ctx, taken, value)
	for i := 0; err == nil && i < len(suspects); i++ {
		var current binding.Binding
		if current, err = c.binding(ctx, suspects[i].Ref(), fresh, ports.Cached); current.Exists() {
			found = append(found, current)
		}
	}
	return found, err
}

// holdersBeside returns the other bindings that hold any of b's targets. Of several that are alike, one stands for all.
func (c *Cluster) holdersBeside(ctx context.Context, fresh ports.Freshness, b binding.Binding) (holders []binding.Binding, err error) {
	taken := &census{}
	if fresh == ports.Live {
		if taken, err = c.censusFor(ctx, b.UID); err != nil {
			return nil, err
		}
	}
	others, err := c.suspects(ctx, taken, convert(b.Targets(), object.Ref.String)...)
	for i := 0; err == nil && i < len(others); i++ {
		other := others[i]
		if _, idle := taken.idle.Load(other.UID); idle || other.UID == b.UID || other.Protected && slices.ContainsFunc(holders, other.MarksLike) {
			continue
		}
		if other, err = c.binding(ctx, other.Ref(), fresh, fresh); other.Holds() {
			holders = append(holders, other)
		} else if err == nil {
			taken.idle.Store(others[i].UID, nil)
		}
	}
	return holders, err
}
