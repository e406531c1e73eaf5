package shoot_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/shoot"
)

func TestAWindowIsReadInUTC(t *testing.T) {
	for times, want := range map[[2]string]shoot.Window{
		{"220000+0100", "230000+0100"}: {Begin: 21 * time.Hour, Length: time.Hour},
		{"003000+0100", "013000+0000"}: {Begin: 23*time.Hour + 30*time.Minute, Length: 2 * time.Hour},
		{"230000-0530", "010000-0530"}: {Begin: 4*time.Hour + 30*time.Minute, Length: 2 * time.Hour},
	} {
		window, err := shoot.ParseWindow(times[0], times[1])
		require.NoError(t, err)
		assert.Equal(t, want, window)
	}
	_, err := shoot.ParseWindow("220000+0100", "23:00")
	assert.ErrorContains(t, err, `"23:00" is not a time of the form HHMMSS+ZZZZ`)
}

func TestAnAlarmThatIsOnlyAZoneIsAnError(t *testing.T) {
	_, err := shoot.Alarm{Cron: "TZ=UTC"}.Parse()
	assert.Error(t, err)
}
