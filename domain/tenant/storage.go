package tenant

import (
	"errors"
	"fmt"
	"maps"
	"time"
)

const (
	// objectOverhead is charged for each object, because a small one costs the garden far more than its bytes.
	objectOverhead = 1 << 10
	// A write that has been admitted counts for this long, unless it is seen in the store before.
	reservationLasts = 10 * time.Second
	// etcd and the API servers keep each revision for minutes, so rewriting an object takes room too. A Project may
	// write this many times its limit at once, and its limit again in each period.
	writeBurst  = 3
	writePeriod = time.Minute

	mebibyte = 1 << 20
)

// ErrTooFast marks the refusal of a write that will pass if it is repeated later.
var ErrTooFast = errors.New("the Project writes too much")

// Ledger knows how many bytes each namespace stores, and admits writes. The zero value is an empty one.
type Ledger struct{ accounts map[string]*account }

// Entry names an object. Resource may have any form that is the same for each call of one method.
type Entry struct{ Namespace, Resource, Name string }

type account struct {
	sizes  map[Entry]int64
	stored int64
	// reserved has the writes that are on their way to the store. Many at once would otherwise all find room.
	reserved map[Entry]reservation
	// written is the bytes that count against the rate of writes, as of lastWrite.
	written   float64
	lastWrite time.Time
}

type reservation struct {
	growth  int64
	expires time.Time
}

func (l *Ledger) accountOf(namespace string) *account {
	if l.accounts == nil {
		l.accounts = map[string]*account{}
	}
	if l.accounts[namespace] == nil {
		l.accounts[namespace] = &account{sizes: map[Entry]int64{}, reserved: map[Entry]reservation{}}
	}
	return l.accounts[namespace]
}

// Record notes an object's size in the store. Size 0 is for one that has been deleted.
func (l *Ledger) Record(e Entry, size int64) {
	a := l.accountOf(e.Namespace)
	a.stored += charge(size) - a.sizes[e]
	a.sizes[e] = charge(size)
	if size == 0 {
		delete(a.sizes, e)
	}
	maps.DeleteFunc(a.reserved, func(pending Entry, _ reservation) bool { return pending.Name == e.Name })
}

func charge(size int64) int64 {
	if size == 0 {
		return 0
	}
	return size + objectOverhead
}

// Write is a request to create or change an object.
type Write struct {
	Entry
	// Before is 0 for a new object.
	Before, After int64
	DryRun        bool
}

// Admit fails if a write would take its namespace beyond the limit. Small edits may exceed that by a MiB, so that the
// members of a full Project can still hibernate a Shoot, confirm a deletion or rotate credentials.
func (l *Ledger) Admit(w Write, limit int64, now time.Time) error {
	a := l.accountOf(w.Namespace)
	growth := charge(w.After) - charge(w.Before)
	used, room := a.used(w.Entry, now), limit
	if w.Before > 0 && growth < objectOverhead {
		room += mebibyte
	}
	if growth > 0 && used+growth > room {
		const format = "the Project stores %.1f of its %.1f MiB, and has no room for this; " +
			"delete something, or ask the garden's operator to raise --project-storage"
		return fmt.Errorf(format, float64(used)/mebibyte, float64(limit)/mebibyte)
	}
	rate := float64(max(limit, mebibyte))
	written := max(0, a.written-rate*max(0, now.Sub(a.lastWrite).Seconds())/writePeriod.Seconds())
	if written+float64(w.After) > writeBurst*rate {
		return fmt.Errorf("%w: it may write %.1f MiB a minute", ErrTooFast, rate/mebibyte)
	}
	if !w.DryRun {
		a.written, a.lastWrite = written+float64(w.After), now
		a.reserved[w.Entry] = reservation{growth: max(growth, 0), expires: now.Add(reservationLasts)}
	}
	return nil
}

// used leaves out an earlier try at the same write.
func (a *account) used(except Entry, now time.Time) int64 {
	maps.DeleteFunc(a.reserved, func(_ Entry, r reservation) bool { return !now.Before(r.expires) })
	used := a.stored - a.reserved[except].growth
	for _, r := range a.reserved {
		used += r.growth
	}
	return used
}
