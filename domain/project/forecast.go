package project

import (
	"math"
	"time"
)

// Fate is when a Project goes stale and when it is deleted, if nobody uses it. A zero time means never.
type Fate struct {
	// Stale may have passed already.
	Stale, Deleted time.Time
}

// Forecast plays CheckStale forward, from one of its deadlines to the next.
func Forecast(u Usage, policy StalePolicy, now time.Time) Fate {
	const never = time.Duration(math.MaxInt64)
	policy.SyncPeriod = never
	for {
		d := CheckStale(u, policy, now)
		switch {
		case d.Verdict.Reason == Expired:
			return Fate{Stale: u.Project.Staleness.Since, Deleted: now}
		case len(d.Changes) > 0:
			u.Project.Staleness = d.Changes[0].(SetStaleness).Staleness
			u.Announced = now
		case d.Again == 0 || d.Again == never:
			return Fate{}
		default:
			now = now.Add(d.Again)
		}
	}
}
