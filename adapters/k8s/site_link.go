package k8s

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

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
		target.cache().WaitForCacheSync(ctx)
	}
	if err := l.prepare(ctx, name, way, target); err != nil {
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

func (l *links) prepare(ctx context.Context, name seed.Name, way route, target *Cluster) error {
	if way.own { // A Seed whose Secret has gone must not move into the process's own cluster.
		stored, err := seeds{l.controllers.Garden}.Seed(ctx, name)
		found, probeErr := seedCluster{target}.Probe(ctx)
		if known := stored.Status.Cluster.Identity; cmp.Or(err, probeErr) != nil {
			return cmp.Or(err, probeErr)
		} else if known != "" && known != found.Identity {
			return fmt.Errorf("its cluster is %q, but this process's is %q; give its kubeconfig in Secret %s", known, found.Identity, secretOfSeed(string(name)))
		}
	}
	if l.Planes == nil {
		return nil
	}
	return install.PrepareSeed(ctx, target.live)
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
		if stored, _ := (seeds{l.controllers.Garden}).Seed(ctx, name); stored.Exists() { // The log has it in any case.
			l.Events.Record(object.Warning(object.Seed, stored.Meta, seed.Unreachable, err.Error()))
		}
	}
}
