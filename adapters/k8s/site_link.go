package k8s

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/espalier-project/espalier/adapters/k8s/install"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

const (
	// A cluster that takes longer than pingTimeout to answer is given up, which frees the workers that wait for it.
	pingPeriod, pingTimeout = 2 * time.Second, 5 * time.Second

	firstRedial, lastRedial = 250 * time.Millisecond, 5 * time.Second
)

// link keeps one Seed's site open whenever its cluster answers.
type link struct {
	route route
	stop  context.CancelFunc
	done  chan struct{}
	// trouble is guarded by the links' lock.
	trouble failure
}

// close returns once nothing of the link runs any more.
func (k *link) close() {
	if k != nil {
		k.stop()
		<-k.done
	}
}

func (l *links) open(ctx context.Context, name seed.Name, way route) *link {
	ctx, stop := context.WithCancel(ctx)
	k := &link{route: way, stop: stop, done: make(chan struct{})}
	go func() {
		defer close(k.done)
		for pause := firstRedial; ; pause = min(2*pause, lastRedial) {
			err := l.connect(ctx, name, way, func() {
				pause = firstRedial
				l.report(ctx, k, name, nil)
			})
			if ctx.Err() == nil {
				l.refuse(ctx, name, err)
				l.report(ctx, k, name, fmt.Errorf("cannot serve Seed %q: %w", name, err))
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
		}
	}()
	return k
}

// connect serves the Seed until that fails, or the context ends.
func (l *links) connect(ctx context.Context, name seed.Name, way route, opened func()) error {
	if way.refused != nil {
		return way.refused
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)

	garden := l.controllers.Garden
	target := garden
	if way.config != nil {
		var err error
		config := rest.CopyConfig(way.config)
		if lease := l.controllers.Lease; lease != nil {
			config.Wrap(lease.Fence)
		}
		if target, err = garden.dial(ctx, config); err != nil {
			return err
		}
		running.Go(func() { end(target.cluster.Start(ctx)) })
		if err := target.ping(ctx); err != nil {
			return err
		}
		running.Go(func() { end(target.keepPinging(ctx)) })
		running.Go(func() { end(l.keepChecking(ctx, name, target)) })
		target.cache().WaitForCacheSync(ctx)
	}
	if err := l.prepare(ctx, name, target); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	serve := func(ctx context.Context) error {
		on := site{Cluster: target, name: name, ports: NewSite(garden, target, l.Planes, l.DNSTTL), lifetime: ctx, counted: map[extension.Kind]bool{}}
		return l.controllers.Sites.serve(on, opened)
	}
	if l.Attach == nil {
		return serve(ctx)
	}
	return l.Attach(ctx, name, target.cluster.GetConfig(), serve)
}

func (l *links) prepare(ctx context.Context, name seed.Name, target *Cluster) error {
	if err := l.checkCluster(ctx, name, target); err != nil || l.Planes == nil {
		return err
	}
	return install.PrepareSeed(ctx, target.live)
}

func (l *links) checkCluster(ctx context.Context, name seed.Name, target *Cluster) error {
	stored, err := seeds{l.controllers.Garden}.Seed(ctx, name)
	if err != nil {
		return err
	}
	return target.checkIsClusterOf(ctx, stored)
}

// keepChecking returns once another cluster answers at the address. A cluster that does not answer is left to the pings.
func (l *links) keepChecking(ctx context.Context, name seed.Name, target *Cluster) error {
	return wait.PollUntilContextCancel(ctx, pingPeriod, false, func(ctx context.Context) (bool, error) {
		if err := l.checkCluster(ctx, name, target); isWrongCluster(err) {
			return false, err
		}
		return false, nil
	})
}

func isWrongCluster(err error) bool {
	_, wrong := errors.AsType[*seed.WrongClusterError](err)
	return wrong
}

// refuse writes what the Seed's status has to say of the cause: no heartbeat runs while its site is closed.
func (l *links) refuse(ctx context.Context, name seed.Name, cause error) {
	garden := seeds{l.controllers.Garden}
	stored, err := garden.Seed(ctx, name)
	d := seed.Refuse(stored, cause, time.Now())
	for _, change := range d.Changes {
		err = cmp.Or(err, garden.Apply(ctx, change))
	}
	if err != nil { // The next dial tries again.
		l.controllers.Log.Warn("Cannot write why a Seed is not served", "seed", name, "error", err)
		return
	}
	for _, event := range d.Events {
		l.Events.Record(event)
	}
}

// report says each cause once, where the operator looks: in the log and on the Seed.
func (l *links) report(ctx context.Context, k *link, name seed.Name, err error) {
	if name == l.Own {
		defer l.tried.Do(func() { close(l.ownTried) })
	}
	l.mu.Lock()
	before := k.trouble
	if k.trouble.err = err; before.err == nil {
		k.trouble.since = time.Now()
	}
	l.mu.Unlock()
	if err == nil {
		l.controllers.Log.Info("Serving a Seed", "seed", name)
	} else if before.err == nil || before.err.Error() != err.Error() {
		l.controllers.Log.Error("Cannot serve a Seed", "seed", name, "error", err)
		if stored, _ := (seeds{l.controllers.Garden}).Seed(ctx, name); stored.Exists() && !isWrongCluster(err) {
			l.Events.Record(object.Warning(object.Seed, stored.Meta, seed.Unreachable, err.Error()))
		}
	}
}
