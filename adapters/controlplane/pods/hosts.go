// Package pods runs control planes as pods, each in its Shoot's namespace on the Seed.
//
// Ensure only stores what is wanted. A controller of the host's own makes the
// objects from that, and keeps them so, whatever the Shoot's operations do. A second one maintains etcd, and a
// third changes the members of an etcd that is highly available.
//
//   - hosts.go: ports.ControlPlanes and the controllers. host.go stores the record, and record.go and volumes.go read
//     what a namespace has.
//   - reconcile.go: the first controller. workloads.go, spread.go, network.go and peers.go make its objects.
//   - maintenance.go and membership.go: the other two. members.go observes etcd's members.
//   - observe.go and health.go: what a Shoot is told of its control plane.
//   - data.go: backups. replace.go restores data through the pod in receiver.go, which receiver_check.go tries first.
//   - rotation.go: ports.KeyRotator.
package pods

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/espalier-project/espalier/adapters/internal/cached"
	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/adapters/internal/subscribers"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Hosts implements ports.ControlPlanes for the Seeds that it serves.
type Hosts struct {
	options     Options
	log         *slog.Logger
	subscribers subscribers.Set
	open        sync.Map // of seed.Name to *host
}

// New returns hosts that serve no Seed yet.
func New(options Options, log *slog.Logger) (*Hosts, error) {
	return &Hosts{options: options, log: log}, options.Check()
}

// Serve hosts a Seed's control planes in its cluster for as long as use runs. If the hosting fails, it cancels the
// context that it has given to use.
func (hs *Hosts) Serve(
	ctx context.Context,
	name seed.Name,
	cluster *rest.Config,
	use func(context.Context) error,
) error {
	m, err := newManager(cluster, hs.log)
	if err != nil {
		return err
	}
	h := &host{options: hs.options, log: hs.log, cluster: cluster, subscribers: &hs.subscribers}
	h.etcdBackoff = flowcontrol.NewBackOff(etcdMaintenanceInterval, maxEtcdMaintenancePause)
	options := client.Options{HTTPClient: m.GetHTTPClient(), Mapper: m.GetRESTMapper(), FieldOwner: "espalier"}
	clients, err := cached.New(cluster, options, m.GetCache())
	if err != nil {
		return err
	}
	h.cached, h.live = clients, clients.Live
	started, err := h.addControllers(m)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	running.Go(func() { end(m.Start(ctx)) })
	select {
	case <-started:
		hs.open.Store(name, h)
		defer hs.open.Delete(name)
		return use(ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// addControllers returns a channel that is closed once the host's caches have synced.
func (h *host) addControllers(m manager.Manager) (started <-chan struct{}, err error) {
	// A pass may be interrupted at any point, so a shutdown need not wait for it.
	const noGracePeriod = time.Nanosecond
	planes, err := kit.New(m, kit.Options[string]{
		Name:        "control-plane-pods",
		Workers:     10,
		Logger:      h.log,
		Reconcile:   h.reconcile,
		Routine:     isRoutine,
		PassTimeout: time.Minute,
		MaxBackoff:  30 * time.Second,
		GracePeriod: noGracePeriod,
	}, watches(m.GetCache())...)
	if err != nil {
		return nil, err
	}
	_, err = kit.New(m, kit.Options[string]{
		Name:        "control-plane-members",
		Workers:     4,
		Logger:      h.log,
		Reconcile:   h.changeMembership,
		Routine:     isRoutine,
		PassTimeout: time.Minute,
		MaxBackoff:  10 * time.Second,
		GracePeriod: noGracePeriod,
	}, watches(m.GetCache())...)
	if err != nil {
		return nil, err
	}
	_, err = kit.New(m, kit.Options[string]{
		Name:        "control-plane-etcd",
		Workers:     4,
		Logger:      h.log,
		Reconcile:   h.maintainEtcd,
		PassTimeout: etcd.MaintenanceTimeout,
		GracePeriod: noGracePeriod,
	}, byNamespace(m.GetCache(), &appsv1.StatefulSet{}), byNamespace(m.GetCache(), &corev1.ConfigMap{}))
	return planes.Started(), err
}

func newManager(cluster *rest.Config, log *slog.Logger) (manager.Manager, error) {
	ours, err := labels.Parse(componentLabel)
	if err != nil {
		return nil, err
	}
	return manager.New(cluster, manager.Options{
		Cache:   cache.Options{DefaultLabelSelector: ours, DefaultTransform: cache.TransformStripManagedFields()},
		Logger:  logr.FromSlogHandler(log.Handler()),
		Metrics: metricsserver.Options{BindAddress: "0"},
	})
}

func watches(informers cache.Informers) (all []kit.Watch[string]) {
	for _, kind := range []client.Object{
		&corev1.ConfigMap{}, &corev1.Secret{}, &corev1.PersistentVolumeClaim{}, &corev1.Service{}, &corev1.Pod{},
		&appsv1.Deployment{}, &appsv1.StatefulSet{}, &networkingv1.NetworkPolicy{},
	} {
		all = append(all, byNamespace(informers, kind))
	}
	return all
}

// byNamespace queues the namespace of each object of a kind that changes.
func byNamespace(informers cache.Informers, kind client.Object) kit.Watch[string] {
	return kit.Map(informers, kind, func(_ context.Context, o client.Object) ([]string, error) {
		return []string{o.GetNamespace()}, nil
	})
}

func (hs *Hosts) of(id shoot.ControlPlaneID) (*host, error) {
	if h, served := hs.open.Load(id.Seed); served {
		return h.(*host), nil
	}
	return nil, fmt.Errorf("%w: Seed %q is not served", ports.ErrConflict, id.Seed)
}

// Ensure implements ports.ControlPlanes.
func (hs *Hosts) Ensure(ctx context.Context, spec shoot.ControlPlaneSpec) error {
	h, err := hs.of(spec.ID)
	if err != nil {
		return err
	}
	return h.ensure(ctx, spec)
}

// Observe implements ports.ControlPlanes.
func (hs *Hosts) Observe(ctx context.Context, id shoot.ControlPlaneID) (shoot.ControlPlane, error) {
	h, err := hs.of(id)
	if err != nil {
		return shoot.ControlPlane{}, err
	}
	return h.observe(ctx, id)
}

// Remove implements ports.ControlPlanes.
func (hs *Hosts) Remove(ctx context.Context, id shoot.ControlPlaneID) error {
	h, err := hs.of(id)
	if err != nil {
		return err
	}
	return h.markForRemoval(ctx, id)
}

// Subscribe implements ports.ControlPlanes.
func (hs *Hosts) Subscribe(ctx context.Context, changed func(object.Key)) {
	hs.subscribers.Add(ctx, changed)
}
