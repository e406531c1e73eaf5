// Package backup holds the rules for the backups of Shoots and of the garden. It knows the names of what a store
// holds, and nothing of their content.
//
//   - backup.go: a store, and the series of objects that each cluster has in it.
//   - claim.go: which copy of a cluster may write to its series.
//   - recording.go: what counts as a change, and when a new snapshot is due.
//   - plan.go: which objects give a moment back ([Series.Plan]), and which moments there are.
//   - retention.go: which objects may be removed ([Retention.Expired]).
//   - request.go: what users ask for. origin.go says whose data a Shoot may get, and what it keeps of them.
//   - record.go: what the garden knows about a Shoot's backups. remains.go is about those whose Shoot has gone.
package backup

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// Store is a place for backups. The zero value is an absent one.
type Store struct {
	URL string
	// Key is the text of a key file.
	Key string
	// AccessKeyID and SecretAccessKey are for a bucket. Without them, those of the process are used.
	AccessKeyID, SecretAccessKey string
	Retention                    Retention
}

// Exists is false where backups are off.
func (s Store) Exists() bool { return s.URL != "" }

// Owner is the Shoot that a series is of. The zero value stands for the garden.
type Owner struct {
	Key object.Key
	UID object.UID
}

func (o Owner) String() string {
	if o == (Owner{}) {
		return "the garden"
	}
	return "Shoot " + o.Key.String()
}

// Kind says what an object in a store holds.
type Kind string

// The kinds of object. The values are a stored format.
const (
	// Snapshot has every key of the cluster at one revision.
	Snapshot Kind = "snapshot"
	// Changes has the writes between two revisions, each with its time.
	Changes Kind = "changes"
	// Description has the keys, the CAs and the Shoot, from its time until the next Description.
	Description Kind = "description"
	// Deletion marks the moment before a Shoot's deletion began to empty it.
	Deletion Kind = "deletion"
	// Claim says that a Copy writes to the series.
	Claim Kind = "claim"
)

// Object is an object in a store, as its name describes it.
type Object struct {
	Kind Kind
	// Copy has a Holder only in a Claim.
	Copy
	// History is the same for snapshots and changes that follow each other without a break.
	History int64
	// From and To are revisions of etcd. Changes has those after From, up to To. In a Snapshot the two are equal.
	From, To int64
	// At is the moment up to which the object is complete.
	At time.Time
	// Size is that of its keys and values, before compression.
	Size int64
}

// compareAge orders by epoch first, because the copies of a cluster may have run on machines whose clocks differ.
func compareAge(a, b Object) int {
	return cmp.Or(cmp.Compare(a.Epoch, b.Epoch), a.At.Compare(b.At), cmp.Compare(a.To, b.To))
}

func (o Object) sharesHistoryWith(other Object) bool {
	return o.Epoch == other.Epoch && o.History == other.History
}

// Series is the objects of one owner, in any order.
type Series []Object

// where returns the objects that match, oldest first.
func (s Series) where(matches func(Object) bool) Series {
	found := slices.DeleteFunc(slices.Clone(s), func(o Object) bool { return !matches(o) })
	slices.SortFunc(found, compareAge)
	return found
}

func (s Series) ofKind(kind Kind) Series {
	return s.where(func(o Object) bool { return o.Kind == kind })
}

// upTo returns the objects that are not later than the moment. The zero time means no limit.
func (s Series) upTo(moment time.Time) Series {
	return s.where(func(o Object) bool { return moment.IsZero() || !o.At.After(moment) })
}

// last returns an object without a Kind if there is none.
func (s Series) last() Object {
	if len(s) == 0 {
		return Object{}
	}
	return s[len(s)-1]
}

// Of returns the objects that one copy has written.
func (s Series) Of(c Copy) Series {
	return s.where(func(o Object) bool { return o.Epoch == c.Epoch })
}

// HasSnapshot is false for a series from which nothing can be restored.
func (s Series) HasSnapshot() bool {
	return slices.ContainsFunc(s, func(o Object) bool { return o.Kind == Snapshot })
}

// LastDescription returns the newest, which has the owner's latest CAs. It has no Kind if there is none.
func (s Series) LastDescription() Object { return s.ofKind(Description).last() }

// end returns the last moment that the series has data of.
func (s Series) end() time.Time {
	return s.where(func(o Object) bool { return o.Kind == Snapshot || o.Kind == Changes }).last().At
}

// LastRevision returns the highest revision that the series has.
func (s Series) LastRevision() (revision int64) {
	for _, o := range s {
		revision = max(revision, o.To)
	}
	return revision
}

// Deleted returns when the Shoot's deletion began, or the zero time. A Shoot that a restored garden has brought back
// has a later epoch than its Deletion, which then no longer counts.
func (s Series) Deleted() time.Time {
	deletion := s.ofKind(Deletion).last()
	if deletion.Epoch < s.LastCopy().Epoch {
		return time.Time{}
	}
	return deletion.At
}

// DeletionBy returns the Deletion that a copy is to store, unless the series is empty or has one. Its time is after
// every write, whatever the clock says.
func (s Series) DeletionBy(own Copy, now time.Time) (deletion Object, needed bool) {
	for _, o := range s {
		if o.At.After(now) {
			now = o.At
		}
	}
	return Object{Kind: Deletion, Copy: Copy{Epoch: own.Epoch}, At: now}, len(s) > 0 && s.Deleted().IsZero()
}

// UnusableError says why a backup cannot be restored as asked. Trying again does not help.
type UnusableError struct{ Reason string }

func (e *UnusableError) Error() string { return e.Reason }

// Unusable returns an UnusableError.
func Unusable(format string, args ...any) error {
	return &UnusableError{Reason: fmt.Sprintf(format, args...)}
}

// These say that there is no backup at all.
var (
	ErrNoStore    = Unusable("the Seed has no store for backups")
	ErrNoSnapshot = Unusable("the store has no snapshot of it")
)

// FormatTime writes a moment in full, so that it can be asked for again.
func FormatTime(moment time.Time) string { return moment.UTC().Format(time.RFC3339Nano) }
