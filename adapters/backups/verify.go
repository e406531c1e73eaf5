package backups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/espalier-project/espalier/adapters/backups/internal/archive"
	"github.com/espalier-project/espalier/adapters/backups/internal/etcddata"
	"github.com/espalier-project/espalier/domain/backup"
)

// Verify restores a moment into a scratch etcd, and reads every key back from that. It returns what it has found.
func (k *Keeper) Verify(ctx context.Context, store backup.Store, owner backup.Owner, to time.Time) (string, error) {
	return k.verify(ctx, store, backup.Record{Owner: owner}, to, func(string) {})
}

func (k *Keeper) verify(
	ctx context.Context, store backup.Store, of backup.Record, to time.Time, say func(string),
) (string, error) {
	if len(k.options.Etcd) == 0 {
		return "", errors.New("the process that serves this Seed cannot run a scratch etcd")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r, err := k.plan(ctx, store, of, to)
	if err != nil {
		return "", err
	}
	var written, served digest
	built, err := k.build(ctx, r, func(e archive.Entry) (archive.Entry, error) { return e, written.add(e) }, say)
	if err != nil {
		return "", err
	}
	err = etcddata.WithScratch(ctx, k.options.Etcd, built.dataDir, func(ctx context.Context, c *clientv3.Client) error {
		return etcddata.Over(c).Keys(ctx, 0)(served.add)
	})
	if err = cmp.Or(err, os.RemoveAll(built.dataDir)); err != nil {
		return "", err
	}
	if served != written {
		const format = "the scratch etcd serves other data than the backup has: %d keys, and the backup %d"
		return "", fmt.Errorf(format, served.keys, written.keys)
	}
	return fmt.Sprintf("A scratch etcd has served all %d keys of %s.", served.keys, backup.FormatTime(r.moment())), nil
}

// digest sums up a set of keys with their values, in any order.
type digest struct {
	keys int64
	sum  uint64
}

func (d *digest) add(e archive.Entry) error {
	d.keys++
	d.sum += uint64(crc32.Update(crc32.ChecksumIEEE(e.Key), crc32.IEEETable, e.Value))
	return nil
}
