package pods

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// renewalPeriod repeats the pass, because no event says that a certificate is about to expire.
const renewalPeriod = time.Hour

// reconcile makes one pass over the control plane in a namespace.
func (h *host) reconcile(ctx context.Context, namespace string) (kit.Result, error) {
	s, err := read(ctx, h.cached, namespace)
	if err != nil {
		return kit.Result{}, err
	}
	if !s.exists() {
		h.failures.note(namespace, nil)
		if owner, known := h.owners.LoadAndDelete(namespace); known {
			h.subscribers.Notify(owner.(object.Key))
		}
		return kit.Result{}, nil
	}
	h.owners.Store(namespace, s.record.Owner.Key())
	if s.record.Removing {
		err = h.remove(ctx, s)
	} else {
		err = h.converge(ctx, s)
	}
	h.failures.note(namespace, err)
	h.subscribers.Notify(s.record.Owner.Key())
	return kit.Result{Again: renewalPeriod}, err
}

func (h *host) converge(ctx context.Context, s *state) error {
	for _, o := range s.networkObjects() {
		if err := apply(ctx, h.cached, o); err != nil {
			return err
		}
	}
	if s.record.Hibernated {
		stopped, err := h.stop(ctx, s)
		if !stopped || !s.record.KeepEtcd {
			return err
		}
	}
	// The Service may just have changed, and the certificate needs its address.
	key := client.ObjectKey{Namespace: s.namespace, Name: components.APIService}
	if err := h.cached.Get(ctx, key, &s.service); err != nil {
		return err
	}
	if host, _ := s.address(); host == "" {
		return nil
	}
	if err := h.renew(ctx, s); err != nil {
		return err
	}
	// Pods start without these, and an earlier copy of a pull Secret may still be good.
	extras := errors.Join(h.copyPullSecrets(ctx, s), h.applyBudgets(ctx, s))
	return errors.Join(h.start(ctx, s), extras)
}

// renew brings the certificates and configuration files in the Secret up to date.
func (h *host) renew(ctx context.Context, s *state) error {
	if err := s.checkData(); err != nil {
		return err
	}
	files, err := s.plane().Complete(s.secret.Data, time.Now())
	if err != nil || maps.EqualFunc(files, s.secret.Data, bytes.Equal) {
		return err
	}
	s.secret.Data = files
	return h.cached.Update(ctx, &s.secret)
}

// start applies each component's workload once those that it needs are ready. So none crashes for want of another,
// and those that call the API server are upgraded after it.
func (h *host) start(ctx context.Context, s *state) error {
	ready := map[shoot.Component]shoot.Readiness{}
	own := s.plane().Components()
	for _, c := range own {
		if !c.CanStart(ready) || s.record.Hibernated && !c.StoresData {
			continue
		}
		isReady, err := h.deploy(ctx, s, c)
		if err != nil {
			return err
		}
		if !isReady {
			continue
		}
		if c.StoresData && !s.hasData() {
			// This annotation changes etcd's flags. The next pass restarts etcd, before anything depends on it.
			return h.annotateData(ctx, s, initialisedAnnotation, "true")
		}
		if c.ServesAPI {
			if err := h.annotateData(ctx, s, servedAnnotation, s.record.KubernetesVersion); err != nil {
				return err
			}
		}
		ready[c.Name] = shoot.Readiness{Ready: true}
	}
	if len(ready) < len(own) {
		return nil
	}
	if err := h.prune(ctx, s, own); err != nil {
		return err
	}
	if err := h.prunePullSecrets(ctx, s, h.pullSecretsInUse(s)); err != nil {
		return err
	}
	return s.recordServed(ctx, h.cached)
}

// prune deletes the objects of each component that the control plane has had, and that is not among those to keep.
func (h *host) prune(ctx context.Context, s *state, keep []components.Component) error {
	for _, c := range components.All() {
		if slices.ContainsFunc(keep, func(kept components.Component) bool { return kept.Name == c.Name }) {
			continue
		}
		objects := s.networkObjectsOf(c)
		for _, r := range s.replicasOf(c) {
			objects = append(objects, r.blankWorkload(s.namespace))
		}
		for _, o := range objects {
			if err := h.deleteIfPresent(ctx, o); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *host) deleteIfPresent(ctx context.Context, o client.Object) error {
	err := h.cached.Get(ctx, client.ObjectKeyFromObject(o), o)
	if err == nil {
		err = h.cached.Delete(ctx, o, client.Preconditions{UID: new(o.GetUID())}, client.DisableReadYourWritesConsistency)
	}
	return client.IgnoreNotFound(err)
}

func (h *host) deploy(ctx context.Context, s *state, c components.Component) (ready bool, err error) {
	if c.StoresData {
		return h.deployMembers(ctx, s, c)
	}
	if err := h.applyWorkload(ctx, s, replica{Component: c}); err != nil {
		return false, err
	}
	w, err := h.workload(ctx, s, replica{Component: c})
	return err == nil && w.isReady(s.record), err
}

func (h *host) applyWorkload(ctx context.Context, s *state, r replica) error {
	image, err := s.record.imageOf(r.Name, h.options.Images)
	if err != nil {
		return err
	}
	present, err := h.workload(ctx, s, r)
	if err != nil {
		return err
	}
	wanted := s.workloadOf(r, image)
	if deployment, ok := wanted.(*appsv1.Deployment); ok {
		deployment.Spec.Strategy = s.strategyOf(r.Component, present)
	}
	return apply(ctx, h.cached, wanted)
}

// stop scales each component down before those that it needs, so that it can finish its writes. It leaves etcd
// running if the record says so.
func (h *host) stop(ctx context.Context, s *state) (stopped bool, err error) {
	scaleToZero := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":0}}`))
	for _, c := range slices.Backward(components.All()) {
		if c.StoresData && s.record.KeepEtcd {
			continue
		}
		stopped = true
		for _, r := range s.replicasOf(c) {
			w, err := h.workload(ctx, s, r)
			if err == nil && w.replicas > 0 {
				err = h.cached.Patch(ctx, w.object, scaleToZero)
			}
			if err != nil {
				return false, err
			}
			stopped = stopped && w.hasStopped()
		}
		if !stopped {
			break
		}
	}
	return stopped, nil
}

// remove deletes the record last, so that the control plane exists until nothing of it is left.
func (h *host) remove(ctx context.Context, s *state) error {
	if stopped, err := h.stop(ctx, s); !stopped {
		return err
	}
	confirmed, err := read(ctx, h.live, s.namespace)
	if err != nil || confirmed.configMap.ResourceVersion != s.configMap.ResourceVersion {
		return err
	}
	if err := errors.Join(h.prune(ctx, s, nil), h.prunePullSecrets(ctx, s, nil)); err != nil {
		return err
	}
	if s.record.Replacing { // The receiver would keep its volume from going.
		if _, err := h.removePod(receiverName)(ctx, s); err != nil {
			return err
		}
	}
	for _, budget := range s.budgets() {
		if err := h.live.Delete(ctx, budget); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	claims := &confirmed.claims
	for _, o := range []client.Object{&claims[2], &claims[1], &claims[0], &confirmed.secret, &confirmed.configMap} {
		if o.GetUID() == "" {
			continue
		}
		if o.GetDeletionTimestamp() != nil {
			return nil
		}
		// One object is deleted in each pass. Its disappearance triggers the next.
		return h.deleteAsSeen(ctx, o)
	}
	return nil
}
