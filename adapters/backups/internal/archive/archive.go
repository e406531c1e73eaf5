// Package archive is the format of a store: the names of its objects (names.go), their encrypted content (content.go),
// and the key (key.go). docs/backup-format.md describes it for users.
package archive

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/espalier-project/espalier/adapters/backups/internal/bucket"
	"github.com/espalier-project/espalier/domain/backup"
)

const (
	formatVersion = 1
	formatName    = "format.json"

	// A request may take requestTimeout, and a second more for each slowestRate bytes.
	requestTimeout = 30 * time.Second
	slowestRate    = 256 << 10
)

// format is the only object that is not encrypted, apart from the claims, which are empty.
type format struct {
	Version int `json:"version"`
	// Key is the fingerprint of the key.
	Key string `json:"key"`
}

// Archive is an opened store.
type Archive struct {
	url    string
	bucket bucket.Bucket
	key    key
	// Garden, if set, is the garden that writes. Nothing is written or removed once that has been superseded.
	Garden *backup.Copy
	// wasUsed is set once the store has been seen with content.
	wasUsed atomic.Bool
}

// Open checks the URL and the key. It does not touch the store.
func Open(store backup.Store) (*Archive, error) {
	b, err := bucket.Open(store)
	if err != nil {
		return nil, err
	}
	k, err := parseKey(store.Key)
	return &Archive{url: store.URL, bucket: b, key: k}, err
}

func withTimeout(ctx context.Context, size int64) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, requestTimeout+time.Duration(size/slowestRate)*time.Second)
}

func (a *Archive) failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s the store %s: %w", doing, a.url, err)
}

func (a *Archive) put(ctx context.Context, name string, content io.Reader, size int64) error {
	ctx, cancel := withTimeout(ctx, size)
	defer cancel()
	return a.failed("write to", a.bucket.Put(ctx, name, content, size))
}

func (a *Archive) list(ctx context.Context, folder, prefix string) ([]string, error) {
	ctx, cancel := withTimeout(ctx, 0)
	defer cancel()
	names, err := a.bucket.List(ctx, folder, prefix)
	return names, a.failed("list", err)
}

// CheckFormat fails if the store has a later format or another key. used is false for a store that is still empty.
func (a *Archive) CheckFormat(ctx context.Context) (used bool, err error) {
	ctx, cancel := withTimeout(ctx, 0)
	defer cancel()
	content, err := a.bucket.Get(ctx, formatName)
	if errors.Is(err, fs.ErrNotExist) {
		return false, a.checkNotEmptied(ctx)
	}
	if err != nil {
		return false, a.failed("read", err)
	}
	a.wasUsed.Store(true)
	defer content.Close() //nolint:errcheck // It was only read.
	text, err := io.ReadAll(io.LimitReader(content, 1<<10))
	if err != nil {
		return false, a.failed("read", err)
	}
	var stored format
	switch err := json.Unmarshal(text, &stored); {
	case err != nil, stored.Version < 1:
		return true, backup.Unusable("the store's %s is damaged; remove it, and it is written again", formatName)
	case stored.Version > formatVersion:
		return true, backup.Unusable("the store has format %d, but this Espalier reads only up to %d; use a newer one",
			stored.Version, formatVersion)
	case stored.Key != a.key.fingerprint():
		return true, backup.Unusable("the key is wrong: it has the fingerprint %s, and the store was written with %s",
			a.key.fingerprint(), stored.Key)
	}
	return true, nil
}

// checkNotEmptied keeps a store whose disk is no longer mounted from being begun anew in its mount point.
func (a *Archive) checkNotEmptied(ctx context.Context) error {
	if !a.wasUsed.Load() {
		return nil
	}
	names, err := a.list(ctx, "", "")
	if err == nil && len(names) == 0 {
		return errors.New("the store has become empty; mount it again, or restart Espalier if you have emptied it")
	}
	return err
}

// Owners returns the Shoots that have a series.
func (a *Archive) Owners(ctx context.Context) ([]backup.Owner, error) {
	names, err := a.list(ctx, shootsFolder, "")
	return parseAll(names, parseOwner), err
}

// Series lists an owner's objects. It skips names that are not of this format.
func (a *Archive) Series(ctx context.Context, owner backup.Owner) (backup.Series, error) {
	names, err := a.list(ctx, folderOf(owner), "")
	return parseAll(names, parseObject), err
}

var errOtherGarden = fmt.Errorf("the store belongs to another garden (%w); "+
	"restore that garden from it, or give this one a store of its own", backup.ErrSuperseded)

func (a *Archive) checkClaim(ctx context.Context, owner backup.Owner, own backup.Copy) (claimed bool, err error) {
	names, err := a.list(ctx, folderOf(owner), claimPrefix)
	if err != nil {
		return false, err
	}
	claimed, err = backup.Series(parseAll(names, parseObject)).CheckClaim(own)
	if err != nil && owner == (backup.Owner{}) {
		return false, errOtherGarden
	}
	return claimed, err
}

// checkGarden fails if the garden that writes has been superseded.
func (a *Archive) checkGarden(ctx context.Context) (claimed bool, err error) {
	if a.Garden == nil {
		return true, nil
	}
	return a.checkClaim(ctx, backup.Owner{}, *a.Garden)
}

// Claim makes a copy the one that writes to its owner's series. It fails with backup.ErrSuperseded if it may not be.
func (a *Archive) Claim(ctx context.Context, owner backup.Owner, own backup.Copy) error {
	used, err := a.CheckFormat(ctx)
	if err == nil && !used {
		text, _ := json.Marshal(format{Version: formatVersion, Key: a.key.fingerprint()}) // It cannot fail.
		err = a.put(ctx, formatName, bytes.NewReader(append(text, '\n')), int64(len(text)+1))
		a.wasUsed.CompareAndSwap(false, err == nil)
	}
	if err == nil && a.Garden != nil {
		err = a.claim(ctx, backup.Owner{}, *a.Garden)
	}
	if err != nil {
		return err
	}
	return a.claim(ctx, owner, own)
}

func (a *Archive) claim(ctx context.Context, owner backup.Owner, own backup.Copy) error {
	if claimed, err := a.checkClaim(ctx, owner, own); claimed || err != nil {
		return err
	}
	return a.put(ctx, nameOf(owner, backup.Object{Kind: backup.Claim, Copy: own}), bytes.NewReader(nil), 0)
}

// ErrClaimLost is for a store that has been emptied or exchanged since it was claimed.
var ErrClaimLost = errors.New("the store no longer has what was written to it")

// Upload stores a sealed object, if its copy still has the claim.
func (a *Archive) Upload(ctx context.Context, own backup.Copy, s *Sealed) error {
	if _, err := a.checkGarden(ctx); err != nil {
		return err
	}
	claimed, err := a.checkClaim(ctx, s.owner, own)
	switch {
	case err != nil:
		return err
	case !claimed:
		return ErrClaimLost
	}
	return a.put(ctx, nameOf(s.owner, s.Object), io.NewSectionReader(s.content, 0, s.length), s.length)
}

// Remove deletes objects in the order given, up to the first failure.
func (a *Archive) Remove(ctx context.Context, owner backup.Owner, objects []backup.Object) error {
	if _, err := a.CheckFormat(ctx); err != nil {
		return err
	}
	claimed, err := a.checkGarden(ctx)
	if err != nil || !claimed { // A garden that has not claimed the store yet may turn out not to own it.
		return err
	}
	for _, o := range objects {
		limited, cancel := withTimeout(ctx, 0)
		err := a.bucket.Delete(limited, nameOf(owner, o))
		cancel()
		if err != nil {
			return a.failed("remove from", err)
		}
	}
	return nil
}
