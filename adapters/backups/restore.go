package backups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/espalier-project/espalier/adapters/backups/internal/archive"
	"github.com/espalier-project/espalier/adapters/backups/internal/etcddata"
	"github.com/espalier-project/espalier/adapters/internal/encryption"
	"github.com/espalier-project/espalier/domain/backup"
)

const mebibyte = 1 << 20

// restoration is one moment of a series.
type restoration struct {
	archive *archive.Archive
	record  backup.Record
	series  backup.Series
	plan    backup.Plan
	// atMoment is the description that was in effect at the moment. latest is the series' newest, whose CAs are restored.
	atMoment, latest archive.Description
	// nearbyKeys are the EncryptionConfigurations from just before and after atMoment.
	nearbyKeys [][]byte
	// latestDamage is why latest is only a copy of atMoment. Its keys may have been rotated since, and must not be used.
	latestDamage error
}

func (k *Keeper) plan(ctx context.Context, store backup.Store, of backup.Record, to time.Time) (restoration, error) {
	r, err := k.planDespiteLatest(ctx, store, of, to)
	return r, cmp.Or(err, r.latestDamage)
}

// planDespiteLatest is plan for a caller that can do without the series' newest keys.
func (k *Keeper) planDespiteLatest(
	ctx context.Context, store backup.Store, of backup.Record, to time.Time,
) (restoration, error) {
	a, err := k.open(store)
	if err != nil {
		return restoration{}, err
	}
	r := restoration{archive: a, record: of}
	if _, err := a.CheckFormat(ctx); err != nil {
		return r, err
	}
	k.flush(ctx, of.Owner)
	if r.series, err = a.Series(ctx, of.Owner); err != nil {
		return r, err
	}
	if r.plan, err = of.Plan(r.series, to); err != nil {
		return r, fmt.Errorf("%s cannot be restored: %w", of.Owner, err)
	}
	if r.atMoment, err = a.ReadDescription(ctx, of.Owner, r.plan.Description); err != nil {
		return r, err
	}
	for _, o := range r.series.DescriptionsAround(r.plan) {
		nearby, err := a.ReadDescription(ctx, of.Owner, o)
		if _, isDamaged := errors.AsType[*backup.UnusableError](err); err != nil && !isDamaged {
			return r, err
		}
		r.nearbyKeys = append(r.nearbyKeys, nearby.Encryption)
	}
	r.latest, err = a.ReadDescription(ctx, of.Owner, r.series.LastDescription())
	if _, isDamaged := errors.AsType[*backup.UnusableError](err); isDamaged {
		r.latest, r.latestDamage = r.atMoment, err
		return r, nil
	}
	return r, err
}

// encryptionWith returns the configuration for the moment's data. current encrypts, or else the store's latest key.
func (r restoration) encryptionWith(current []byte) ([]byte, error) {
	if current == nil {
		current = r.latest.Encryption
	}
	joined, err := encryption.ForRestore(r.atMoment.Encryption, current, r.nearbyKeys...)
	if err != nil {
		return nil, backup.Unusable("the backup's encryption key is damaged: %v", err)
	}
	return joined, nil
}

// flush stores an owner's last writes, if this process records them and all is well with that.
func (k *Keeper) flush(ctx context.Context, owner backup.Owner) {
	var running *recording
	k.mu.Lock()
	if w := k.shoots[owner.Key]; w != nil {
		running = w.recording
	}
	k.mu.Unlock()
	if running == nil || running.Owner != owner || running.State().Failure != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, backup.AtRisk)
	defer cancel()
	_ = running.Save(ctx, false) // If it fails, the plan ends at the last write that the store has.
}

// entries returns the keys of the moment, and says how far it has come.
func (r restoration) entries(ctx context.Context, say func(string)) archive.Entries {
	total, said := r.plan.Size(), int64(-1)
	return r.archive.Replay(ctx, r.record.Owner, r.plan, func(read int64) {
		if read/mebibyte != said {
			said = read / mebibyte
			say(fmt.Sprintf("%d of %d MiB read", said, total/mebibyte+1))
		}
	})
}

// edit returns an entry as it is to be restored, or one without a key if it is left out.
type edit func(archive.Entry) (archive.Entry, error)

// database is etcd's file in a data directory of its own.
type database struct {
	dataDir, path string
}

// build makes a database of the moment, with further entries. It is removed when the context ends.
func (k *Keeper) build(
	ctx context.Context, r restoration, change edit, say func(string), more ...archive.Entry,
) (built database, err error) {
	say("it waits for other restores")
	select {
	case k.restoreSlots <- struct{}{}:
		defer func() { <-k.restoreSlots }()
	case <-ctx.Done():
		return built, ctx.Err()
	}
	if built, err = k.newDatabase(); err != nil {
		return built, err
	}
	entries := func(add func(archive.Entry) error) error {
		err := r.entries(ctx, say)(func(e archive.Entry) error {
			e, err := change(e)
			if err != nil || e.Key == nil {
				return err
			}
			return add(e)
		})
		return cmp.Or(err, archive.Slice(more...)(add))
	}
	err = etcddata.WriteDatabase(built.path, r.record.FirstRevision(r.series, time.Now()), entries)
	if err != nil {
		return built, errors.Join(err, os.RemoveAll(built.dataDir))
	}
	context.AfterFunc(ctx, func() { _ = os.RemoveAll(built.dataDir) }) // Otherwise the next process removes it.
	return built, nil
}

func (k *Keeper) newDatabase() (database, error) {
	workDir, err := k.workDir()
	if err != nil {
		return database{}, err
	}
	dataDir, err := os.MkdirTemp(workDir, "etcd")
	if err != nil {
		return database{}, err
	}
	path := filepath.Join(dataDir, "member", "snap", "db")
	return database{dataDir: dataDir, path: path}, os.MkdirAll(filepath.Dir(path), 0o700)
}
