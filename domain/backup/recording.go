package backup

import (
	"errors"
	"strings"
	"time"
)

const (
	// UploadInterval leaves half of AtRisk for the upload itself.
	UploadInterval = AtRisk / 2
	// AtRisk is how far a backup may be behind before it counts as failing.
	AtRisk = 10 * time.Second

	// A restore reads the changes since the snapshot one by one, so their number and their size are bounded.
	maxChanges     = 1000
	minChangesSize = 64 << 20

	day = 24 * time.Hour
)

// compactionMark is the key in which API servers agree on what to compact.
const compactionMark = "compact_rev_key"

// IsKept is false for a key of etcd that means nothing in a restored cluster.
func IsKept(key string) bool { return key != compactionMark }

// IsChange reports whether a write is backed up. isUpdate is false if it creates or deletes the key.
// Every cluster renews Leases all the time, and their holders renew them again after a restore.
func IsChange(key string, isUpdate bool) bool {
	isRenewal := isUpdate && strings.HasPrefix(key, "/registry/leases/")
	return IsKept(key) && !isRenewal
}

// NeedsSnapshot reports whether a history, of which this is the plan for the latest moment, should get a new snapshot.
// Each day with changes gets one, because the dailies that retention keeps are snapshots.
func (p Plan) NeedsSnapshot(now time.Time) bool {
	changed := p.Size() - p.Snapshot.Size
	return len(p.Changes) >= maxChanges ||
		changed > max(p.Snapshot.Size, minChangesSize) ||
		changed > 0 && now.Sub(p.Snapshot.At) >= day
}

// Recording is how the continuous backup of one cluster stands. The zero value is for one that has not begun.
type Recording struct {
	// Started is true once the store has a snapshot of the running copy.
	Started bool
	// Complete is the last moment at which the store had all writes, or else when the first try began.
	Complete time.Time
	// Failure is why the last try has failed, if it has.
	Failure error
	// SnapshotFailure is why a snapshot that is due cannot be taken. The changes are stored all the same.
	SnapshotFailure error
}

// These are Failures of a recording whose store may work.
var (
	ErrBehind       = errors.New("etcd's writes come faster than they are backed up, or etcd does not answer")
	ErrEtcdNotReady = errors.New("etcd is not ready")
)

// isRefused is true for a failure that does not end by itself: the store is another's, or has another key.
func (r Recording) isRefused() bool {
	_, unusable := errors.AsType[*UnusableError](r.Failure)
	return unusable || errors.Is(r.Failure, ErrSuperseded)
}

// IsFailing allows for a short failure, and for an etcd that is still starting, which takes no writes.
func (r Recording) IsFailing(now time.Time) bool {
	hasFailed := r.Failure != nil && !errors.Is(r.Failure, ErrEtcdNotReady)
	return r.isRefused() || hasFailed && now.Sub(r.Complete) > AtRisk
}
