package harness

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Patience bounds each wait. It is reached only by a failing test.
const Patience = 4 * time.Minute

// Eventually repeats the check until it passes, and ends the test if it never does.
//
// Polling takes processor time from the servers that the test waits for. So the pause between two checks grows with
// the wait, and is longer after a costly check, such as one that runs a command.
func Eventually(t testing.TB, check func(c *assert.CollectT)) {
	t.Helper()
	const shortest, longestAfterCheap, longest = 25 * time.Millisecond, 400 * time.Millisecond, 2 * time.Second
	waitBegan := time.Now()
	var pause time.Duration
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		time.Sleep(pause)
		checkBegan := time.Now()
		defer func() {
			forWait := min(time.Since(waitBegan)/10, longestAfterCheap)
			forCost := min(2*time.Since(checkBegan), longest)
			pause = max(forWait, forCost)
		}()
		check(c)
	}, Patience, shortest)
}

// Repeat calls do in the background, at least once and then after each pause, until the returned function is called.
func Repeat(pause time.Duration, do func()) (stop func()) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			do()
			select {
			case <-done:
				return
			case <-time.After(pause):
			}
		}
	})
	return func() { close(done); running.Wait() }
}

// Must returns the value of a call that may not fail, as in Must(os.ReadFile(path))(t).
func Must[T any](value T, err error) func(require.TestingT) T {
	return func(t require.TestingT) T {
		require.NoError(t, err)
		return value
	}
}
