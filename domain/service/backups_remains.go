package service

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

const (
	sweepPeriod     = time.Hour
	removalsPerPass = 200
)

// Sweep calls found with each Shoot that has a series in a Seed's store. Tidy is to be called for each.
func (s *Backups) Sweep(ctx context.Context, on seed.Name, found func(backup.Owner)) (time.Duration, error) {
	store, err := s.storeOf(ctx, on)
	if _, served := s.Sites.Site(on); err != nil || !served || !store.Exists() {
		return 0, err
	}
	owners, err := s.Stores.Owners(ctx, store)
	for _, owner := range owners {
		found(owner)
	}
	return sweepPeriod, err
}

// Tidy makes one pass over a series in a Seed's store, unless its Shoot is on that Seed.
func (s *Backups) Tidy(ctx context.Context, on seed.Name, owner backup.Owner) (time.Duration, error) {
	cached, err := s.Shoots.Shoot(ctx, owner.Key)
	if err != nil || cached.UID == owner.UID && cached.Seed == on {
		return 0, err
	}
	store, err := s.storeOf(ctx, on)
	if err != nil || !store.Exists() {
		return 0, err
	}
	remains, described, err := s.gatherRemains(ctx, store, owner)
	if err != nil || len(remains.Series) == 0 {
		return 0, err
	}
	now := s.Clock.Now()
	disposal, expires := store.Retention.Dispose(remains, now)
	var again time.Duration
	if expires.After(now) {
		again = expires.Sub(now)
	}
	switch disposal {
	case backup.Offer:
		err = s.Records.Put(ctx, remains.Offered(on, described.Manifest, expires))
	case backup.Mark:
		again, err = time.Second, s.Stores.MarkDeleted(ctx, store, owner)
	case backup.Remove:
		again, err = time.Second, s.removeRemains(ctx, store, remains)
	}
	if errors.Is(err, backup.ErrSuperseded) { // The store is another garden's to tidy.
		return 0, nil
	}
	return again, err
}

// gatherRemains reads the Shoot live, because a cache that lacks it would have its backups removed.
func (s *Backups) gatherRemains(
	ctx context.Context, store backup.Store, owner backup.Owner,
) (remains backup.Remains, described ports.BackupSubject, err error) {
	live, shootErr := s.Shoots.Facts(ctx, owner.Key, ports.Live)
	project, projectErr := s.Records.Project(ctx, owner.Key.Namespace)
	record, recordErr := s.Records.Record(ctx, owner)
	series, seriesErr := s.seriesOf(ctx, store, owner)
	remains = backup.Remains{Series: series, Lives: live.Shoot.UID == owner.UID, Record: record}
	if err := cmp.Or(shootErr, projectErr, recordErr, seriesErr); err != nil {
		return remains, described, err
	}
	if last := series.LastDescription(); last.Kind != "" && project != "" && !remains.Lives {
		described, err = s.Stores.Describe(ctx, store, owner, last)
		remains.InProject = described.Project == project
	}
	return remains, described, err
}

// removeRemains removes the content first, then changes the record, and removes the Claims and the Deletion last.
// If the record went first, the next pass would offer the remaining snapshots to the Project again.
func (s *Backups) removeRemains(ctx context.Context, store backup.Store, remains backup.Remains) error {
	all, owner := remains.Series.Everything(), remains.Record.Owner
	if content := all.Content(); len(content) > 0 {
		return s.Stores.Remove(ctx, store, owner, content[:min(len(content), removalsPerPass)])
	}
	var err error
	if record, needed := remains.AfterRemoval(); needed {
		err = s.Records.Put(ctx, record)
	} else {
		err = s.Records.Forget(ctx, owner)
	}
	if err != nil {
		return err
	}
	return s.Stores.Remove(ctx, store, owner, all)
}
