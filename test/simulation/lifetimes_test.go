package simulation

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	expiry "github.com/espalier-project/espalier/domain/quota"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

const day = 24 * time.Hour

// lifetimeMemory is what the checks of Shoots' lifetimes know of the past.
type lifetimeMemory struct {
	// days has each Quota's lifetime, and changed is the last step at which one was set.
	days    map[object.UID]int
	changed int
	// promised has, for each Shoot, the date of deletion that its status shows.
	promised map[object.UID]time.Time
}

func newLifetimeMemory() lifetimeMemory {
	return lifetimeMemory{days: map[object.UID]int{}, promised: map[object.UID]time.Time{}}
}

func (w *world) addLifetimeControllers() {
	lifetimes := &service.Lifetimes{Lifetimes: gatedLifetimes{w.Lifetimes(), w}, Events: w, Clock: w}
	for _, ref := range shootRefs {
		addFor(w, ref.Key.Namespace, "lifetime", ref.Key, lifetimes.Reconcile)
	}
}

// editLifetime changes the Quota's lifetime, or a Shoot's annotation, or lets the time of a Shoot run out.
func (w *world) editLifetime(d dice) string {
	s := w.Shoot(pick(d, shootRefs...).Key)
	if limited := w.shootsThat(w.isUnderQuota); len(limited) > 0 {
		s = pick(d, limited...)
	}
	date, isPromised := w.lifetimes.promised[s.UID]
	switch {
	case isPromised && date.After(w.Now()) && !d.oneIn(3):
		w.Advance(date.Sub(w.Now()))
		return fmt.Sprintf("the clock jumps to the date of Shoot %s", s.Key) + w.relentUnseen(d)
	case s.Exists() && d.oneIn(3):
		at := w.Now().Add(pick(d, -40*day, -time.Hour, time.Hour, 20*day)).Format(time.RFC3339)
		text := pick(d, at, at, "soon", "")
		w.SetExpiration(s.Key, text)
		return fmt.Sprintf("Shoot %s is annotated to expire on %q", s.Key, text)
	case !w.isOpen(quota):
		return ""
	}
	return w.setLifetime(pick(d, 0, 1, 7, 7, 30))
}

// relentUnseen now and then removes the lifetime behind the caches' back, just as a Shoot is about to be deleted.
func (w *world) relentUnseen(d dice) string {
	if w.lagSince != 0 || !w.isOpen(quota) || !d.oneIn(3) {
		return ""
	}
	w.catchUp, w.lagSince = w.Lag(), w.clock
	return ", the caches begin to lag, and " + w.setLifetime(0)
}

func (w *world) setLifetime(days int) string {
	w.SetLifetime(quota.Key, days)
	w.lifetimes.days[w.Meta(quota).UID], w.lifetimes.changed = days, w.clock
	return fmt.Sprintf("%s gets a lifetime of %d days", quota, days)
}

func (w *world) isUnderQuota(s fake.Shoot) bool {
	return slices.Contains(w.Binding(s.Binding).Quotas, quota.Key)
}

// lifetimeOf is zero for a Shoot that may live for ever.
func (w *world) lifetimeOf(s fake.Shoot) time.Duration {
	if !w.isUnderQuota(s) {
		return 0
	}
	return time.Duration(w.lifetimes.days[w.Meta(quota).UID]) * day
}

var dateInText = regexp.MustCompile(`\d{4}-\S+Z`)

// judgeAnnouncement counts from the start of the pass: the clock may jump before its write arrives.
func (w *world) judgeAnnouncement(s fake.Shoot, message string) {
	before, wasPromised := w.lifetimes.promised[s.UID]
	date, err := time.Parse(time.RFC3339, dateInText.FindString(message))
	if err != nil {
		delete(w.lifetimes.promised, s.UID)
		return
	}
	w.lifetimes.promised[s.UID] = date
	notice := date.Sub(w.running.started) + time.Minute
	editedSince := w.lifetimes.changed >= w.running.began
	w.require(wasPromised || editedSince || notice >= w.lifetimeOf(s),
		"11: Shoot %s is told of its deletion with less than the full notice", s.Key)
	w.require(!date.Before(before), "11: the date of Shoot %s is brought forward", s.Key)
}

// judgeExpiry excuses only a Quota that has been edited or has vanished since the pass looked.
func (w *world) judgeExpiry(s fake.Shoot) {
	date, isPromised := w.lifetimes.promised[s.UID]
	w.require(isPromised && !w.Now().Before(date), "11: Shoot %s is deleted before an announced date", s.Key)
	editedSince := w.lifetimes.changed >= w.running.began
	_, hasHadLifetime := w.lifetimes.days[w.Meta(quota).UID]
	vanishedSince := !hasHadLifetime && w.running.began < w.clock
	w.require(w.lifetimeOf(s) > 0 || editedSince || vanishedSince,
		"11: Shoot %s is deleted, though no Quota limits its lifetime", s.Key)
	w.confirmed[s.UID], w.active[s.Key.Namespace] = true, true
}

// checkLifetimes checks, once the world has settled, that exactly the Shoots with a lifetime have a date to come.
func (w *world) checkLifetimes() {
	for _, s := range w.shootsThat(func(s fake.Shoot) bool { return !s.Terminating }) {
		date, isPromised := w.lifetimes.promised[s.UID]
		limited := w.lifetimeOf(s) > 0
		w.require(isPromised == limited, "settling: the date of Shoot %s does not follow its Quota", s.Key)
		w.require(!isPromised || date.After(w.Now()), "settling: Shoot %s has outlived its date", s.Key)
	}
}

type gatedLifetimes struct {
	ports.Lifetimes
	w *world
}

func (g gatedLifetimes) Apply(ctx context.Context, change expiry.Change) error {
	return g.w.write(nameOf(change), object.Shoot, func() error {
		var judge func()
		switch c := change.(type) {
		case expiry.Announce:
			s := g.w.Shoot(c.Shoot.Key)
			judge = func() { g.w.judgeAnnouncement(s, c.Constraint.Message) }
		case expiry.Delete:
			s := g.w.Shoot(c.Shoot.Key)
			judge = func() { g.w.judgeExpiry(s) }
		}
		err := g.Lifetimes.Apply(ctx, change)
		if err == nil && judge != nil {
			judge()
		}
		return err
	})
}
