package managed_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/managed"
)

func TestATokenIsReplacedWellBeforeItExpiresAndWhenItStopsWorking(t *testing.T) {
	now := time.Unix(1e9, 0)
	renewAfter := func(lifetime time.Duration) time.Duration {
		return managed.Token{Expires: now.Add(lifetime)}.RenewAt(now).Sub(now)
	}
	assert.Equal(t, 8*time.Hour, renewAfter(10*time.Hour))
	assert.Less(t, renewAfter(1000*time.Hour), 24*time.Hour)

	r := managed.TokenRequest{RenewAt: now.Add(time.Hour)}
	assert.Equal(t, 10*time.Minute, r.Keep(true, now))
	assert.Equal(t, time.Minute, r.Keep(true, now.Add(59*time.Minute)))
	assert.Zero(t, r.Keep(true, r.RenewAt))
	assert.Zero(t, r.Keep(false, now))
}
