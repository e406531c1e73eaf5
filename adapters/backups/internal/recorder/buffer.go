package recorder

import (
	"context"
	"sync"
	"time"

	"github.com/espalier-project/espalier/adapters/backups/internal/archive"
	"github.com/espalier-project/espalier/adapters/backups/internal/etcddata"
)

const (
	// A buffer of this size is uploaded without waiting for the interval.
	uploadSize = 4 << 20
	// At this size the buffer takes no more. The writes then wait in etcd, until that compacts them.
	maxBufferSize = 16 << 20
)

// batch is the writes after one revision, up to another.
type batch struct {
	from, to int64
	witness  string
	changes  []archive.Entry
	size     int64
	// at is the moment up to which it has every write that has been seen.
	at time.Time
}

// buffer collects writes between two uploads, and gives each its time.
type buffer struct {
	mu   sync.Mutex
	open batch
	// floor is the earliest time that the next write may get. The clock may go back, but a backup's times must not.
	floor time.Time
	// changed is closed and replaced at each change.
	changed chan struct{}
	// large signals that the buffer has reached uploadSize.
	large chan struct{}
}

func newBuffer(revision int64, witness string, after time.Time) *buffer {
	return &buffer{
		open:    batch{from: revision, to: revision, witness: witness},
		floor:   after.Add(time.Microsecond),
		changed: make(chan struct{}),
		large:   make(chan struct{}, 1),
	}
}

// now needs the lock.
func (b *buffer) now() time.Time {
	if now := archive.Now(); now.After(b.floor) {
		b.floor = now
	}
	return b.floor
}

// announce needs the lock.
func (b *buffer) announce() {
	close(b.changed)
	b.changed = make(chan struct{})
}

func (b *buffer) await(ctx context.Context, met func(batch) bool) error {
	for {
		b.mu.Lock()
		done, changed := met(b.open), b.changed
		b.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (b *buffer) add(ctx context.Context, r etcddata.Revision) error {
	if err := b.await(ctx, func(open batch) bool { return open.size < maxBufferSize }); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.open.to, b.open.witness = r.Number, r.Witness
	now := b.now()
	for _, change := range r.Changes {
		change.At = now
		b.open.changes = append(b.open.changes, change)
		b.open.size += change.Size()
	}
	if b.open.size >= uploadSize {
		signal(b.large)
	}
	b.announce()
	return nil
}

// cut takes what has been collected. Revisions without a change stay in the buffer, unless evenIfIdle is set.
func (b *buffer) cut(evenIfIdle bool) (cut batch, isCut bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	cut = b.open
	cut.at = b.now()
	if len(cut.changes) == 0 && (!evenIfIdle || cut.from == cut.to) {
		return cut, false
	}
	b.open = batch{from: cut.to, to: cut.to, witness: cut.witness}
	b.floor = cut.at.Add(time.Microsecond)
	b.announce()
	return cut, true
}

// signal wakes whoever waits on a channel with room for one.
func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
