package apiserver

import (
	"context"
	"sync"

	"github.com/espalier-project/espalier/domain/object"
)

// locks lets a write keep others out from its review until it is stored. Two Shoots that are created at
// once could otherwise each fit into a Quota that has room for one. The zero value is ready for use.
type locks struct {
	mu sync.Mutex
	// held has, for each lock that is taken, a channel that is closed on its release.
	held map[object.Key]chan struct{}
}

// writeLocks are the locks that one write holds.
type writeLocks struct{ release func() }

type writeLocksKey struct{}

// beginWrite returns the context for one write, and the function to call once that has been stored or has failed.
func beginWrite(ctx context.Context) (_ context.Context, end func()) {
	write := &writeLocks{release: func() {}}
	return context.WithValue(ctx, writeLocksKey{}, write), func() { write.release() }
}

// holdForWrite waits until it can take all the locks at once, so that no two writes wait for each other.
// An update that has met a conflict is reviewed again, and first gives up the locks of its last attempt.
func (l *locks) holdForWrite(ctx context.Context, keys []object.Key) error {
	write, isWrite := ctx.Value(writeLocksKey{}).(*writeLocks)
	if !isWrite {
		return nil
	}
	write.release()
	for {
		release, busy := l.tryLock(keys)
		if busy == nil {
			write.release = release
			return nil
		}
		select {
		case <-busy:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// tryLock takes all the locks, or else returns the channel of one that is held.
func (l *locks) tryLock(keys []object.Key) (release func(), busy <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, key := range keys {
		if released, isHeld := l.held[key]; isHeld {
			return nil, released
		}
	}
	if l.held == nil {
		l.held = map[object.Key]chan struct{}{}
	}
	released := make(chan struct{})
	for _, key := range keys {
		l.held[key] = released
	}
	return sync.OnceFunc(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, key := range keys {
			delete(l.held, key)
		}
		close(released)
	}), nil
}
