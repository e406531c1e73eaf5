// Package recorder backs up one running etcd continuously. A Recorder runs one session after another. Each session
// (session.go) lasts as long as its connection to etcd, and uploads what its buffer (buffer.go) has collected.
// Now and then it takes a snapshot (snapshots.go).
package recorder

import (
	"context"
	"errors"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/espalier-project/espalier/adapters/backups/internal/archive"
	"github.com/espalier-project/espalier/adapters/backups/internal/etcddata"
	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/domain/backup"
)

const (
	// The pause after a session doubles from the first to the last, until one gets as far as recording.
	firstPause, lastPause = 250 * time.Millisecond, 30 * time.Second
	// While only etcd is away, the pause stays short, because it may take writes as soon as it is back.
	lastPauseForEtcd = time.Second
	// Save waits this long for an etcd that is restarting.
	etcdPatience = time.Minute
)

// Options say what is recorded where.
type Options struct {
	Archive *archive.Archive
	Owner   backup.Owner
	// WithEtcd calls use with a way to etcd.
	WithEtcd func(ctx context.Context, use func(context.Context, etcd.Member) error) error
	// Describe is called before each upload, and should cost little.
	Describe func(context.Context) (archive.Description, error)
	// WorkDir returns a folder with room for one encrypted snapshot.
	WorkDir func() (string, error)
	// Changed is called when the recording has started, has failed or has recovered.
	Changed func()
}

// Recorder is the continuous backup of one etcd.
type Recorder struct {
	Options
	stop    context.CancelFunc
	stopped chan struct{}
	// hurry ends the pause between two sessions.
	hurry chan struct{}

	mu    sync.Mutex
	state backup.Recording
	// session is nil until one has a snapshot in the store.
	session *session
	// failed is the last session that has ended before it got that far.
	failed failedSession
	// changed is closed and replaced at each update of the fields above.
	changed chan struct{}
}

type failedSession struct {
	began       time.Time
	reachedEtcd bool
	cause       error
}

// Start returns a recorder that runs until Stop.
func Start(o Options) *Recorder {
	ctx, stop := context.WithCancel(context.Background())
	r := &Recorder{
		Options: o,
		stop:    stop,
		stopped: make(chan struct{}),
		hurry:   make(chan struct{}, 1),
		state:   backup.Recording{Complete: time.Now()},
		changed: make(chan struct{}),
	}
	go r.run(ctx)
	return r
}

// Stop uploads what has been collected, if the store takes it within seconds, and returns once nothing runs any more.
func (r *Recorder) Stop() {
	r.stop()
	<-r.stopped
}

// State returns how the recording stands.
func (r *Recorder) State() backup.Recording {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state
}

func (r *Recorder) run(ctx context.Context) {
	defer close(r.stopped)
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, lastPause) {
		began := time.Now()
		s := &session{Recorder: r, snapshotDue: make(chan struct{}, 1)}
		err := r.WithEtcd(ctx, func(ctx context.Context, member etcd.Member) error {
			return member.WithClient(ctx, func(client *clientv3.Client) error {
				s.etcd = etcddata.Over(client)
				return s.run(ctx)
			})
		})
		if r.endSession(failedSession{began: began, reachedEtcd: s.reachedEtcd, cause: err}) {
			pause = firstPause
		}
		if !s.reachedEtcd {
			pause = min(pause, lastPauseForEtcd)
		}
		select {
		case <-ctx.Done():
		case <-r.hurry:
		case <-time.After(pause):
		}
	}
}

// update makes a change under the lock. It wakes Save, and calls Changed for a start, a failure or a recovery.
func (r *Recorder) update(change func()) {
	r.mu.Lock()
	before := r.state
	change()
	noteworthy := r.state.Started != before.Started || (r.state.Failure == nil) != (before.Failure == nil) ||
		(r.state.SnapshotFailure == nil) != (before.SnapshotFailure == nil)
	close(r.changed)
	r.changed = make(chan struct{})
	r.mu.Unlock()
	if noteworthy {
		r.Changed()
	}
}

func (r *Recorder) beginSession(s *session) {
	r.update(func() { r.session, r.state.Started, r.state.SnapshotFailure = s, true, nil })
}

func (r *Recorder) endSession(ended failedSession) (hadBegun bool) {
	r.update(func() {
		hadBegun = r.session != nil
		r.session, r.state.Failure = nil, ended.cause
		if !hadBegun {
			r.failed = ended
		}
	})
	return hadBegun
}

// report takes the result of an upload.
func (r *Recorder) report(err error) {
	r.update(func() {
		if err != nil || !errors.Is(r.state.Failure, backup.ErrBehind) {
			r.state.Failure = err
		}
	})
}

// reportComplete takes the time up to which the store has all writes, or the zero time if that has not advanced.
func (r *Recorder) reportComplete(complete time.Time) {
	r.update(func() {
		switch {
		case !complete.IsZero():
			r.state.Complete, r.state.Failure = complete, nil
		case time.Since(r.state.Complete) > backup.AtRisk:
			r.state.Failure = backup.ErrBehind
		}
	})
}

func (r *Recorder) reportSnapshot(err error) {
	r.update(func() { r.state.SnapshotFailure = err })
}

// Save returns once the store has every write that etcd has acknowledged so far and, if asked for, a snapshot of them.
func (r *Recorder) Save(ctx context.Context, withSnapshot bool) error {
	asked := time.Now()
	signal(r.hurry)
	var tried *session
	for {
		r.mu.Lock()
		s, failed, changed := r.session, r.failed, r.changed
		r.mu.Unlock()
		switch {
		case s != nil && s != tried:
			if err := s.save(ctx, withSnapshot); !errors.Is(err, errSessionEnded) {
				return err
			}
			tried = s
			continue
		case failed.reachedEtcd && failed.began.After(asked), failed.began.After(asked.Add(etcdPatience)):
			return failed.cause
		}
		select {
		case <-changed:
		case <-r.stopped:
			return errors.New("the recording has been stopped")
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
