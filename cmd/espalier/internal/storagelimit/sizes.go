package storagelimit

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/espalier-project/espalier/adapters/gardenetcd"
	"github.com/espalier-project/espalier/domain/tenant"
)

const (
	// Every key of an API server begins with this.
	allKeys = "/"
	// Pages are short, because one object may have 1.5 MiB.
	keysPerPage = 100
)

// Follow counts what etcd stores until the context ends. After a failure it counts again, and meanwhile admits by the
// last count.
func (g *Guard) Follow(ctx context.Context, etcd gardenetcd.Client, log *slog.Logger) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		member, err := etcd.Member()
		if err == nil {
			err = member.WithClient(ctx, func(client *clientv3.Client) error { return g.follow(ctx, client) })
		}
		if ctx.Err() == nil {
			log.Error("Could not count what the Projects store", "error", err)
		}
	}, time.Second)
}

func (g *Guard) follow(ctx context.Context, etcd *clientv3.Client) error {
	ledger, revision, err := count(ctx, etcd)
	if err != nil {
		return err
	}
	g.mu.Lock()
	g.ledger = ledger
	g.mu.Unlock()
	for changes := range etcd.Watch(ctx, allKeys, clientv3.WithPrefix(), clientv3.WithRev(revision+1)) {
		if err = changes.Err(); err != nil {
			break
		}
		g.mu.Lock()
		for _, event := range changes.Events {
			record(ledger, event.Kv.Key, event.Kv.Value) // A deletion has no value.
		}
		g.mu.Unlock()
	}
	return cmp.Or(err, errors.New("the watch has ended"))
}

func count(ctx context.Context, etcd clientv3.KV) (_ *tenant.Ledger, revision int64, _ error) {
	ledger, end := &tenant.Ledger{}, clientv3.WithRange(clientv3.GetPrefixRangeEnd(allKeys))
	for from := allKeys; ; {
		page, err := etcd.Get(ctx, from, end, clientv3.WithLimit(keysPerPage), clientv3.WithRev(revision))
		if err != nil {
			return nil, 0, err
		}
		revision = cmp.Or(revision, page.Header.Revision)
		for _, stored := range page.Kvs {
			record(ledger, stored.Key, stored.Value)
			from = string(stored.Key) + "\x00"
		}
		if !page.More {
			return ledger, revision, nil
		}
	}
}

// record relies on the key of an object in a namespace, which ends with RESOURCE/NAMESPACE/NAME.
func record(ledger *tenant.Ledger, key, value []byte) {
	parts := strings.Split(string(key), "/")
	last := len(parts) - 1
	if last < 2 {
		return
	}
	entry := tenant.Entry{Resource: strings.Join(parts[:last-1], "/"), Namespace: parts[last-1], Name: parts[last]}
	if entry.IsCounted() {
		ledger.Record(entry, int64(len(value)))
	}
}
