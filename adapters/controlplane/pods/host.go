package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/desired"
	"github.com/espalier-project/espalier/adapters/internal/planedata"
	"github.com/espalier-project/espalier/adapters/internal/subscribers"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// host has the control planes in one cluster.
type host struct {
	options Options
	log     *slog.Logger
	cluster *rest.Config
	// cached reads from the cache, and sees its own writes; see cached.Client.
	cached      client.Client
	live        client.Client
	subscribers *subscribers.Set
	// These are the failures of the host's three controllers.
	failures, membershipFailures, etcdFailures failures
	// owners maps a namespace to the object.Key of its Shoot, which is notified when the record has gone.
	owners sync.Map
	// etcdBackoff delays the maintenance that follows a failed one.
	etcdBackoff *flowcontrol.Backoff
}

func (h *host) ensure(ctx context.Context, spec shoot.ControlPlaneSpec) error {
	if err := desired.CheckName(spec.ID.Name); err != nil {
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
	if s.record.Replacing {
		return planedata.ErrHalfRestored
	}
	next, err := s.record.NextOrRollback(spec, s.servedAs(), s.served())
	if err != nil {
		return err
	}
	r, err := h.recordFor(s, spec, next)
	if err != nil {
		return err
	}
	err = h.ensureStorage(ctx, s, r, spec.Established)
	// A damaged control plane can be told to stop.
	if err != nil && (!s.exists() || !spec.Hibernated) {
		return asConflict(err)
	}
	return cmp.Or(asConflict(s.store(ctx, h.cached, r)), err)
}

func (h *host) recordFor(s *state, spec shoot.ControlPlaneSpec, next desired.Spec) (r record, err error) {
	r = record{Format: plainFormat, Spec: next, Service: h.options.Service, Names: spec.Names}
	r.PullSecrets = h.options.PullSecrets
	if r.Tolerance = cmp.Or(s.record.Tolerance, spec.Tolerance); r.Tolerance != "" {
		r.Format = replicatedFormat
	}
	r.Images, err = h.options.Images.images(next)
	return r, err
}

// checkOwner keeps a new Shoot from using or deleting the data of an earlier Shoot of the same name.
func (s *state) checkOwner(id shoot.ControlPlaneID) error {
	owners := []string{
		string(s.record.Owner.UID),
		s.secret.Annotations[ownerAnnotation],
		s.dataAnnotation(ownerAnnotation),
	}
	for _, uid := range owners {
		if uid != "" && uid != string(id.UID) {
			return fmt.Errorf("namespace %s holds the cluster of an earlier Shoot (UID %s) that vanished without a deletion; "+
				"back it up, then delete that namespace", s.namespace, uid)
		}
	}
	return nil
}

// ensureStorage makes the keys and the volume, but never in place of those that a cluster has had.
func (h *host) ensureStorage(ctx context.Context, s *state, r record, established bool) error {
	// The keys are made first, then the volume, then the record. If a later one exists, a missing earlier one was lost.
	if established || s.exists() || s.hasData() || s.claims[0].UID != "" {
		return s.checkData()
	}
	owned := map[string]string{ownerAnnotation: string(r.Owner.UID)}
	if s.secret.UID == "" {
		roots, err := certificates.NewRoots(s.namespace, time.Now())
		if err != nil {
			return err
		}
		secret := &corev1.Secret{ObjectMeta: s.meta(stateName, shoot.APIServer), Data: roots}
		secret.Annotations = owned
		if err := h.cached.Create(ctx, secret); err != nil {
			return err
		}
	}
	claim := s.newClaim(0, h.options)
	claim.Annotations = owned
	return h.cached.Create(ctx, claim)
}

// checkData fails if the cluster's keys or its volume are lost or damaged.
func (s *state) checkData() error {
	if s.record.Replacing {
		return planedata.ErrHalfRestored
	}
	if s.secret.UID == "" {
		return fmt.Errorf("the cluster's keys, Secret %s/%s, are missing; restore them from a backup, or delete the Shoot",
			s.namespace, stateName)
	}
	if err := s.checkVolumes(); err != nil {
		return err
	}
	if err := certificates.Files(s.secret.Data).CheckRoots(); err != nil {
		return fmt.Errorf("in Secret %s/%s, %w", s.namespace, stateName, err)
	}
	return nil
}

func (h *host) markForRemoval(ctx context.Context, id shoot.ControlPlaneID) error {
	if desired.CheckName(id.Name) != nil {
		return nil //nolint:nilerr // ensure refuses such a name, so nothing has been stored under it.
	}
	s, err := read(ctx, h.cached, string(id.Name))
	if err != nil {
		return err
	}
	// Another Shoot's data is an error here, because after a success the caller deletes the namespace with all in it.
	if err := s.checkOwner(id); err != nil || !s.belongsTo(id) {
		return err
	}
	r := s.record
	r.Hibernated, r.KeepEtcd, r.Removing = true, false, true
	return asConflict(s.store(ctx, h.cached, r))
}

func asConflict(err error) error {
	if apierrors.IsConflict(err) {
		return fmt.Errorf("%w: %w", ports.ErrConflict, err)
	}
	return err
}
