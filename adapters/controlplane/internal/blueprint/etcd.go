package blueprint

import (
	"context"
	"errors"
	"slices"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	etcd "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/espalier-project/espalier/domain/shoot"
)

// Defragmenting stops all requests while it copies the live data, so it pays
// only if it frees at least this much, and at least half of the file.
const worthFreeing = 64 << 20

// TendEtcd defragments etcd when that pays, and makes it writable again after it
// has reached its quota. It returns the number of bytes that it has freed.
func (p Plane) TendEtcd(ctx context.Context, files Files) (freed int64, err error) {
	tlsConfig, err := files.clientTLS(EtcdCA, EtcdClient)
	if err != nil {
		return 0, err
	}
	url := p.URL(shoot.Etcd)
	client, err := etcd.New(etcd.Config{Context: ctx, Endpoints: []string{url}, TLS: tlsConfig, Logger: zap.NewNop()})
	if err != nil {
		return 0, err
	}
	defer client.Close() //nolint:errcheck // It only repeats the context's error.
	alarms, err := client.AlarmList(ctx)
	if err != nil {
		return 0, err
	}
	full := slices.IndexFunc(alarms.Alarms, func(a *etcdserverpb.AlarmMember) bool { return a.Alarm == etcdserverpb.AlarmType_NOSPACE })
	if full >= 0 {
		// The API server cannot compact a full etcd: it records each compaction with a write.
		if _, err := client.Compact(ctx, alarms.Header.Revision, etcd.WithCompactPhysical()); err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
			return 0, err
		}
	}
	status, freed, err := defragment(ctx, client, url, full >= 0)
	if err == nil && full >= 0 && status.DbSize < status.DbSizeQuota {
		_, err = client.AlarmDisarm(ctx, (*etcd.AlarmMember)(alarms.Alarms[full]))
	}
	return freed, err
}

func defragment(ctx context.Context, client *etcd.Client, url string, urgent bool) (*etcd.StatusResponse, int64, error) {
	before, err := client.Status(ctx, url)
	if err != nil {
		return nil, 0, err
	}
	// A full etcd is worth any gain; until its users delete something, there is none.
	needed := max(worthFreeing, before.DbSizeInUse)
	if urgent {
		needed = 1 << 20
	}
	if before.DbSize-before.DbSizeInUse < needed {
		return before, 0, nil
	}
	if _, err := client.Defragment(ctx, url); err != nil {
		return nil, 0, err
	}
	after, err := client.Status(ctx, url)
	if err != nil {
		return nil, 0, err
	}
	return after, before.DbSize - after.DbSize, nil
}
