package recorder

import (
	"context"
	"os"
	"time"

	"github.com/espalier-project/espalier/domain/backup"
)

// After a snapshot has failed, the next one waits this long. The changes are uploaded meanwhile.
const snapshotPause = time.Minute

func (s *session) takeSnapshots() {
	for {
		select {
		case <-s.lifetime.Done():
			return
		case <-s.snapshotDue:
		}
		if err := s.snapshot(s.lifetime, false); err == nil {
			continue
		}
		select {
		case <-s.lifetime.Done():
		case <-time.After(snapshotPause):
		}
	}
}

// snapshot takes one at the end of the stored changes, so that the next changes follow it without an overlap.
func (s *session) snapshot(ctx context.Context, evenIfNotDue bool) error {
	s.snapshotting.Lock()
	defer s.snapshotting.Unlock()
	if stored, _ := s.history(); !evenIfNotDue && !stored.NeedsSnapshot(time.Now()) {
		return nil
	}
	if err := s.upload(ctx, true); err != nil {
		return err
	}
	stored, witness := s.history()
	o := stored.Last()
	if o.Kind == backup.Snapshot {
		return nil
	}
	o.Kind, o.From = backup.Snapshot, o.To
	err := s.storeSnapshot(ctx, o, witness)
	if isDue := stored.NeedsSnapshot(time.Now()); ctx.Err() == nil && (isDue || err == nil) {
		s.reportSnapshot(err)
	}
	return err
}

func (s *session) history() (stored backup.Plan, witness string) {
	s.uploading.Lock()
	defer s.uploading.Unlock()
	return s.stored, s.witness
}

// storeSnapshot reads etcd into a file first. etcd could compact the revision during a slow upload.
func (s *session) storeSnapshot(ctx context.Context, o backup.Object, witness string) error {
	dir, err := s.WorkDir()
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, "snapshot")
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // It has been uploaded by then.
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	sealed, err := s.Archive.SealInto(file, s.Owner, o, witness, s.etcd.Keys(ctx, o.To))
	if err == nil {
		err = s.store(ctx, sealed)
	}
	if err != nil {
		return err
	}
	s.uploading.Lock()
	defer s.uploading.Unlock()
	s.stored, _ = append(backup.Series{sealed.Object}, s.stored.Changes...).Continuation(s.copy)
	return nil
}
