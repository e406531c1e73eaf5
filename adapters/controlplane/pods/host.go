// Package pods runs control planes as pods, each in its Shoot's namespace on the Seed.
//
// Ensure only stores what is wanted. A controller of the host's own makes the
// objects from that, and keeps them so, whatever the Shoot's operations do.
package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/order"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// host implements ports.ControlPlanes in one cluster.
type host struct {
	options Options
	// cached waits for its own writes.
	cached      client.Client
	live        client.Reader
	subscribers order.Subscribers
	// By namespace, failures has what the last pass failed with, and owners whom to tell that the record has gone.
	failures, owners sync.Map
}

// Serve hosts control planes in a cluster for as long as use runs. It ends use's context if it cannot go on.
func Serve(ctx context.Context, cluster *rest.Config, options Options, log *slog.Logger, use func(context.Context, ports.ControlPlanes) error) error {
	m, err := newManager(cluster, log)
	if err != nil {
		return err
	}
	h := &host{options: options, live: m.GetAPIReader()}
	if h.cached, err = client.New(cluster, client.Options{
		HTTPClient: m.GetHTTPClient(), Mapper: m.GetRESTMapper(), FieldOwner: "espalier",
		Cache: &client.CacheOptions{Reader: m.GetCache(), EnableReadYourWritesConsistency: new(true)},
	}); err != nil {
		return err
	}
	keeper, err := kit.New(m, kit.Options[string]{
		Name: "control-plane-pods", Workers: 10, Logger: log, Reconcile: h.keep,
		PassTimeout: time.Minute, MaxBackoff: 30 * time.Second, GracePeriod: time.Nanosecond, // A pass can be cut anywhere.
	}, watches(m.GetCache())...)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	running.Go(func() { end(m.Start(ctx)) })
	select {
	case <-keeper.Started():
		return use(ctx, h)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func newManager(cluster *rest.Config, log *slog.Logger) (manager.Manager, error) {
	ours, err := labels.Parse(componentLabel)
	if err != nil {
		return nil, err
	}
	return manager.New(cluster, manager.Options{
		Cache:  cache.Options{DefaultLabelSelector: ours, DefaultTransform: cache.TransformStripManagedFields()},
		Logger: logr.FromSlogHandler(log.Handler()), Metrics: metricsserver.Options{BindAddress: "0"},
	})
}

func watches(informers cache.Informers) (all []kit.Watch[string]) {
	for _, kind := range []client.Object{
		&corev1.ConfigMap{}, &corev1.Secret{}, &corev1.PersistentVolumeClaim{}, &corev1.Service{}, &corev1.Pod{},
		&appsv1.Deployment{}, &appsv1.StatefulSet{}, &networkingv1.NetworkPolicy{},
	} {
		all = append(all, kit.Map(informers, kind, func(_ context.Context, o client.Object) ([]string, error) { return []string{o.GetNamespace()}, nil }))
	}
	return all
}

func (h *host) Ensure(ctx context.Context, spec shoot.ControlPlaneSpec) error {
	if err := order.CheckName(spec.ID.Name); err != nil {
		return err
	}
	s, err := read(ctx, h.cached, string(spec.ID.Name))
	if err != nil {
		return err
	}
	if err := s.checkOwner(spec); err != nil {
		return err
	}
	r := record{Format: formatVersion, Service: h.options.Service, Names: spec.Names}
	if r.Order, err = s.record.Follow(spec, s.claim.Annotations[servedAnnotation]); err != nil {
		return err
	}
	if r.Images, err = h.options.Images.images(r.KubernetesVersion); err != nil {
		return err
	}
	// The record comes last, so a control plane without one has never run.
	if err := h.provide(ctx, s, r, spec.Established); err != nil {
		return asConflict(err)
	}
	return asConflict(s.store(ctx, h.cached, r))
}

// checkOwner keeps a new Shoot from the data of a namesake. Nobody has confirmed its loss.
func (s *state) checkOwner(spec shoot.ControlPlaneSpec) error {
	if s.record.Removing {
		return errors.New("the control plane is being removed")
	}
	for _, uid := range []string{string(s.record.Owner.UID), s.files.Annotations[ownerAnnotation], s.claim.Annotations[ownerAnnotation]} {
		if uid != "" && uid != string(spec.ID.UID) {
			return fmt.Errorf("namespace %s holds the cluster of an earlier Shoot (UID %s) that vanished without a deletion; back it up, then delete that namespace", s.namespace, uid)
		}
	}
	return nil
}

// provide makes the keys and the volume, but never in place of those that a cluster has had.
func (h *host) provide(ctx context.Context, s *state, r record, established bool) error {
	if established || s.exists() {
		return s.checkData()
	}
	owned := map[string]string{ownerAnnotation: string(r.Owner.UID)}
	if s.files.UID == "" {
		roots, err := r.Plane(s.namespace).NewRoots(time.Now())
		if err != nil {
			return err
		}
		secret := &corev1.Secret{ObjectMeta: s.meta(stateName, shoot.APIServer), Data: roots}
		secret.Annotations = owned
		if err := h.cached.Create(ctx, secret); err != nil {
			return err
		}
	}
	if s.claim.UID != "" {
		return nil
	}
	claim := s.newClaim(h.options)
	claim.Annotations = owned
	return h.cached.Create(ctx, claim)
}

func (s *state) checkData() error {
	switch {
	case s.files.UID == "":
		return fmt.Errorf("the cluster's keys, Secret %s/%s, are missing; restore them from a backup, or delete the Shoot", s.namespace, stateName)
	case s.claim.UID == "":
		return fmt.Errorf("the cluster's data, PersistentVolumeClaim %s/%s, is missing; restore it from a backup, or delete the Shoot", s.namespace, claimName)
	}
	return nil
}

func (h *host) Observe(ctx context.Context, id shoot.ControlPlaneID) (shoot.ControlPlane, error) {
	if id.Name == "" {
		return shoot.ControlPlane{}, nil
	}
	s, err := read(ctx, h.cached, string(id.Name))
	if err != nil || !s.belongsTo(id) {
		return shoot.ControlPlane{}, err
	}
	plane := s.plane()
	observed := shoot.ControlPlane{
		Exists: true, Running: !s.record.Hibernated, KubernetesVersion: s.record.KubernetesVersion,
		Components: map[shoot.Component]shoot.Readiness{}, Access: plane.Access(s.files.Data), Expiry: controlplane.Files(s.files.Data).Expiry(),
	}
	failure, _ := h.failures.Load(s.namespace)
	obstacle, _ := failure.(string)
	if host, port := s.address(); host != "" {
		observed.Access.URL = "https://" + hostPort(host, port)
	} else {
		observed.Access.URL, obstacle = "", cmp.Or(obstacle, fmt.Sprintf("Service %s/%s has no address yet", s.namespace, shoot.APIServer))
	}
	for _, component := range shoot.Components() {
		w, err := h.workload(ctx, s, component)
		if err != nil {
			return shoot.ControlPlane{}, err
		}
		health := shoot.Readiness{Ready: w.isReady(s.record)}
		if !health.Ready {
			health.Problem = cmp.Or(obstacle, w.problem())
		}
		observed.Components[component], observed.Running = health, observed.Running || !w.hasStopped()
	}
	return observed, nil
}

func (h *host) Remove(ctx context.Context, id shoot.ControlPlaneID) error {
	if id.Name == "" {
		return nil
	}
	s, err := read(ctx, h.cached, string(id.Name))
	if err != nil || !s.belongsTo(id) {
		return err
	}
	r := s.record
	r.Hibernated, r.Removing = true, true
	return asConflict(s.store(ctx, h.cached, r))
}

func (h *host) Subscribe(ctx context.Context, changed func(object.Key)) {
	h.subscribers.Add(ctx, changed)
}

func asConflict(err error) error {
	if apierrors.IsConflict(err) {
		return fmt.Errorf("%w: %w", ports.ErrConflict, err)
	}
	return err
}
