package shoot

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAShootThatWaitsForSomethingElseNoLongerSaysThatItHasNoRoom(t *testing.T) {
	var s Shoot
	now := time.Unix(0, 0)
	apply := func(d Decision) {
		written := d.Changes[0].(SetStatus)
		s.Status, s.Health = written.Status, *written.Health
	}

	apply(awaitRoom(s, "it is full", now))

	assert.Equal(t, "it is full", s.ReportedNoRoom())
	assert.Empty(t, awaitRoom(s, "it is full", now.Add(time.Hour)).Changes)

	apply(blocked(s, "The Seed is not ready.", now))

	assert.Empty(t, s.Health.Constraints)
}
