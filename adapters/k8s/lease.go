package k8s

import (
	"net/http"
	"time"

	"k8s.io/client-go/rest"

	"github.com/espalier-project/espalier/adapters/k8s/internal/election"
	"github.com/espalier-project/espalier/domain/object"
)

// ErrLeaseLost ends a process that is no longer the leader.
var ErrLeaseLost = election.ErrLeaseLost

// Election is how replicas agree on the one that works.
type Election struct {
	Lease object.Key
	// Others take over after LeaseDuration. The leader renews every RetryPeriod, and gives up after RenewDeadline.
	LeaseDuration, RenewDeadline, RetryPeriod time.Duration
}

// Lease is one process's part in an election. It can be won once.
type Lease struct{ candidate *election.Candidate }

// NewLease returns a candidate for a Lease in the given cluster. No other may have its identity.
func NewLease(cluster *rest.Config, e Election, identity string) (*Lease, error) {
	candidate, err := election.NewCandidate(cluster, election.Settings(e), identity)
	if err != nil {
		return nil, err
	}
	return &Lease{candidate}, nil
}

// Fence makes a client refuse every write while the Lease is not held. So a
// leader that was paused cannot write in the moment before it notices.
func (l *Lease) Fence(next http.RoundTripper) http.RoundTripper { return l.candidate.Fence(next) }
