package shoot_test

import (
	"fmt"
	"testing"
	"time"
	_ "time/tzdata" // The machine may have no time zones.

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

func scheduled(alarms ...shoot.Alarm) shoot.Shoot {
	return shoot.Shoot{Meta: object.Meta{UID: "uid", Created: ten}, Hibernation: shoot.Hibernation{Alarms: alarms}}
}

func TestAStoredScheduleFiresAtMostOnceAMinute(t *testing.T) {
	s := scheduled(shoot.Alarm{Hibernate: true, Cron: "@every 1s"})
	early := shoot.FollowSchedule(s, ten.Add(59*time.Second))
	assert.Empty(t, early.Changes)
	assert.Equal(t, time.Second, early.Again)

	due := shoot.FollowSchedule(s, ten.Add(time.Minute))
	assert.Equal(t, shoot.Hibernated, due.Verdict.Reason)
	assert.Equal(t, time.Minute, due.Again)
}

func TestOnlyADateThatNeverComesIsSkipped(t *testing.T) {
	for cron, fires := range map[string]bool{
		"0 0 30 2 *": false, "0 0 31 4,6 *": false, "0 0 30,31 2 ?": false,
		"0 0 29 2 *": true, "0 0 31 2,3 *": true, "0 0 30 2 mon": true, "0 0 * 2 *": true,
	} {
		assert.Equal(t, fires, shoot.FollowSchedule(scheduled(shoot.Alarm{Cron: cron}), ten).Again > 0, cron)
	}
}

func TestThousandsOfStoredSchedulesAreCheapToFollow(t *testing.T) {
	var alarms []shoot.Alarm
	for i := range 3000 {
		alarms = append(alarms, shoot.Alarm{Cron: fmt.Sprint(i%60, i/60%24, 30+i/1500, 2, " *"), Location: "Europe/Berlin"})
	}
	// The best of several runs is not disturbed by other work on the machine.
	fastest := time.Hour
	for range 10 {
		began := time.Now()
		shoot.FollowSchedule(scheduled(alarms...), ten.AddDate(1, 0, 0))
		fastest = min(fastest, time.Since(began))
	}
	assert.Less(t, fastest, 100*time.Millisecond)
}
