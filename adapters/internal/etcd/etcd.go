// Package etcd maintains a running etcd, wherever it is hosted, and changes its members (membership.go). It needs
// only one member's URL and a client certificate.
package etcd

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
)

// MaintenanceTimeout is how long a host lets one call of Maintain take.
const MaintenanceTimeout = 5 * time.Minute

const (
	connectTimeout    = 30 * time.Second
	membershipTimeout = 10 * time.Second
	checkTimeout      = 3 * time.Second

	// Without pings, a watch over a dead connection looks like one of an idle etcd. gRPC allows no shorter interval.
	keepAliveInterval, keepAliveTimeout = 10 * time.Second, 20 * time.Second

	// With a window of its own choice, gRPC answers almost each event of a watch with a ping, which slows etcd's writers.
	windowSize = 4 << 20

	defaultPeerURL = "http://localhost:2380"

	// minGain is the least that a defragmentation must free, because it blocks all requests while it runs.
	minGain = 64 << 20
	// minGainWhenFull applies to an etcd at its quota. Until its users delete something, there is nothing to free.
	minGainWhenFull = 1 << 20
)

// ErrFull is for an etcd whose current data fills its quota.
var ErrFull = errors.New("its data fills its quota, so it refuses writes until some objects are deleted")

// Member is one etcd server.
type Member struct {
	URL string
	TLS *tls.Config
	// Host, if set, is dialled in place of the URL's, which remains the name that the certificate must have.
	Host string
}

func (m Member) connect(ctx context.Context) (*clientv3.Client, error) {
	config := clientv3.Config{
		Context: ctx, Endpoints: []string{m.URL}, TLS: m.TLS, Logger: zap.NewNop(),
		DialKeepAliveTime: keepAliveInterval, DialKeepAliveTimeout: keepAliveTimeout,
		DialOptions: []grpc.DialOption{
			grpc.WithStaticStreamWindowSize(windowSize), grpc.WithStaticConnWindowSize(windowSize),
		},
	}
	if m.Host != "" {
		dial := func(ctx context.Context, address string) (net.Conn, error) {
			_, port, _ := net.SplitHostPort(address) // Without a port, the dialling fails.
			return (&net.Dialer{}).DialContext(ctx, "tcp", net.JoinHostPort(m.Host, port))
		}
		config.DialOptions = append(config.DialOptions, grpc.WithContextDialer(dial))
	}
	return clientv3.New(config)
}

// WithClient calls use with a client of the member, which dials when it is first needed.
func (m Member) WithClient(ctx context.Context, use func(*clientv3.Client) error) error {
	client, err := m.connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close() //nolint:errcheck // It only repeats the context's error.
	return use(client)
}

// Maintain defragments the member when that frees enough, and makes it writable again after it has reached its
// quota. It returns the number of bytes that it has freed.
func (m Member) Maintain(ctx context.Context) (freed int64, err error) {
	err = m.WithClient(ctx, func(client *clientv3.Client) (err error) {
		freed, err = m.maintain(ctx, client)
		return err
	})
	return freed, err
}

func (m Member) maintain(ctx context.Context, client *clientv3.Client) (freed int64, err error) {
	// By default, Status and Defragment each dial again. A port-forward breaks whole if one connection through it does.
	maintenance := etcdserverpb.NewMaintenanceClient(client.ActiveConnection())
	client.Maintenance = clientv3.NewMaintenanceFromMaintenanceClient(maintenance, client)
	// The client waits for an etcd that cannot be reached, so the first request has a short limit of its own.
	firstAnswer, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	alarms, err := client.AlarmList(firstAnswer)
	if err != nil {
		return 0, err
	}
	full := slices.ContainsFunc(alarms.Alarms, isNoSpace)
	if full {
		// The API server cannot compact a full etcd, because it records each compaction with a write.
		_, err := client.Compact(ctx, alarms.Header.Revision, clientv3.WithCompactPhysical())
		if err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
			return 0, err
		}
	}
	status, freed, err := m.defragment(ctx, client, full)
	if err != nil || !full {
		return freed, err
	}
	if status.DbSize >= status.DbSizeQuota {
		return freed, ErrFull
	}
	return freed, disarm(ctx, client, alarms.Alarms, status.Header.MemberId)
}

// disarm ends a member's own lack of space, and that of members which have left. Any other may still be full.
func disarm(ctx context.Context, client *clientv3.Client, alarms []*etcdserverpb.AlarmMember, own uint64) error {
	list, err := client.MemberList(ctx)
	if err != nil {
		return err
	}
	for _, alarm := range alarms {
		isAnothers := func(m *etcdserverpb.Member) bool { return m.ID == alarm.MemberID && m.ID != own }
		if !isNoSpace(alarm) || slices.ContainsFunc(list.Members, isAnothers) {
			continue
		}
		if _, err := client.AlarmDisarm(ctx, (*clientv3.AlarmMember)(alarm)); err != nil {
			return err
		}
	}
	return nil
}

func isNoSpace(alarm *etcdserverpb.AlarmMember) bool {
	return alarm.Alarm == etcdserverpb.AlarmType_NOSPACE
}

// defragment returns the member's status afterwards, and the number of bytes that it has freed.
func (m Member) defragment(
	ctx context.Context,
	client *clientv3.Client,
	full bool,
) (*clientv3.StatusResponse, int64, error) {
	before, err := client.Status(ctx, m.URL)
	if err != nil {
		return nil, 0, err
	}
	if !worthDefragmenting(before.DbSize, before.DbSizeInUse, full) {
		return before, 0, nil
	}
	if _, err := client.Defragment(ctx, m.URL); err != nil {
		return nil, 0, err
	}
	after, err := client.Status(ctx, m.URL)
	if err != nil {
		return nil, 0, err
	}
	return after, before.DbSize - after.DbSize, nil
}

// worthDefragmenting asks for a gain of half the file and at least minGain, unless etcd is full.
func worthDefragmenting(size, inUse int64, full bool) bool {
	gain := size - inUse
	if full {
		return gain >= minGainWhenFull
	}
	return gain >= max(minGain, inUse)
}

// FoundNoData reports whether the message is that of an etcd which was told that it has data, and found none.
func FoundNoData(exitMessage string) bool {
	return strings.Contains(exitMessage, "cannot fetch cluster info from peer urls")
}
