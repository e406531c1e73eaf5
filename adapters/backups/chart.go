package backups

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/espalier-project/espalier/adapters/backups/internal/archive"
	"github.com/espalier-project/espalier/adapters/backups/internal/recorder"
	"github.com/espalier-project/espalier/adapters/gardenetcd"
	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/adapters/internal/planedata"
	"github.com/espalier-project/espalier/adapters/internal/transfer"
	"github.com/espalier-project/espalier/domain/backup"
)

// copyKey is where the chart's etcd keeps the identity of its data, which thus lives and dies with them.
const copyKey = "/espalier-backup/copy"

func newCopy(epoch int) []byte {
	text, _ := json.Marshal(backup.Copy{Epoch: epoch, Holder: newID()}) // It cannot fail.
	return text
}

// RecordChartGarden backs up the garden of the chart. objects returns the JSON of what that has in its cluster.
func (k *Keeper) RecordChartGarden(
	store backup.Store, server gardenetcd.Client, objects func() (string, error), log *slog.Logger,
) (*GardenRecording, error) {
	var own atomic.Pointer[backup.Copy]
	withEtcd := func(ctx context.Context, use func(context.Context, etcd.Member) error) error {
		member, err := server.Member()
		if err != nil {
			return err
		}
		found, err := copyOf(ctx, member)
		if err != nil {
			return err
		}
		own.Store(&found)
		return use(ctx, member)
	}
	describe := func(context.Context) (d archive.Description, err error) {
		if own.Load() == nil {
			return d, errors.New("etcd has not answered yet")
		}
		d.Copy = *own.Load()
		d.Manifest, err = objects()
		return d, err
	}
	return k.recordGarden(store, recorder.Options{WithEtcd: withEtcd, Describe: describe}, log)
}

// copyOf gives an etcd an identity if it has none.
func copyOf(ctx context.Context, member etcd.Member) (backup.Copy, error) {
	ctx, cancel := context.WithTimeout(ctx, backup.AtRisk)
	defer cancel()
	var found backup.Copy
	err := member.WithClient(ctx, func(client *clientv3.Client) error {
		text := newCopy(0)
		isAbsent := clientv3.Compare(clientv3.CreateRevision(copyKey), "=", 0)
		answer, err := client.Txn(ctx).
			If(isAbsent).Then(clientv3.OpPut(copyKey, string(text))).Else(clientv3.OpGet(copyKey)).Commit()
		if err != nil {
			return err
		}
		if !answer.Succeeded {
			text = answer.Responses[0].GetResponseRange().Kvs[0].Value
		}
		return json.Unmarshal(text, &found)
	})
	return found, err
}

// RestoreChartGarden fills the data directory of the chart's etcd, on whose volume Options.WorkDir must be. It does
// nothing, and returns the zero time, if the directory has data.
func (k *Keeper) RestoreChartGarden(ctx context.Context, from GardenRestore, dataDir string) (time.Time, error) {
	if transfer.HasData(dataDir) {
		return time.Time{}, nil
	}
	identity := func(c backup.Copy) []archive.Entry {
		return []archive.Entry{{Key: []byte(copyKey), Value: newCopy(c.Epoch)}}
	}
	return k.restoreGarden(ctx, from, identity, func(r planedata.Replacement) error {
		if r.Identity != nil {
			return errors.New("this is the backup of a garden of `espalier up`, which the chart cannot take over")
		}
		return transfer.Install(dataDir, func(database string) error { return os.Rename(r.Database, database) })
	})
}

// Receiver returns the handler through which the host of pods puts a restored database into etcd's data directory.
func Receiver(dataDir string) http.Handler { return transfer.Receiver(dataDir) }
