package election

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
)

// leaseLock wraps client-go's lock, and knows sooner than client-go's elector that the Lease is lost.
type leaseLock struct {
	resourcelock.LeaseLock
	api kubernetes.Interface
	// validity is how long a renewal counts, from when it was sent.
	validity time.Duration
	renewed  atomic.Pointer[time.Time]
	// lost ends, with the cause, when lose is called.
	lost context.Context
	lose context.CancelCauseFunc
}

func newLeaseLock(api kubernetes.Interface, s Settings, identity string) *leaseLock {
	l := &leaseLock{api: api, validity: s.RenewDeadline}
	l.LeaseLock = resourcelock.LeaseLock{
		LeaseMeta:  convert.ObjectMeta(s.Lease),
		Client:     api.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
	}
	l.lost, l.lose = context.WithCancelCause(context.Background())
	return l
}

func (l *leaseLock) remaining() time.Duration {
	renewed := l.renewed.Load()
	if renewed == nil || l.lost.Err() != nil {
		return 0
	}
	return l.validity - time.Since(*renewed)
}

// awaitExpiry gives the Lease up as soon as the last renewal no longer counts.
func (l *leaseLock) awaitExpiry(ctx context.Context) {
	for l.remaining() > 0 {
		select {
		case <-ctx.Done():
			return
		case <-time.After(l.remaining()):
		}
	}
	l.lose(fmt.Errorf("%w %s: it could not renew it within %v", ErrLeaseLost, l.Describe(), l.validity))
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

// Create also creates the Lease's namespace. On a new Seed that would be the leader's job, and there is no leader yet.
func (l *leaseLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	err := l.write(ctx, record, l.LeaseLock.Create)
	if !apierrors.IsNotFound(err) {
		return err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: l.LeaseMeta.Namespace}}
	_, err = l.api.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	if client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return l.write(ctx, record, l.LeaseLock.Create)
}

// write notes when a successful renewal was sent.
func (l *leaseLock) write(
	ctx context.Context,
	record resourcelock.LeaderElectionRecord,
	send func(context.Context, resourcelock.LeaderElectionRecord) error,
) error {
	sent := time.Now()
	err := send(ctx, record)
	if err == nil && record.HolderIdentity == l.Identity() {
		l.renewed.Store(&sent)
	}
	return err
}
