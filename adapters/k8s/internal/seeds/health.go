package seeds

import (
	"context"
	"sync"
	"time"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// MissedHeartbeats is the number of its own Seed's heartbeats that a process may miss in a row and still be healthy.
const MissedHeartbeats = 10

// Health remembers the Seeds whose heartbeats are failing. The zero value has none.
type Health struct {
	patience time.Duration
	mu       sync.Mutex
	failing  map[object.Key]failure
}

type failure struct {
	since time.Time
	err   error
}

func (h *Health) note(_ context.Context, pass kit.Pass[object.Key]) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if pass.Err == nil {
		delete(h.failing, pass.Key)
		return
	}
	if h.failing == nil {
		h.failing = map[object.Key]failure{}
	}
	first, failedBefore := h.failing[pass.Key]
	if !failedBefore {
		first.since = time.Now().Add(-pass.Took)
	}
	h.failing[pass.Key] = failure{since: first.since, err: pass.Err}
}

// Check fails if the heartbeats of one Seed have been failing for too long.
func (h *Health) Check(of seed.Name) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.failing[object.Key{Name: string(of)}]
	if time.Since(f.since) > h.patience {
		return f.err
	}
	return nil
}
