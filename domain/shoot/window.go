package shoot

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

const day = 24 * time.Hour

// Nothing starts this close to a window's end, so that it can finish inside.
const windowMargin = 15 * time.Minute

const (
	// A Shoot's turn lasts long enough for a pass that comes a little late.
	turnLength = time.Minute
	// The end of an opening is every Shoot's turn, so that none misses its window.
	finalTurnLength = 2 * time.Minute
)

// Window is a daily maintenance window. The zero value is the whole day.
type Window struct {
	// Begin counts from midnight UTC.
	Begin  time.Duration
	Length time.Duration
}

// ParseWindow reads two times of the form HHMMSS+ZZZZ. The window may span midnight.
func ParseWindow(begin, end string) (Window, error) {
	var offsets [2]time.Duration
	for i, text := range []string{begin, end} {
		t, err := time.Parse("150405-0700", text)
		if err != nil {
			return Window{}, fmt.Errorf("%q is not a time of the form HHMMSS+ZZZZ, such as 220000+0100", text)
		}
		offsets[i] = t.Sub(t.Truncate(day))
	}
	return Window{Begin: offsets[0], Length: (offsets[1] - offsets[0] + day) % day}, nil
}

// opening is the part of one day's window in which work may start. A turn is a minute in it that is one Shoot's.
type opening struct{ begin, end time.Time }

// at returns the opening that now is in, or else the next.
func (w Window) at(now time.Time) opening {
	length := w.Length - windowMargin
	if length <= 0 {
		length = cmp.Or(w.Length, day)
	}
	begin := now.Truncate(day).Add(w.Begin - day)
	for !now.Before(begin.Add(length)) {
		begin = begin.Add(day)
	}
	return opening{begin, begin.Add(length)}
}

// pending returns the first opening that has not ended and began after the given time.
func (w Window) pending(done, now time.Time) opening {
	o := w.at(now)
	if !done.Before(o.begin) {
		return w.at(o.end)
	}
	return o
}

// moment returns one fixed time in the opening for a Shoot. It suits work that may still start after the opening.
func (o opening) moment(of object.UID) time.Time {
	hash := fnv.New32a()
	_, _ = fmt.Fprint(hash, of, o.end.Unix()) // A hash takes every write.
	return o.begin.Add(o.end.Sub(o.begin) / 1000 * time.Duration(hash.Sum32()%1000))
}

// turn returns when the Shoot's present or next turn in the opening begins. It is the same in every pass.
// Each turn is followed by another, at random in the time that is left. So the Shoots stay spread wherever
// in the opening their work comes up: after a restart, say, or when a new version appears.
func (o opening) turn(of object.UID, now time.Time) time.Time {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(of)) // A hash takes every write.
	random := rand.New(rand.NewPCG(hash.Sum64(), uint64(o.end.Unix())))
	last := o.end.Add(-min(finalTurnLength, o.end.Sub(o.begin)))
	for from := o.begin; from.Before(last); {
		turn := from.Add(time.Duration(random.Int64N(int64(last.Sub(from)))))
		from = turn.Add(turnLength)
		if now.Before(from) {
			return turn
		}
	}
	return last
}
