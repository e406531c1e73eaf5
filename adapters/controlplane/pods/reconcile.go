package pods

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
		h.failures.Delete(namespace)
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
	if err == nil || apierrors.IsConflict(err) {
		h.failures.Delete(namespace)
	} else {
		h.failures.Store(namespace, err.Error())
	}
	h.subscribers.Notify(s.record.Owner.Key())
	return kit.Result{Again: renewalPeriod}, err
}

func (h *host) converge(ctx context.Context, s *state) error {
	for _, o := range s.networkObjects() {
		if err := h.apply(ctx, o); err != nil {
			return err
		}
	}
	if s.record.Hibernated {
		_, err := h.stop(ctx, s)
		return err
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
	return h.start(ctx, s)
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
		if !c.CanStart(ready) {
			continue
		}
		isReady, err := h.applyWorkload(ctx, s, c)
		if err != nil {
			return err
		}
		if !isReady {
			continue
		}
		if c.StoresData && !s.hasData() {
			// This annotation changes etcd's flags. The next pass restarts etcd, before anything depends on it.
			return h.annotateClaim(ctx, s, initialisedAnnotation, "true")
		}
		if c.ServesAPI {
			if err := h.annotateClaim(ctx, s, servedAnnotation, s.record.KubernetesVersion); err != nil {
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
	return s.recordServed(ctx, h.cached)
}

// prune deletes the objects of each component that the control plane has had, and that is not among those to keep.
func (h *host) prune(ctx context.Context, s *state, keep []components.Component) error {
	for _, c := range components.All() {
		if slices.ContainsFunc(keep, func(kept components.Component) bool { return kept.Name == c.Name }) {
			continue
		}
		for _, o := range append(s.networkObjectsOf(c), blankWorkload(s.namespace, c)) {
			err := h.cached.Get(ctx, client.ObjectKeyFromObject(o), o)
			if err == nil {
				err = h.cached.Delete(ctx, o, client.DisableReadYourWritesConsistency)
			}
			if client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}

func (h *host) applyWorkload(ctx context.Context, s *state, c components.Component) (ready bool, err error) {
	image, err := s.record.imageOf(c.Name, h.options.Images)
	if err != nil {
		return false, err
	}
	if err := h.apply(ctx, s.workloadOf(c, image)); err != nil {
		return false, err
	}
	w, err := h.workload(ctx, s, c)
	return err == nil && w.isReady(s.record), err
}

// annotateClaim writes nothing if the annotation has that value already.
func (h *host) annotateClaim(ctx context.Context, s *state, key, value string) error {
	if s.claim.Annotations[key] == value {
		return nil
	}
	metav1.SetMetaDataAnnotation(&s.claim.ObjectMeta, key, value)
	return h.cached.Update(ctx, &s.claim)
}

// stop scales each component down before those that it needs, so that it can finish its writes.
func (h *host) stop(ctx context.Context, s *state) (stopped bool, err error) {
	scaleToZero := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":0}}`))
	for _, c := range slices.Backward(components.All()) {
		w, err := h.workload(ctx, s, c)
		if err == nil && w.replicas > 0 {
			err = h.cached.Patch(ctx, w.object, scaleToZero)
		}
		if err != nil || !w.hasStopped() {
			return false, err
		}
	}
	return true, nil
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
	if err := h.prune(ctx, s, nil); err != nil {
		return err
	}
	for _, o := range []client.Object{&confirmed.claim, &confirmed.secret, &confirmed.configMap} {
		if o.GetUID() == "" {
			continue
		}
		if o.GetDeletionTimestamp() != nil {
			return nil
		}
		// One object is deleted in each pass. Its disappearance triggers the next.
		exactly := client.Preconditions{UID: new(o.GetUID()), ResourceVersion: new(o.GetResourceVersion())}
		return client.IgnoreNotFound(h.cached.Delete(ctx, o, exactly, client.DisableReadYourWritesConsistency))
	}
	return nil
}
