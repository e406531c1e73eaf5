package bindings

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// A live list is not used again after this long.
const liveListValidity = time.Minute

// liveList is one list of all bindings, straight from the API server.
//
// Before a Secret or a Quota is released, a list must show that no binding which the cache has missed still needs it.
// One list is valid for every deletion that the caches had seen before the list began, so a thousand deletions cost
// one list and not a thousand.
type liveList struct {
	began    time.Time
	byTarget map[string][]binding.Binding
	// validFor is true for the Quotas that were being deleted when the list began, and for the bindings that were
	// being deleted and had no Shoot.
	validFor map[object.UID]bool
	// holdNothing has the UIDs of bindings that have since been read, live, and found to hold nothing.
	holdNothing sync.Map
}

// liveListFor returns a list that is valid for the deletion of an object, or else one that has begun after the call.
func (f *Finder) liveListFor(ctx context.Context, deleted object.UID) (*liveList, error) {
	asked := time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	if last := f.latestList; last != nil {
		valid := last.validFor[deleted] && time.Since(last.began) < liveListValidity
		if valid || last.began.After(asked) {
			return last, nil
		}
	}
	list, err := f.listLive(ctx)
	if err != nil {
		return nil, err
	}
	f.latestList = list
	return list, nil
}

func (f *Finder) listLive(ctx context.Context) (*liveList, error) {
	validFor, err := f.cachedDeletions(ctx)
	if err != nil {
		return nil, err
	}
	list := &liveList{began: time.Now(), byTarget: map[string][]binding.Binding{}, validFor: validFor}
	for _, kind := range Kinds() {
		all, err := kube.List[client.Object](ctx, f.garden.Live, byTarget[kind].List)
		if err != nil {
			return nil, err
		}
		for _, o := range all {
			b := FromAPI(o)
			for _, value := range indexValues(o) {
				list.byTarget[value] = append(list.byTarget[value], b)
			}
		}
	}
	return list, nil
}

// cachedDeletions returns the deletions for which a list is valid if it begins now.
func (f *Finder) cachedDeletions(ctx context.Context) (map[object.UID]bool, error) {
	quotas, err := kube.List[client.Object](
		ctx, f.garden.Cache(), kube.MetadataList(object.Quota), client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	deletions := map[object.UID]bool{}
	for _, quota := range quotas {
		deletions[object.UID(quota.GetUID())] = quota.GetDeletionTimestamp() != nil
	}
	deleted, err := f.findCached(ctx, terminating)
	if err != nil {
		return nil, err
	}
	for _, b := range deleted {
		users, err := f.Shoots(ctx, ports.Cached, b)
		if err != nil {
			return nil, err
		}
		deletions[b.UID] = len(users) == 0
	}
	return deletions, nil
}
