package project

import (
	"math"
	"time"
)

// Fate is what becomes of a Project if nobody touches it. A zero time means never.
type Fate struct {
	// Stale may have passed already.
	Stale, Deleted time.Time
}

// Forecast plays CheckStale forward, from one of its deadlines to the next.
func Forecast(u Usage, policy StalePolicy, now time.Time) Fate {
	const never = time.Duration(math.MaxInt64)
	for policy.SyncPeriod = never; ; {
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
