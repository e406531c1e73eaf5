package recorder

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/espalier-project/espalier/adapters/backups/internal/archive"
	"github.com/espalier-project/espalier/adapters/backups/internal/etcddata"
	"github.com/espalier-project/espalier/adapters/internal/planedata"
	"github.com/espalier-project/espalier/domain/backup"
)

const (
	lastUploadTimeout = 3 * time.Second
	witnessTimeout    = 10 * time.Second
	catchUpTimeout    = time.Second
)

var errSessionEnded = errors.New("the connection to etcd has ended")

// session adds to one history for as long as one watch of etcd lasts.
type session struct {
	*Recorder
	etcd        etcddata.Etcd
	reachedEtcd bool
	// lifetime ends with the watch, or when the store is no longer the session's to write to.
	lifetime context.Context
	end      context.CancelCauseFunc
	copy     backup.Copy
	buffer   *buffer
	// goal is what catchUp has not reached yet.
	goal goal

	// snapshotting is held while a snapshot is taken.
	snapshotting sync.Mutex
	snapshotDue  chan struct{}

	// uploading guards the fields below, and keeps the changes in order.
	uploading sync.Mutex
	// stored is the history since its last snapshot, and witness that of its last revision.
	stored  backup.Plan
	witness string
	// described is the description that the store has.
	described archive.Description
	// unsent is a batch whose upload has failed. It may have arrived all the same, so it is sent again as it is.
	unsent *batch
}

func (s *session) run(ctx context.Context) error {
	if _, err := s.etcd.Revision(ctx); err != nil {
		return err
	}
	s.reachedEtcd = true
	var running sync.WaitGroup
	defer running.Wait()
	s.lifetime, s.end = context.WithCancelCause(ctx)
	defer s.end(nil)
	resumed, err := s.open(s.lifetime)
	if err != nil {
		return err
	}
	next := s.stored.Last().To + 1
	running.Go(func() {
		collect := func(r etcddata.Revision) error { return s.buffer.add(s.lifetime, r) }
		s.end(s.etcd.Watch(s.lifetime, next, collect))
	})
	if !resumed {
		if err := s.storeSnapshot(s.lifetime, s.stored.Snapshot, ""); err != nil {
			return cmp.Or(context.Cause(s.lifetime), err)
		}
	}
	s.beginSession(s)
	running.Go(s.takeSnapshots)
	s.uploadChanges()

	// With the last revision and its witness in the store, the next session can go on from here.
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastUploadTimeout)
	defer cancel()
	_ = s.upload(last, true) // Otherwise the next session finds these writes in etcd.
	return context.Cause(s.lifetime)
}

// open claims the series, and chooses where to begin: at the end of the copy's last history, or with a new snapshot.
func (s *session) open(ctx context.Context) (resumed bool, err error) {
	// The revision is read before the description. If a restore comes between the two, the snapshot fails.
	revision, err := s.etcd.Revision(ctx)
	if err != nil {
		return false, err
	}
	now := archive.Now()
	description, err := s.Describe(ctx)
	if err != nil {
		return false, err
	}
	s.copy = description.Copy
	if err := s.Archive.Claim(ctx, s.Owner, s.copy); err != nil {
		return false, err
	}
	series, err := s.Archive.Series(ctx, s.Owner)
	if err != nil {
		return false, err
	}
	if last := series.Of(s.copy).LastDescription(); last.Kind != "" {
		s.described, _ = s.Archive.ReadDescription(ctx, s.Owner, last) // One that cannot be read is replaced.
		s.described.Copy = s.copy
	}
	s.stored, resumed = series.Continuation(s.copy)
	if end := s.stored.Last().At; !now.After(end) { // The clock has gone back.
		now = end.Add(time.Microsecond)
	}
	if resumed = resumed && s.canResume(ctx, revision); !resumed {
		s.witness = ""
		s.stored = backup.Plan{Snapshot: backup.Object{
			Kind: backup.Snapshot, Copy: backup.Copy{Epoch: s.copy.Epoch}, History: now.UnixMicro(),
			From: revision, To: revision, At: now,
		}}
	}
	s.buffer = newBuffer(s.stored.Last().To, s.witness, now)
	return resumed, s.storeDescription(ctx, description, now)
}

// canResume reports whether etcd still has the last stored revision, and the same write in it. It would have another
// if its files had been replaced by an older copy.
func (s *session) canResume(ctx context.Context, revision int64) bool {
	last := s.stored.Last()
	s.witness, _ = s.Archive.Witness(ctx, s.Owner, last) // If it cannot be read, a new history begins.
	if s.witness == "" || revision < last.To {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, witnessTimeout)
	defer cancel()
	var same bool
	_ = s.etcd.Watch(ctx, last.To, func(r etcddata.Revision) error {
		same = r.Number == last.To && r.Witness == s.witness
		return context.Canceled
	})
	return same
}

// store ends the session if it may no longer write, or if what it has written is gone.
func (s *session) store(ctx context.Context, sealed *archive.Sealed) error {
	err := s.Archive.Upload(ctx, s.copy, sealed)
	if errors.Is(err, backup.ErrSuperseded) || errors.Is(err, archive.ErrClaimLost) {
		s.end(err)
	}
	return err
}

func (s *session) storeDescription(ctx context.Context, d archive.Description, at time.Time) error {
	if d.Copy != s.copy || reflect.DeepEqual(d, s.described) {
		return nil
	}
	sealed, err := s.Archive.SealDescription(s.Owner, d, at)
	if err == nil {
		err = s.store(ctx, sealed)
	}
	if err == nil {
		s.described = d
	}
	return err
}

func (s *session) uploadChanges() {
	interval := time.NewTicker(backup.UploadInterval)
	defer interval.Stop()
	for {
		complete := s.catchUp()
		if err := s.upload(s.lifetime, false); err == nil { // A failure is reported, and tried again.
			s.reportComplete(complete)
		}
		select {
		case <-s.lifetime.Done():
			return
		case <-interval.C:
		case <-s.buffer.large:
		}
	}
}

// goal is the revision that etcd had at a time.
type goal struct {
	revision int64
	at       time.Time
}

// catchUp returns a time up to which the buffer has had every write, or the zero time if it is still behind.
func (s *session) catchUp() time.Time {
	ctx, cancel := context.WithTimeout(s.lifetime, catchUpTimeout)
	defer cancel()
	if s.goal.at.IsZero() {
		asked := time.Now()
		revision, err := s.etcd.Revision(ctx)
		if err != nil {
			return time.Time{}
		}
		s.goal = goal{revision: revision, at: asked}
	}
	if reached, _ := s.awaitRevision(ctx, s.goal.revision); !reached {
		return time.Time{}
	}
	reached := s.goal
	s.goal = goal{}
	return reached.at
}

// awaitRevision also returns once the buffer is due to be uploaded.
func (s *session) awaitRevision(ctx context.Context, revision int64) (reached bool, err error) {
	err = s.buffer.await(ctx, func(open batch) bool {
		reached = open.to >= revision
		return reached || open.size >= uploadSize
	})
	return reached, err
}

// upload stores the description if that has changed, and all writes that the buffer has.
func (s *session) upload(ctx context.Context, evenIfIdle bool) error {
	s.uploading.Lock()
	defer s.uploading.Unlock()
	began := time.Now()
	err := s.sendAll(ctx, evenIfIdle)
	if ctx.Err() == nil {
		s.report(err)
	}
	if s.stored.NeedsSnapshot(began) {
		signal(s.snapshotDue)
	}
	return err
}

func (s *session) sendAll(ctx context.Context, evenIfIdle bool) error {
	if err := s.sendUnsent(ctx); err != nil {
		return err
	}
	cut, isCut := s.buffer.cut(evenIfIdle)
	if isCut {
		s.unsent = &cut
	}
	description, describeErr := s.Describe(ctx)
	if describeErr == nil {
		if err := s.storeDescription(ctx, description, cut.at); err != nil {
			return err
		}
	}
	// A control plane whose keys are lost cannot describe itself, but its writes are worth all the more.
	if errors.Is(describeErr, planedata.ErrNoKeys) || errors.Is(describeErr, planedata.ErrHalfRestored) {
		describeErr = nil
	}
	return cmp.Or(s.sendUnsent(ctx), describeErr)
}

func (s *session) sendUnsent(ctx context.Context) error {
	b := s.unsent
	if b == nil {
		return nil
	}
	o := s.stored.Snapshot
	o.Kind, o.From, o.To, o.At = backup.Changes, b.from, b.to, b.at
	sealed, err := s.Archive.Seal(s.Owner, o, b.witness, archive.Slice(b.changes...))
	if err == nil {
		err = s.store(ctx, sealed)
	}
	if err == nil {
		s.stored.Changes, s.witness, s.unsent = append(s.stored.Changes, sealed.Object), b.witness, nil
	}
	return err
}

// save fails with errSessionEnded if another session may succeed.
func (s *session) save(ctx context.Context, withSnapshot bool) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.lifetime, func() { cancel(errSessionEnded) })()
	revision, err := s.etcd.Revision(ctx)
	if err != nil && ctx.Err() == nil {
		s.end(err)
	}
	if err == nil {
		err = s.uploadThrough(ctx, revision)
	}
	if err == nil && withSnapshot {
		err = s.snapshot(ctx, true)
	}
	if err != nil && s.lifetime.Err() != nil {
		return errSessionEnded
	}
	return err
}

// uploadThrough may need several uploads, because the buffer holds only so much.
func (s *session) uploadThrough(ctx context.Context, revision int64) error {
	for {
		reached, err := s.awaitRevision(ctx, revision)
		if err == nil {
			err = s.upload(ctx, true)
		}
		if err != nil || reached {
			return err
		}
	}
}
