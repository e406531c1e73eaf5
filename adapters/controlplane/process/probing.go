package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/internal/childlog"
	"github.com/espalier-project/espalier/domain/shoot"
)

const (
	probeWhileStarting = 100 * time.Millisecond
	probeWhileReady    = 5 * time.Second
	// Only a new connection shows that a child still accepts any.
	probesPerConnection = 12

	// A child that runs but is not ready has its log quoted this often.
	stalledAfter = 20 * time.Second
	stalled      = "it runs but is not ready"

	// A child that has been ready is frozen once this many probes in a row have timed out. One that answers
	// with an error is not: an API server does so while its etcd is away, and a restart would not help.
	frozenAfter = 4
	// A child that has never been ready gets as long as a pod's startup probe gives it.
	startTimeout = 10 * time.Minute
)

var (
	errFrozen     = errors.New("it stopped answering, and is being restarted")
	errNeverReady = fmt.Errorf("it did not become ready in %v, and is being restarted", startTimeout)
)

// watch reports when the running child becomes ready, and when it stops being
// so. It returns an error if the child must be restarted.
func (c *child) watch(ctx context.Context, files certificates.Files, output *childlog.LastLine, onReady func()) error {
	prober, err := c.component.NewProber(c.config, files)
	if err != nil {
		return err
	}
	defer prober.Disconnect()
	if err := c.awaitReady(ctx, prober, output, time.Now().Add(startTimeout)); err != nil {
		return err
	}
	onReady()
	ready, timeouts := true, 0
	for probes := 1; timeouts < frozenAfter; probes++ {
		if probes%probesPerConnection == 0 {
			prober.Disconnect()
		}
		interval := probeWhileStarting
		if ready {
			interval = probeWhileReady
		}
		err := probeAfter(ctx, interval, prober)
		if ctx.Err() != nil {
			return nil // A probe that was cut short says nothing of the server.
		}
		timeouts++
		if !os.IsTimeout(err) {
			timeouts = 0
		}
		// Only a change is reported: the errors of one outage vary, and each would be a write to the Shoot.
		if ready != (err == nil) {
			ready = err == nil
			c.report(shoot.Readiness{Ready: ready, Problem: textOf(err)})
		}
	}
	return errFrozen
}

func (c *child) awaitReady(
	ctx context.Context, prober components.Prober, output *childlog.LastLine, deadline time.Time,
) error {
	for reported := time.Now(); time.Now().Before(deadline); {
		err := probeAfter(ctx, probeWhileStarting, prober)
		if err == nil {
			err = c.recordReady()
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			c.report(shoot.Readiness{Ready: true})
			return nil
		case time.Since(reported) > stalledAfter:
			reported = time.Now()
			problem := fmt.Sprintf("%s (%v): %s", stalled, err, output)
			c.report(shoot.Readiness{Problem: problem})
		}
	}
	return errNeverReady
}

func probeAfter(ctx context.Context, pause time.Duration, prober components.Prober) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return prober.CheckReady(ctx)
	}
}

// recordReady stores what a component's readiness proves. It runs before that readiness is reported.
func (c *child) recordReady() error {
	if c.component.StoresData {
		var err error
		c.store.withEtcd(func(e *etcdData) { err = e.becameReady() })
		if err != nil {
			return err
		}
	}
	if c.component.ServesAPI {
		if err := c.store.recordServedAs(c.config.KubernetesVersion); err != nil {
			return err
		}
	}
	if spec, hasServed := c.markStarted(); hasServed {
		return c.store.recordSettings(spec)
	}
	return nil
}
