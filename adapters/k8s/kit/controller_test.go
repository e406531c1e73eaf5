package kit_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
)

var errBroken = errors.New("it is broken")

func TestTheDefaultsLogEachKey(t *testing.T) {
	r := newRig(t)

	r.run(kit.Options[key]{}, keys("a"))

	logged := func() bool { return strings.Contains(r.logged(), "msg=Reconciling controller=controller key=/a") }
	require.Eventually(t, logged, patience, time.Millisecond)
}

func TestHooksSurroundEachPassAndFailuresAreRetried(t *testing.T) {
	r := newRig(t)
	steps := make(chan string, 100)
	var pass int
	r.run(kit.Options[key]{
		Before: func(context.Context, key) error {
			steps <- "before"
			pass++
			if pass == 1 {
				return errors.New("not yet")
			}
			return nil
		},
		Reconcile: func(context.Context, key) (kit.Result, error) {
			steps <- "reconcile"
			switch pass {
			case 2:
				return kit.Result{}, errBroken
			case 3:
				panic("oops")
			}
			return kit.Result{}, nil
		},
		After: func(_ context.Context, p kit.Pass[key]) { steps <- fmt.Sprint("after ", p.Key, ": ", p.Err) },
	}, keys("a"))

	for _, want := range []string{
		"before", "after /a: not yet",
		"before", "reconcile", "after /a: it is broken",
		"before", "reconcile", "after /a: panic: oops",
		"before", "reconcile", "after /a: <nil>",
	} {
		assert.Equal(t, want, receive(t, steps))
	}
}

func TestBackoffDoublesToItsCapAndSuccessForgetsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		gaps, last := make(chan time.Duration, 100), time.Now()
		results := []error{errBroken, errBroken, errBroken, errBroken, nil, errBroken}
		reconcile := func(context.Context, key) (kit.Result, error) {
			gaps <- time.Since(last)
			last = time.Now()
			if len(results) == 0 {
				return kit.Result{}, nil
			}
			err := results[0]
			results = results[1:]
			return kit.Result{Again: time.Second}, err
		}
		r.run(kit.Options[key]{MaxBackoff: 25 * time.Millisecond, Reconcile: reconcile}, keys("a"))

		receive(t, gaps)
		for _, want := range []time.Duration{5, 10, 20, 25, 1000, 5} {
			assert.Equal(t, want*time.Millisecond, receive(t, gaps))
		}
	})
}

func TestWorkersStartAfterTheCachesAndPrepare(t *testing.T) {
	r := newRig(t)
	r.add(pod("a"), pod("b"))
	steps := make(chan string, 100)
	r.run(kit.Options[key]{
		Prepare: func(ctx context.Context) error {
			pods := &corev1.PodList{}
			err := r.GetCache().List(ctx, pods)
			steps <- fmt.Sprint("prepare sees ", len(pods.Items))
			return err
		},
		Reconcile: func(context.Context, key) (kit.Result, error) {
			steps <- "pass"
			return kit.Result{}, nil
		},
	}, keys("early"), kit.Self[key](r.GetCache(), &corev1.Pod{}))

	assert.Equal(t, "prepare sees 2", receive(t, steps))
	assert.Equal(t, "pass", receive(t, steps))
}

func TestACacheThatNeverSyncsStopsTheManagerAndIsNamed(t *testing.T) {
	r := newRig(t)
	r.source(&corev1.Secret{}).ListError = errBroken

	options := kit.Options[key]{Name: "mine", SyncTimeout: time.Millisecond}
	c := r.run(options, keys("a"), kit.Self[key](r.GetCache(), &corev1.Secret{}))

	require.ErrorContains(t, receive(t, r.ended), "controller mine: the cache of Secret did not sync")
	assert.NotContains(t, r.logged(), "Reconciling")
	assert.Zero(t, c.Snapshot())
}

func TestAKeyIsNeverInTwoWorkers(t *testing.T) {
	r := newRig(t)
	var busy sync.Map
	var passes, overlaps atomic.Int32
	var enqueue func(key)
	done := make(chan struct{})
	c := r.run(kit.Options[key]{Workers: 8, Reconcile: func(_ context.Context, k key) (kit.Result, error) {
		if _, taken := busy.LoadOrStore(k, true); taken {
			overlaps.Add(1)
		}
		defer busy.Delete(k)
		switch n := passes.Add(1); {
		case n < 2000:
			enqueue(k)
			runtime.Gosched()
		case n == 2000:
			close(done)
		}
		return kit.Result{}, nil
	}}, keys("a", "b"), kit.Func(func(_ context.Context, add func(key)) { enqueue = add }))

	for finished := false; !finished; {
		select {
		case <-done:
			finished = true
		default:
			require.LessOrEqual(t, c.Snapshot().Running, 2)
		}
	}
	assert.Zero(t, overlaps.Load())
}

func TestASnapshotShowsTheLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		began, release := make(chan time.Time, 100), make(chan struct{})
		c := r.run(kit.Options[key]{Workers: 2, Reconcile: func(context.Context, key) (kit.Result, error) {
			began <- time.Now()
			<-release
			return kit.Result{}, nil
		}}, keys("a", "b", "c", "d", "e"))
		inFlight := map[key]time.Time{{Name: "a"}: receive(t, began), {Name: "b"}: receive(t, began)}
		synctest.Wait()

		assert.Equal(t, kit.Snapshot[key]{Active: true, Queued: 3, Running: 2, InFlight: inFlight}, c.Snapshot())

		close(release)
		synctest.Wait()
		assert.Equal(t, kit.Snapshot[key]{Active: true, InFlight: map[key]time.Time{}}, c.Snapshot())
	})
}

func TestShutdownTakesNoNewWorkAndLetsPassesFinishWithinTheGracePeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		began, ended := make(chan key, 100), make(chan string, 100)
		reconcile := func(ctx context.Context, k key) (kit.Result, error) {
			start := time.Now()
			began <- k
			select {
			case <-time.After(map[string]time.Duration{"quick": 9 * time.Second, "endless": time.Hour}[k.Name]):
			case <-ctx.Done():
			}
			ended <- fmt.Sprint(k.Name, " ", time.Since(start), " ", ctx.Err())
			return kit.Result{}, nil
		}
		options := kit.Options[key]{Workers: 2, GracePeriod: 10 * time.Second, Reconcile: reconcile}
		r.run(options, keys("quick", "endless", "queued"))
		receive(t, began)
		receive(t, began)

		r.stop()

		require.NoError(t, receive(t, r.ended))
		require.Len(t, ended, 2, "the manager waits for the passes")
		assert.Equal(t, "quick 9s <nil>", <-ended)
		assert.Equal(t, "endless 10s context canceled", <-ended)
		assert.Empty(t, began)
	})
}
