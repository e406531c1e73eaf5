package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/blueprint"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/order"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// foundNoData is in the last words of an etcd that must not start afresh, and has nothing else to start from.
const foundNoData = "cannot fetch cluster info from peer urls"

// host has the control planes in one cluster.
type host struct {
	options Options
	// cached waits for its own writes.
	cached      client.Client
	live        client.Reader
	subscribers *order.Subscribers
	// By namespace, failures has what the last pass failed with, and owners whom to tell that the record has gone.
	failures, owners sync.Map
}

func (h *host) ensure(ctx context.Context, spec shoot.ControlPlaneSpec) error {
	if err := order.CheckName(spec.ID.Name); err != nil {
		return err
	}
	s, err := read(ctx, h.cached, string(spec.ID.Name))
	if err != nil {
		return err
	}
	if s.record.Removing {
		return errors.New("the control plane is being removed")
	}
	if err := s.checkOwner(spec.ID); err != nil {
		return err
	}
	r := record{Format: formatVersion, Service: h.options.Service, Names: spec.Names}
	if r.Order, err = s.record.FollowOrReturn(spec, s.claim.Annotations[servedAnnotation], s.served()); err != nil {
		return err
	}
	if r.Images, err = h.options.Images.images(r.KubernetesVersion); err != nil {
		return err
	}
	err = h.provide(ctx, s, r, spec.Established)
	// A damaged control plane can be told to stop.
	if err != nil && (!s.exists() || !spec.Hibernated) {
		return asConflict(err)
	}
	return cmp.Or(asConflict(s.store(ctx, h.cached, r)), err)
}

// checkOwner keeps a new Shoot from the data of a namesake. Nobody has confirmed its loss.
func (s *state) checkOwner(id shoot.ControlPlaneID) error {
	for _, uid := range []string{string(s.record.Owner.UID), s.files.Annotations[ownerAnnotation], s.claim.Annotations[ownerAnnotation]} {
		if uid != "" && uid != string(id.UID) {
			return fmt.Errorf("namespace %s holds the cluster of an earlier Shoot (UID %s) that vanished without a deletion; back it up, then delete that namespace", s.namespace, uid)
		}
	}
	return nil
}

// provide makes the keys and the volume, but never in place of those that a cluster has had.
func (h *host) provide(ctx context.Context, s *state, r record, established bool) error {
	// They are made in the order keys, volume, record.
	if established || s.exists() || s.claim.UID != "" {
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
	case s.claim.DeletionTimestamp != nil:
		return fmt.Errorf("the cluster's data, PersistentVolumeClaim %s/%s, is being deleted, and goes when etcd stops; back it up now", s.namespace, claimName)
	case s.claim.Status.Phase == corev1.ClaimLost:
		return fmt.Errorf("the volume of PersistentVolumeClaim %s/%s is missing; restore it from a backup, or delete the Shoot", s.namespace, claimName)
	}
	if err := blueprint.Files(s.files.Data).CheckRoots(); err != nil {
		return fmt.Errorf("in Secret %s/%s, %w", s.namespace, stateName, err)
	}
	return nil
}

func (h *host) observe(ctx context.Context, id shoot.ControlPlaneID) (shoot.ControlPlane, error) {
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
		Components: map[shoot.Component]shoot.Readiness{}, Access: plane.Access(s.files.Data), Expiry: blueprint.Files(s.files.Data).Expiry(),
		Failures: map[shoot.Component]int{}, LastServed: s.served().SettingsFor(s.record.KubernetesVersion),
	}
	if err := s.checkData(); err != nil && !s.record.Removing {
		observed.Damage = err.Error()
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
			observed.Failures[component] = w.failures(s.record)
		}
		if component == shoot.Etcd && strings.Contains(health.Problem, foundNoData) {
			observed.Damage = fmt.Sprintf("the volume of PersistentVolumeClaim %s/%s is empty; restore it from a backup, or delete the Shoot", s.namespace, claimName)
			health.Problem = observed.Damage
		}
		observed.Components[component], observed.Running = health, observed.Running || !w.hasStopped()
	}
	return observed, nil
}

func (h *host) markForRemoval(ctx context.Context, id shoot.ControlPlaneID) error {
	if order.CheckName(id.Name) != nil {
		return nil //nolint:nilerr // ensure refuses such a name, so nothing has been stored under it.
	}
	s, err := read(ctx, h.cached, string(id.Name))
	if err != nil {
		return err
	}
	// A success would have the namespace deleted, with all that is in it.
	if err := s.checkOwner(id); err != nil || !s.belongsTo(id) {
		return err
	}
	r := s.record
	r.Hibernated, r.Removing = true, true
	return asConflict(s.store(ctx, h.cached, r))
}

func asConflict(err error) error {
	if apierrors.IsConflict(err) {
		return fmt.Errorf("%w: %w", ports.ErrConflict, err)
	}
	return err
}
