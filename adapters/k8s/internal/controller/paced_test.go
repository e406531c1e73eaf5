package controller

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACostlyPassIsPutOffAndACheapOneIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		passes := 0
		paced := Paced(func(_ context.Context, cost time.Duration) (time.Duration, error) {
			passes++
			time.Sleep(cost) // The clock is the test's own.
			return 0, nil
		})
		putOffBy := func(cost time.Duration) time.Duration {
			again, err := paced(t.Context(), cost)
			require.NoError(t, err)
			return again
		}

		assert.Zero(t, putOffBy(time.Millisecond)+putOffBy(time.Millisecond)+putOffBy(100*time.Millisecond))
		assert.Equal(t, 900*time.Millisecond, putOffBy(100*time.Millisecond))
		assert.Equal(t, 3, passes)

		time.Sleep(900 * time.Millisecond)
		assert.Zero(t, putOffBy(100*time.Millisecond))
		assert.Equal(t, 4, passes)
	})
}
