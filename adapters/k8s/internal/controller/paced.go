package controller

import (
	"context"
	"sync"
	"time"
)

// A pass that takes longer than costlyPass is followed by a pause of pauseFactor times its length.
const (
	costlyPass   = 20 * time.Millisecond
	pauseFactor  = 9
	longestPause = 5 * time.Second
)

// Paced is for a pass that reads thousands of objects, each of which can trigger it. Without pauses, it would take a
// whole core for as long as any of them changes.
func Paced[K comparable](pass Pass[K]) Pass[K] {
	var pauses sync.Map // of K to the time.Time at which its pause ends
	return func(ctx context.Context, key K) (time.Duration, error) {
		if ends, paused := pauses.Load(key); paused {
			if left := time.Until(ends.(time.Time)); left > 0 {
				return left, nil
			}
			pauses.Delete(key)
		}
		began := time.Now()
		again, err := pass(ctx, key)
		if took := time.Since(began); err == nil && took > costlyPass {
			pauses.Store(key, time.Now().Add(min(pauseFactor*took, longestPause)))
		}
		return again, err
	}
}
