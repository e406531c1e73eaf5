package backups

import (
	"cmp"
	"context"

	"github.com/espalier-project/espalier/adapters/backups/internal/archive"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/ports"
)

// NewKey returns the text of a new key file.
func NewKey() (string, error) { return archive.NewKey() }

// Check fails if a store's URL or its key is malformed. It does not touch the store.
func Check(store backup.Store) error {
	_, err := archive.Open(store)
	return err
}

// IsUsed reports whether anything has been backed up to a store. It is true, with an error, for one with another key.
func IsUsed(ctx context.Context, store backup.Store) (bool, error) {
	a, err := archive.Open(store)
	if err != nil {
		return false, err
	}
	if used, err := a.CheckFormat(ctx); used || err != nil {
		return used, err
	}
	// A damaged format.json is to be removed, and may then be missing.
	ofGarden, gardenErr := a.Series(ctx, garden)
	shoots, shootsErr := a.Owners(ctx)
	return len(ofGarden)+len(shoots) > 0, cmp.Or(gardenErr, shootsErr)
}

// open returns the same archive for the same store, so that its connections are shared.
func (k *Keeper) open(store backup.Store) (*archive.Archive, error) {
	if !store.Exists() {
		return nil, backup.ErrNoStore
	}
	store.Retention = backup.Retention{}
	k.mu.Lock()
	defer k.mu.Unlock()
	if a := k.archives[store]; a != nil {
		return a, nil
	}
	a, err := archive.Open(store)
	if err != nil {
		return nil, err
	}
	if store.URL == k.options.GardenStore {
		a.Garden = &k.options.GardenCopy
	}
	k.archives[store] = a
	return a, nil
}

// Owners implements ports.BackupStores.
func (k *Keeper) Owners(ctx context.Context, store backup.Store) ([]backup.Owner, error) {
	a, err := k.open(store)
	if err != nil {
		return nil, err
	}
	if _, err := a.CheckFormat(ctx); err != nil {
		return nil, err
	}
	return a.Owners(ctx)
}

// Series implements ports.BackupStores.
func (k *Keeper) Series(ctx context.Context, store backup.Store, owner backup.Owner) (backup.Series, error) {
	a, err := k.open(store)
	if err != nil {
		return nil, err
	}
	return a.Series(ctx, owner)
}

// Describe implements ports.BackupStores.
func (k *Keeper) Describe(
	ctx context.Context, store backup.Store, owner backup.Owner, o backup.Object,
) (ports.BackupSubject, error) {
	a, err := k.open(store)
	if err != nil {
		return ports.BackupSubject{}, err
	}
	d, err := a.ReadDescription(ctx, owner, o)
	return ports.BackupSubject{Project: d.Project, Manifest: d.Manifest}, err
}

// MarkDeleted implements ports.BackupStores.
func (k *Keeper) MarkDeleted(ctx context.Context, store backup.Store, owner backup.Owner) error {
	a, err := k.open(store)
	if err != nil {
		return err
	}
	series, err := a.Series(ctx, owner)
	if err != nil {
		return err
	}
	return markDeleted(ctx, a, owner, series, series.LastCopy())
}

func markDeleted(
	ctx context.Context, a *archive.Archive, owner backup.Owner, series backup.Series, own backup.Copy,
) error {
	deletion, needed := series.DeletionBy(own, archive.Now())
	if !needed {
		return nil
	}
	sealed, err := a.Seal(owner, deletion, "", archive.Slice())
	if err != nil {
		return err
	}
	if err := a.Claim(ctx, owner, own); err != nil {
		return err
	}
	return a.Upload(ctx, own, sealed)
}

// Remove implements ports.BackupStores.
func (k *Keeper) Remove(ctx context.Context, store backup.Store, owner backup.Owner, objects []backup.Object) error {
	a, err := k.open(store)
	if err != nil {
		return err
	}
	return a.Remove(ctx, owner, objects)
}
