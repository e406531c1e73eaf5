// Package election lets one of several replicas work at a time, and keeps one that has lost its Lease from writing.
package election

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/object"
)

// ErrLeaseLost ends a process that is no longer the leader.
var ErrLeaseLost = errors.New("this process has lost its Lease")

// Settings are explained at k8s.Election.
type Settings struct {
	Lease                                     object.Key
	LeaseDuration, RenewDeadline, RetryPeriod time.Duration
}

// Candidate is one process's part in an election. It can win once.
type Candidate struct {
	lock    *leaseLock
	elector *leaderelection.LeaderElector
	won     chan struct{}
}

// NewCandidate returns a candidate for a Lease in the given cluster. No other may have its identity.
func NewCandidate(config *rest.Config, s Settings, identity string) (*Candidate, error) {
	config = rest.CopyConfig(config)
	config.Timeout = s.RenewDeadline / 2 // One request that hangs must not cost the Lease.
	api, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	c := &Candidate{lock: newLeaseLock(api, s, identity), won: make(chan struct{})}
	c.elector, err = leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:            c.lock,
		LeaseDuration:   s.LeaseDuration,
		RenewDeadline:   s.RenewDeadline,
		RetryPeriod:     s.RetryPeriod,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(c.won) },
			OnStoppedLeading: func() {},
		},
	})
	return c, err
}

// Lead waits for the Lease, and runs work. It releases the Lease only once work has returned.
func (c *Candidate) Lead(ctx context.Context, work func(context.Context) error) error {
	var running sync.WaitGroup
	campaign, resign := context.WithCancel(context.WithoutCancel(ctx))
	defer resign()
	running.Go(func() { c.elector.Run(campaign) })
	var err error
	select {
	case <-ctx.Done():
	case <-c.won:
		term, end := c.UntilLost(ctx)
		defer end()
		running.Go(func() { c.lock.awaitExpiry(term) })
		err = work(term)
		end()
	}
	if lost := context.Cause(c.lock.lost); lost != nil {
		return lost
	}
	resign()
	running.Wait()
	return err
}

// UntilLost returns a child of ctx that also ends when the Lease is lost.
func (c *Candidate) UntilLost(ctx context.Context) (context.Context, context.CancelFunc) {
	return kube.WithLifetime(ctx, c.lock.lost)
}

// HasWon is true from the moment that the candidate has got the Lease.
func (c *Candidate) HasWon() bool {
	select {
	case <-c.won:
		return true
	default:
		return false
	}
}

// LeaseName returns the Lease's namespace and name.
func (c *Candidate) LeaseName() string { return c.lock.Describe() }

// Fence makes a client refuse every write while the Lease is not held.
func (c *Candidate) Fence(next http.RoundTripper) http.RoundTripper {
	return kube.Fence(next, func() error {
		if c.lock.remaining() > 0 {
			return nil
		}
		return ErrLeaseLost
	})
}
