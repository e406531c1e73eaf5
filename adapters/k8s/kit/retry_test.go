package kit_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
)

func TestEnqueueAfterLimitsTheBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, passes := newRig(t), make(chan time.Time)
		var c *kit.Controller[key]
		c = r.run(kit.Options[key]{
			Reconcile: func(context.Context, key) (kit.Result, error) { return kit.Result{}, errBroken },
			After: func(_ context.Context, p kit.Pass[key]) {
				select {
				case passes <- time.Now():
					c.EnqueueAfter(p.Key, time.Second)
				case <-t.Context().Done():
				}
			},
		}, keys("a"))

		var gaps []time.Duration
		for last := receive(t, passes); len(gaps) < 20; {
			next := receive(t, passes)
			gaps, last = append(gaps, next.Sub(last)), next
		}
		assert.Equal(t, []time.Duration{5 * time.Millisecond, time.Second}, []time.Duration{gaps[0], gaps[19]})
	})
}
