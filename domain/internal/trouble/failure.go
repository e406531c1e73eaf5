// Package trouble holds the rules for passes that keep failing: when that is
// reported on their object, in what words, and when the report is removed.
//
//   - failure.go: when a run of failed passes counts as lasting ([Failure]).
//   - decide.go: writing, renewing and removing the report ([Decide]).
package trouble

import (
	"fmt"
	"time"
)

// These keep a report within 30 seconds of the first failure, with time for one retry and for the write.
const (
	// An error counts as lasting if it comes again this long after the first.
	errorPatience = 10 * time.Second
	// Patience is how long a single pass may take, and how long passes may do nothing but lose races.
	Patience = 20 * time.Second
	// A busy object loses some races. It takes this many in a row to call it stuck.
	lostRaces = 5

	firstRetry = 5 * time.Second
)

// Failure is a run of failed passes with no success among them. The zero value is an absent one.
type Failure struct {
	// Since is when the first of them began.
	Since time.Time
	// Message has the cause of the latest.
	Message string
	// Lasting is true once the object's owner should hear of it.
	Lasting bool

	tries int
}

// Pass is a controller's pass that has failed.
type Pass struct {
	Controller   string
	Began, Ended time.Time
	Err          error
	LostRace     bool
}

// Add returns the run with one more pass.
func (f Failure) Add(p Pass) Failure {
	if f.tries == 0 {
		f.Since = p.Began
	}
	f.tries++
	f.Message = fmt.Sprintf("Controller %s keeps failing: %v", p.Controller, p.Err)
	f.Lasting = f.Lasting || f.lastsWith(p)
	return f
}

func (f Failure) lastsWith(latest Pass) bool {
	age := latest.Ended.Sub(f.Since)
	if latest.LostRace {
		return age >= Patience && f.tries >= lostRaces
	}
	return age >= Patience || age >= errorPatience && f.tries > 1
}

// Retry is the longest that the next pass may wait. It grows with the failure's age,
// so that a new failure is reported in time, and an old one costs little.
func (f Failure) Retry(now time.Time) time.Duration {
	return max(firstRetry, now.Sub(f.Since)/4)
}
