package k8s

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/object"
)

// ErrLeaseLost ends a process that is the leader no longer.
var ErrLeaseLost = errors.New("this process has lost its Lease")

// Election is how replicas agree on the one that works.
type Election struct {
	Lease object.Key
	// Others take over after LeaseDuration. The leader renews every RetryPeriod, and gives up after RenewDeadline.
	LeaseDuration, RenewDeadline, RetryPeriod time.Duration
}

// Lease is one process's part in an election. It can be won once.
type Lease struct {
	lock    *leaseLock
	elector *leaderelection.LeaderElector
	won     chan struct{}
}

// NewLease returns a candidate for a Lease in the given cluster. No other may have its identity.
func NewLease(cluster *rest.Config, e Election, identity string) (*Lease, error) {
	cluster = rest.CopyConfig(cluster)
	cluster.Timeout = e.RenewDeadline / 2 // One request that hangs must not cost the Lease.
	api, err := kubernetes.NewForConfig(cluster)
	if err != nil {
		return nil, err
	}
	l := &Lease{won: make(chan struct{}), lock: &leaseLock{api: api, term: e.RenewDeadline, LeaseLock: resourcelock.LeaseLock{
		LeaseMeta: named(e.Lease), Client: api.CoordinationV1(), LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
	}}}
	l.lock.lost, l.lock.lose = context.WithCancelCause(context.Background())
	l.elector, err = leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: l.lock, LeaseDuration: e.LeaseDuration, RenewDeadline: e.RenewDeadline, RetryPeriod: e.RetryPeriod, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) { close(l.won) }, OnStoppedLeading: func() {}},
	})
	return l, err
}

// hold waits for the Lease, and runs lead. It hands the Lease on only once lead has returned.
func (l *Lease) hold(ctx context.Context, lead func(context.Context) error) error {
	var running sync.WaitGroup
	campaign, resign := context.WithCancel(context.WithoutCancel(ctx))
	defer resign()
	running.Go(func() { l.elector.Run(campaign) })
	var err error
	select {
	case <-ctx.Done():
	case <-l.won:
		term, end := within(ctx, l.lock.lost)
		defer end()
		running.Go(func() { l.lock.watch(term) })
		err = lead(term)
		end()
	}
	if lost := context.Cause(l.lock.lost); lost != nil {
		return lost
	}
	resign()
	running.Wait()
	return err
}

func (l *Lease) isWon() bool {
	select {
	case <-l.won:
		return true
	default:
		return false
	}
}

// Fence makes a client refuse every write while the Lease is not held. So a
// leader that was paused cannot write in the moment before it notices.
func (l *Lease) Fence(next http.RoundTripper) http.RoundTripper {
	return fence{next, func() error {
		if l.lock.remaining() > 0 {
			return nil
		}
		return ErrLeaseLost
	}}
}

// leaseLock knows sooner than client-go's elector that the Lease is lost.
type leaseLock struct {
	resourcelock.LeaseLock
	api kubernetes.Interface
	// term is how long a renewal counts, from when it was sent.
	term    time.Duration
	renewed atomic.Pointer[time.Time]
	lost    context.Context
	lose    context.CancelCauseFunc
}

func (l *leaseLock) remaining() time.Duration {
	if renewed := l.renewed.Load(); renewed != nil && l.lost.Err() == nil {
		return l.term - time.Since(*renewed)
	}
	return 0
}

func (l *leaseLock) watch(ctx context.Context) {
	for l.remaining() > 0 {
		select {
		case <-ctx.Done():
			return
		case <-time.After(l.remaining()):
		}
	}
	l.lose(fmt.Errorf("%w %s: it could not renew it within %v", ErrLeaseLost, l.Describe(), l.term))
}

func (l *leaseLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.LeaseLock.Get(ctx)
	if err == nil && l.renewed.Load() != nil && record.HolderIdentity != l.Identity() {
		l.lose(fmt.Errorf("%w %s to %q", ErrLeaseLost, l.Describe(), record.HolderIdentity))
	}
	return record, raw, err
}

func (l *leaseLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.LeaseLock.Update)
}

// Create makes the namespace too: on a new Seed, only the leader would.
func (l *leaseLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	err := l.write(ctx, record, l.LeaseLock.Create)
	if !apierrors.IsNotFound(err) {
		return err
	}
	_, err = l.api.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: l.LeaseMeta.Namespace}}, metav1.CreateOptions{})
	if client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return l.write(ctx, record, l.LeaseLock.Create)
}

func (l *leaseLock) write(ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	sent := time.Now()
	err := send(ctx, record)
	if err == nil && record.HolderIdentity == l.Identity() {
		l.renewed.Store(&sent)
	}
	return err
}
