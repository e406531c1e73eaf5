package shoot

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
)

func FuzzWindow(f *testing.F) {
	f.Add("220000+0100", "230000+0100", int64(0))
	f.Add("235959-2359", "000500+2400", int64(1_900_000_000))
	f.Fuzz(func(t *testing.T, begin, end string, seconds int64) {
		w, err := ParseWindow(begin, end)
		if err != nil {
			return
		}
		require.True(t, 0 <= w.Begin && w.Begin < day && 0 <= w.Length && w.Length < day, "%+v", w)
		now := time.Unix(seconds%(1<<33), 0)
		next := w.pending(now, now)
		assert.True(t, next.begin.After(now) && next.begin.Sub(now) <= day, "the next opening is %v at %v", next, now)
		assert.WithinRange(t, next.turn("uid", now), next.begin, next.end)
	})
}

func FuzzAlarm(f *testing.F) {
	crons := []string{"0 20 * * 1-5", "@every 1h", "TZ=UTC", "CRON_TZ=Asia/Tokyo 0 0 30 2 *", "*/7 1-3,5 ? jan-mar sun"}
	for _, cron := range crons {
		f.Add(cron, "Europe/Berlin")
	}
	f.Fuzz(func(t *testing.T, cron, location string) {
		now := time.Date(2030, time.March, 31, 1, 30, 0, 0, time.UTC)
		s := Shoot{
			Meta:        object.Meta{UID: "uid", Created: now.AddDate(-1, 0, 0)},
			Hibernation: Hibernation{Alarms: []Alarm{{Hibernate: true, Cron: cron, Location: location}}},
		}
		assert.GreaterOrEqual(t, FollowSchedule(s, now).Again, time.Duration(0))
		s.Hibernation.Settled = now
		assert.Empty(t, FollowSchedule(s, now).Changes, "an alarm fires once")
	})
}
