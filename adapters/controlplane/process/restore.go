package process

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/desired"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// The files of hibernated control planes are polled at this interval, which grows with their number.
const (
	pollPerPlane     = 10 * time.Millisecond
	minPoll, maxPoll = time.Second, 20 * time.Second
)

// unusable is a control plane that should be in the directory, but whose record cannot be used.
type unusable struct {
	// owner has a UID only if the garden has named the Shoot.
	owner shoot.ControlPlaneID
	err   error
}

// Restore starts the stored control planes, as a kubelet would its pods. One that is
// damaged holds up no other; Observe reports it, and it starts once it has been repaired.
func (h *Host) Restore() {
	h.mu.Lock()
	defer h.mu.Unlock()
	var ids []shoot.ControlPlaneID
	for _, path := range h.storedDirs() {
		ids = append(ids, shoot.ControlPlaneID{Name: shoot.TechnicalID(filepath.Base(path))})
	}
	h.open(ids...)
	h.startPolling()
}

// RestoreFor is Restore for a caller who knows all of the garden's Shoots; only ID and Established of each count.
// Observe then names the folder of one that is missing. A stored control plane that belongs to none of
// them, as after the garden has been restored from an older backup, is not started. RestoreFor returns
// the paths of those. Neither is one started whose Shoot has moved to another Seed.
func (h *Host) RestoreFor(shoots []shoot.ControlPlaneSpec) (unclaimed []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	stored := h.storedDirs()
	known := map[object.UID]bool{}
	var established []shoot.ControlPlaneID
	for _, spec := range shoots {
		known[spec.ID.UID] = true
		if spec.Established && desired.CheckName(spec.ID.Name) == nil {
			established = append(established, spec.ID)
		}
	}
	h.open(established...)
	for _, path := range stored {
		name := shoot.TechnicalID(filepath.Base(path))
		if h.hosted[name] != nil || h.unusable[name] != nil {
			continue
		}
		r, _ := readRecord(path) // Without a record, it has no owner.
		if known[r.Owner.UID] {
			h.open(shoot.ControlPlaneID{Name: name})
		} else {
			unclaimed = append(unclaimed, path)
		}
	}
	h.startPolling()
	return unclaimed
}

// storedDirs lists the control planes' folders, and deletes what a crash has left half made or half removed.
func (h *Host) storedDirs() []string {
	paths, err := h.dir.shootDirs()
	if err != nil {
		h.log.Error("Could not list the stored control planes", "error", err)
	}
	for i, found := range paths {
		path, isReplaced := strings.CutSuffix(found, replacedSuffix)
		if !isReplaced {
			continue
		}
		if err := settleReplaced(path); err != nil {
			h.log.Error("Could not finish an interrupted restore", "directory", found, "error", err)
		}
		paths[i] = path
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		if suffix := filepath.Ext(path); suffix != removedSuffix && suffix != newSuffix {
			return false
		}
		if err := os.RemoveAll(path); err != nil {
			h.log.Error("Could not remove a leftover", "directory", path, "error", err)
		}
		return true
	})
}

// open hosts stored control planes as their records say, or notes why it cannot. An id without a UID fits any owner.
func (h *Host) open(ids ...shoot.ControlPlaneID) {
	stores, errs := make([]*store, len(ids)), make([]error, len(ids))
	var loading errgroup.Group
	loading.SetLimit(runtime.GOMAXPROCS(0)) // Checking the keys takes most of the time.
	for i, id := range ids {
		if h.hosted[id.Name] == nil {
			loading.Go(func() error {
				stores[i], errs[i] = h.load(id)
				return nil
			})
		}
	}
	_ = loading.Wait() // Each has its own error.
	for i, id := range ids {
		switch path := h.pathOf(id.Name); {
		case h.hosted[id.Name] != nil:
		case errs[i] == nil:
			h.run(stores[i], nil)
		default:
			// An absent one may be on a Seed that another process serves.
			if h.unusable[id.Name] == nil && !absent(path) {
				h.log.Error("Could not restore a control plane", "directory", path, "error", errs[i])
			}
			h.unusable[id.Name] = &unusable{owner: id, err: errs[i]}
		}
	}
}

func (h *Host) load(id shoot.ControlPlaneID) (*store, error) {
	path := h.pathOf(id.Name)
	r, err := readRecord(path)
	if err != nil {
		return nil, err
	}
	if id.UID != "" && r.Owner.UID != id.UID {
		return nil, errForeign(path, r)
	}
	if _, err := controlplane.NextVersion(r.KubernetesVersion, ""); err != nil {
		return nil, err
	}
	wanted := r.Spec
	if shoot.IsLeftBehind(r.Seed, id.Seed) {
		wanted.Hibernated, wanted.KeepEtcd = true, false
	}
	s := newStore(path, r)
	return s, h.storeSpec(s, wanted, true)
}

// startPolling checks the files of the control planes that run nothing, until Stop. A running one checks its own.
func (h *Host) startPolling() {
	if h.stopPolling != nil {
		return
	}
	var ctx context.Context
	ctx, h.stopPolling = context.WithCancel(context.Background())
	h.polling.Go(func() {
		pause := minPoll
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
				visited := h.inspectHibernated(ctx) + h.reopen()
				pause = min(max(time.Duration(visited)*pollPerPlane, minPoll), maxPoll)
			}
		}
	})
}

func (h *Host) inspectHibernated(ctx context.Context) (visited int) {
	h.mu.Lock()
	var hibernated []*plane
	for _, p := range h.hosted {
		if p.plane.idle() && !p.removing {
			hibernated = append(hibernated, p.plane)
		}
	}
	h.mu.Unlock()
	for _, p := range hibernated {
		if ctx.Err() == nil {
			p.reportDamage(p.store.inspectIfChanged())
			h.shrink(p)
		}
	}
	return len(hibernated)
}

// reopen tries the unusable control planes again, in case their folders have been restored.
func (h *Host) reopen() (visited int) {
	h.mu.Lock()
	names := slices.Collect(maps.Keys(h.unusable))
	h.mu.Unlock()
	for _, name := range names {
		if changed := h.reopenOne(name); changed != (object.Key{}) {
			h.subscribers.Notify(changed)
		}
	}
	return len(names)
}

// reopenOne returns the Shoot for which Observe now answers differently, if any.
func (h *Host) reopenOne(name shoot.TechnicalID) (changed object.Key) {
	h.mu.Lock()
	defer h.mu.Unlock()
	before := h.unusable[name]
	if before == nil {
		return object.Key{}
	}
	h.open(before.owner)
	if p := h.hosted[name]; p != nil {
		return p.owner.Key()
	}
	if h.unusable[name].err.Error() != before.err.Error() {
		return before.owner.Shoot
	}
	return object.Key{}
}
