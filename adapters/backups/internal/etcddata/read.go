// Package etcddata reads the keys and the writes of a running etcd (read.go), makes the file from which a new etcd
// starts (database.go), and tries that in a scratch etcd (scratch.go).
package etcddata

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/espalier-project/espalier/adapters/backups/internal/archive"
	"github.com/espalier-project/espalier/domain/backup"
)

const (
	requestTimeout = time.Minute
	connectTimeout = 5 * time.Second

	// A page aims at pageSize bytes. One that would exceed maxPageSize is asked for again with fewer keys.
	pageSize    = 2 << 20
	maxPageSize = 16 << 20
	minPageKeys = 4
	maxPageKeys = 2048
)

// everything is both the first key and, as the end of a range, "all that follow".
var everything = []byte{0}

// Etcd is a running one. It uses etcd's protocol without the client's retries: that client would follow a restarted
// etcd as if nothing had happened, and buffer its writes without a limit.
type Etcd struct{ conn *grpc.ClientConn }

// Over returns the etcd that a client is connected to.
func Over(client *clientv3.Client) Etcd { return Etcd{conn: client.ActiveConnection()} }

// Revision returns the one that includes every write acknowledged so far.
func (e Etcd) Revision(ctx context.Context) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	answer, err := etcdserverpb.NewKVClient(e.conn).Range(ctx, &etcdserverpb.RangeRequest{Key: everything})
	if err != nil {
		return 0, fmt.Errorf("etcd does not answer: %w", err)
	}
	return answer.Header.Revision, nil
}

// Keys returns all that exist at a revision, or for 0 at the latest.
func (e Etcd) Keys(ctx context.Context, revision int64) archive.Entries {
	return func(add func(archive.Entry) error) error {
		request := &etcdserverpb.RangeRequest{Key: everything, RangeEnd: everything, Revision: revision, Limit: minPageKeys}
		for {
			page, err := e.page(ctx, request)
			if err != nil {
				return fmt.Errorf("reading etcd's keys: %w", err)
			}
			size := int64(1)
			for _, kv := range page.Kvs {
				entry := entryOf(kv)
				size += entry.Size()
				if !backup.IsKept(string(kv.Key)) {
					continue
				}
				if err := add(entry); err != nil {
					return err
				}
			}
			if !page.More {
				return nil
			}
			request.Key = slices.Concat(page.Kvs[len(page.Kvs)-1].Key, []byte{0})
			request.Limit = max(min(request.Limit*pageSize/size, 2*request.Limit, maxPageKeys), minPageKeys)
		}
	}
}

func (e Etcd) page(ctx context.Context, request *etcdserverpb.RangeRequest) (*etcdserverpb.RangeResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	page, err := etcdserverpb.NewKVClient(e.conn).Range(ctx, request, grpc.MaxCallRecvMsgSize(maxPageSize))
	if status.Code(err) == codes.ResourceExhausted && request.Limit > minPageKeys {
		request.Limit = minPageKeys
		return e.page(ctx, request)
	}
	return page, err
}

func entryOf(kv *mvccpb.KeyValue) archive.Entry {
	return archive.Entry{Key: kv.Key, Value: kv.Value, Expires: kv.Lease != 0}
}

// Revision is one transaction.
type Revision struct {
	Number int64
	// Witness sums up its first write. An etcd with another past has another one for this number.
	Witness string
	// Changes leave out the writes that are not backed up.
	Changes []archive.Entry
}

func (r *Revision) add(event *mvccpb.Event) {
	kv, deleted := event.Kv, event.Type == mvccpb.Event_DELETE
	if r.Number == 0 {
		sum := sha256.New()
		sum.Write(kv.Key)
		sum.Write(kv.Value)
		r.Number, r.Witness = kv.ModRevision, fmt.Sprintf("%x", sum.Sum(nil)[:16])
	}
	if backup.IsChange(string(kv.Key), !deleted && kv.CreateRevision != kv.ModRevision) {
		entry := entryOf(kv)
		entry.Deleted = deleted
		r.Changes = append(r.Changes, entry)
	}
}

// ErrCompacted is for a revision that etcd no longer has.
var ErrCompacted = errors.New("etcd has compacted writes that were not backed up yet")

// Watch calls each for every revision from the given one on, until that or the connection fails. etcd waits while
// each blocks.
func (e Etcd) Watch(ctx context.Context, from int64, each func(Revision) error) error {
	// A member that is cut off from the others would otherwise seem idle.
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	stream, err := etcdserverpb.NewWatchClient(e.conn).Watch(ctx, grpc.MaxCallRecvMsgSize(math.MaxInt32))
	if err != nil {
		return err
	}
	create := &etcdserverpb.WatchCreateRequest{Key: everything, RangeEnd: everything, StartRevision: from, Fragment: true}
	request := &etcdserverpb.WatchRequest{RequestUnion: &etcdserverpb.WatchRequest_CreateRequest{CreateRequest: create}}
	if err := stream.Send(request); err != nil {
		return err
	}
	var open Revision
	for {
		answer, err := stream.Recv()
		switch {
		case err != nil:
			return fmt.Errorf("watching etcd: %w", err)
		case answer.CompactRevision != 0:
			return ErrCompacted
		case answer.Canceled:
			return fmt.Errorf("etcd has ended the watch: %s", answer.CancelReason)
		}
		if err := open.collect(answer, each); err != nil {
			return err
		}
	}
}

// collect hands on each revision once it is whole. The last one of a fragment may go on in the next answer.
func (r *Revision) collect(answer *etcdserverpb.WatchResponse, each func(Revision) error) error {
	handOn := func() error {
		whole := *r
		*r = Revision{}
		if whole.Number == 0 {
			return nil
		}
		return each(whole)
	}
	for _, event := range answer.Events {
		if event.Kv.ModRevision != r.Number {
			if err := handOn(); err != nil {
				return err
			}
		}
		r.add(event)
	}
	if answer.Fragment {
		return nil
	}
	return handOn()
}
