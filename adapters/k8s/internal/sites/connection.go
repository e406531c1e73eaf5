package sites

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/espalier-project/espalier/adapters/k8s/install"
	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
)

const (
	pingPeriod = 2 * time.Second
	// The pause before another attempt to connect doubles from the first to the last.
	firstRedial, lastRedial = 250 * time.Millisecond, 5 * time.Second
)

// connection keeps one Seed's site open whenever its cluster answers.
type connection struct {
	endpoint endpoint
	stop     context.CancelFunc
	done     chan struct{}

	// failure is nil while the site is open. The Connector's lock guards these two.
	failure      error
	failingSince time.Time
}

// close returns once nothing of the connection runs any more.
func (conn *connection) close() {
	conn.stop()
	<-conn.done
}

func (c *Connector) open(ctx context.Context, name seed.Name, to endpoint) *connection {
	ctx, stop := context.WithCancel(ctx)
	conn := &connection{endpoint: to, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(conn.done)
		for pause := firstRedial; ; pause = min(2*pause, lastRedial) {
			err := c.serve(ctx, name, to, func() {
				pause = firstRedial
				c.report(ctx, conn, name, nil)
			})
			if ctx.Err() == nil {
				c.noteWrongCluster(ctx, name, err)
				c.report(ctx, conn, name, fmt.Errorf("cannot serve Seed %q: %w", name, err))
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
		}
	}()
	return conn
}

// serve connects to the Seed's cluster, and keeps its site open until that fails or the context ends.
func (c *Connector) serve(ctx context.Context, name seed.Name, to endpoint, opened func()) error {
	if to.unusable != nil {
		return to.unusable
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)

	seedCluster := c.group.Garden
	if to.config != nil {
		remote, err := c.dial(ctx, to.config)
		if err != nil {
			return err
		}
		running.Go(func() { end(remote.Runtime.Start(ctx)) })
		if err := remote.Ping(ctx); err != nil {
			return err
		}
		running.Go(func() { end(awaitFailedPing(ctx, remote)) })
		running.Go(func() { end(c.awaitOtherCluster(ctx, name, remote)) })
		remote.Cache().WaitForCacheSync(ctx)
		seedCluster = remote
	}
	if err := c.prepare(ctx, name, seedCluster); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	keepOpen := func(ctx context.Context) error {
		return c.group.Sites.Serve(controller.Site{
			Name:         name,
			Cluster:      seedCluster,
			Ports:        Ports(c.group.Garden, seedCluster, c.Planes, c.DNSTTL),
			Lifetime:     ctx,
			WatchedKinds: map[extension.Kind]bool{},
		}, opened)
	}
	if c.Attach == nil {
		return keepOpen(ctx)
	}
	return c.Attach(ctx, name, seedCluster.Runtime.GetConfig(), keepOpen)
}

func (c *Connector) dial(lifetime context.Context, config *rest.Config) (*kube.Cluster, error) {
	config = rest.CopyConfig(config)
	if c.group.Candidate != nil {
		config.Wrap(c.group.Candidate.Fence)
	}
	return c.group.Garden.Dial(lifetime, config)
}

// prepare makes sure that this is the Seed's cluster, and then installs what Shoots need there.
func (c *Connector) prepare(ctx context.Context, name seed.Name, seedCluster *kube.Cluster) error {
	if err := c.checkCluster(ctx, name, seedCluster); err != nil || c.Planes == nil {
		return err
	}
	return install.PrepareSeed(ctx, seedCluster.Live)
}

func (c *Connector) checkCluster(ctx context.Context, name seed.Name, seedCluster *kube.Cluster) error {
	stored, err := seeds.New(c.group.Garden).Seed(ctx, name)
	if err != nil {
		return err
	}
	return seeds.CheckCluster(ctx, seedCluster, stored)
}

func awaitFailedPing(ctx context.Context, remote *kube.Cluster) error {
	return wait.PollUntilContextCancel(ctx, pingPeriod, false, func(ctx context.Context) (bool, error) {
		return false, remote.Ping(ctx)
	})
}

// awaitOtherCluster returns once another cluster answers at the Seed's address. It ignores other failures, which the
// pings find.
func (c *Connector) awaitOtherCluster(ctx context.Context, name seed.Name, remote *kube.Cluster) error {
	return wait.PollUntilContextCancel(ctx, pingPeriod, false, func(ctx context.Context) (bool, error) {
		if err := c.checkCluster(ctx, name, remote); isWrongCluster(err) {
			return false, err
		}
		return false, nil
	})
}

func isWrongCluster(err error) bool {
	_, wrong := errors.AsType[*seed.WrongClusterError](err)
	return wrong
}

// noteWrongCluster has the Seed's status say that another cluster answers in its place. No heartbeat can do so while
// the site is closed. seed.Refuse decides which causes are written.
func (c *Connector) noteWrongCluster(ctx context.Context, name seed.Name, cause error) {
	status := &service.Seeds{Seeds: seeds.New(c.group.Garden), Events: c.Events, Clock: clock.RealClock{}}
	if err := status.Refuse(ctx, name, cause); err != nil { // The next attempt to connect tries again.
		c.group.Log.Warn("Cannot write why a Seed is not served", "seed", name, "error", err)
	}
}

// report notes how an attempt to connect has ended. It tells each new cause once, in the log and in an Event.
func (c *Connector) report(ctx context.Context, conn *connection, name seed.Name, failure error) {
	if name == c.Own {
		defer c.ownTriedOnce.Do(func() { close(c.ownTried) })
	}
	c.mu.Lock()
	before := conn.failure
	conn.failure = failure
	if before == nil {
		conn.failingSince = time.Now()
	}
	c.mu.Unlock()

	if failure == nil {
		c.group.Log.Info("Serving a Seed", "seed", name)
		return
	}
	if before != nil && before.Error() == failure.Error() {
		return
	}
	c.group.Log.Error("Cannot serve a Seed", "seed", name, "error", failure)
	stored, _ := seeds.New(c.group.Garden).Seed(ctx, name) // Without the Seed, the log has to do.
	if stored.Exists() && !isWrongCluster(failure) {
		c.Events.Record(object.Warning(object.Seed, stored.Meta, seed.Unreachable, failure.Error()))
	}
}
