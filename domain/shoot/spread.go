package shoot

import (
	"hash/fnv"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// What is overdue when a process starts is spread over these times.
const (
	retrySpread = 30 * time.Second
	syncSpread  = 10 * time.Minute
)

// slot is the Shoot's own place in a span of time, so that work on many does not come at once.
func (s Shoot) slot(span time.Duration) time.Duration {
	const slots = 10_000
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(s.UID)) // A hash takes every write.
	return span / slots * time.Duration(hash.Sum32()%slots)
}

// spread moves a time that had passed before the process started to the Shoot's slot after that.
func (p Policy) spread(s Shoot, due time.Time, span time.Duration) time.Time {
	if due.Before(p.Started) {
		return p.Started.Add(s.slot(span))
	}
	return due
}

// NextCheck returns the time until the Shoot's next health check. Each Shoot has its own offset in the period.
func (s Shoot) NextCheck(period time.Duration, now time.Time) time.Duration {
	return now.Add(-s.slot(period)).Truncate(period).Add(period + s.slot(period)).Sub(now)
}

// AtRest reports whether the last operation has succeeded and care has found nothing wrong since.
func (s Shoot) AtRest() bool {
	return s.Status.Operation.State == Succeeded && s.Label == LabelHealthy && !s.Health.needsChecking()
}

func (h Health) needsChecking() bool {
	notTrue := func(c object.Condition) bool { return c.Status != object.True }
	return len(h.Conditions) == 0 || slices.ContainsFunc(h.Conditions, notTrue)
}
