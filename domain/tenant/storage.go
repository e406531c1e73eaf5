package tenant

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/internal/copyname"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/shoot"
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

	// On the Seed, only large objects and the copies of spec.resources are refused, so Shoots keep their own Secrets.
	ownSecretSize = 32 << 10

	mebibyte = 1 << 20
)

// ErrTooFast marks the refusal of a write that will pass if it is repeated later.
var ErrTooFast = errors.New("the Project writes too much")

// Ledger knows how many bytes each Project stores, and admits writes. The zero value is an empty one.
type Ledger struct{ accounts map[string]*account }

// Entry names an object. Resource only tells objects of one name apart, so Record and Admit may spell it differently.
type Entry struct{ Namespace, Resource, Name string }

// seedPrefix begins a Shoot's namespace on the Seed, which in the garden of `up` is in the same store.
const seedPrefix = "shoot--"

// IsCounted is true in a Project's namespace and those of its Shoots, but not for Events, which only controllers write.
func (e Entry) IsCounted() bool {
	return (strings.HasPrefix(e.Namespace, project.GardenNamespace) || e.IsOnSeed()) && path.Base(e.Resource) != "events"
}

// IsOnSeed is true for an object in the namespace of a Shoot.
func (e Entry) IsOnSeed() bool { return strings.HasPrefix(e.Namespace, seedPrefix) }

// accountName gives all of a Project's Shoots one account, because each gets a copy of the Secrets that it names. A
// Project object has no namespace, and an account of its own.
func (e Entry) accountName() string {
	switch {
	case e.IsOnSeed():
		return seedPrefix + shoot.TechnicalID(e.Namespace).Project()
	case e.Namespace == "":
		return "/" + e.Name
	}
	return e.Namespace
}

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

func (l *Ledger) accountOf(e Entry) *account {
	name := e.accountName()
	if l.accounts == nil {
		l.accounts = map[string]*account{}
	}
	if l.accounts[name] == nil {
		l.accounts[name] = &account{sizes: map[Entry]int64{}, reserved: map[Entry]reservation{}}
	}
	return l.accounts[name]
}

// Record notes an object's size in the store. Size 0 is for one that has been deleted.
func (l *Ledger) Record(e Entry, size int64) {
	a := l.accountOf(e)
	a.stored += charge(size) - a.sizes[e]
	a.sizes[e] = charge(size)
	if size == 0 {
		delete(a.sizes, e)
	}
	maps.DeleteFunc(a.reserved, func(pending Entry, _ reservation) bool {
		return pending.Namespace == e.Namespace && pending.Name == e.Name
	})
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

// Admit fails if a write would take its account beyond the limit. Small edits may exceed that by a MiB, so that the
// members of a full Project can still hibernate a Shoot, confirm a deletion or rotate credentials.
func (l *Ledger) Admit(w Write, limit int64, now time.Time) error {
	isCopy := strings.HasPrefix(strings.TrimPrefix(w.Name, copyname.IdentityPrefix), copyname.ReferencePrefix)
	if w.IsOnSeed() && w.After <= ownSecretSize && !isCopy {
		return nil
	}
	a := l.accountOf(w.Entry)
	growth := charge(w.After) - charge(w.Before)
	used, room := a.used(w.Entry, now), limit
	if w.Before > 0 && growth < objectOverhead {
		room += mebibyte
	}
	if growth > 0 && used+growth > room {
		const format = "the Project stores %.1f of its %.1f %s%s, and has no room for this; " +
			"delete something, or ask the garden's operator to raise --project-storage"
		where := ""
		if w.IsOnSeed() {
			where = " on the Seed"
		}
		unit, size := "MiB", float64(mebibyte)
		if limit < mebibyte {
			unit, size = "KiB", 1<<10
		}
		return fmt.Errorf(format, float64(used)/size, float64(limit)/size, unit, where)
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
