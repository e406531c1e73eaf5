package shoot_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

var ten = time.Date(2030, time.January, 1, 10, 0, 0, 0, time.UTC)

// upgradesByMinute makes passes over 1000 Shoots whose window opens at ten for an hour.
// Each pass is late by some time.
func upgradesByMinute(t *testing.T, first time.Time, late time.Duration) map[int]int {
	counts := map[int]int{}
	for i := range 1000 {
		s := shoot.Shoot{
			Meta: object.Meta{UID: object.UID(fmt.Sprint("uid-", i))}, KubernetesVersion: "1.37.2",
			Maintenance: shoot.Maintenance{Window: shoot.Window{Begin: 10 * time.Hour, Length: time.Hour}},
		}
		for now := first; ; {
			require.True(t, now.Before(ten.Add(45*time.Minute)), "%s has missed its window", s.UID)
			d := shoot.Maintain(s, shoot.Offers{{Version: "1.37.3"}}, now)
			if len(d.Changes) > 0 {
				require.False(t, now.Before(ten))
				counts[int(now.Sub(ten).Minutes())]++
				break
			}
			now = now.Add(min(d.Again, time.Minute) + late) // The controller looks at least once a minute.
		}
	}
	return counts
}

func TestUpgradesAreSpreadOverWhatIsLeftOfTheWindow(t *testing.T) {
	for name, c := range map[string]struct {
		first, late time.Duration
		mostAtOnce  int
	}{
		"from before the window":     {-10 * time.Minute, 0, 50},
		"after a restart inside it":  {20 * time.Minute, 0, 110},
		"with passes that come late": {-10 * time.Minute, 50 * time.Second, 70},
		"in its last seconds":        {45*time.Minute - time.Second, 0, 1000},
	} {
		for minute, count := range upgradesByMinute(t, ten.Add(c.first), c.late) {
			assert.LessOrEqual(t, count, c.mostAtOnce, "%s, in minute %d", name, minute)
		}
	}
}
