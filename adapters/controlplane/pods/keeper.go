package pods

import (
	"bytes"
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// No event says that a certificate is due.
const renewalPeriod = time.Hour

// keep makes one pass over the control plane in a namespace.
func (h *host) keep(ctx context.Context, namespace string) (kit.Result, error) {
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
	for _, o := range s.surroundings() {
		if err := h.apply(ctx, o); err != nil {
			return err
		}
	}
	if s.record.Hibernated {
		_, err := h.stop(ctx, s)
		return err
	}
	// The Service may just have changed, and the certificate needs its address.
	if err := h.cached.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: string(shoot.APIServer)}, &s.service); err != nil {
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

func (h *host) renew(ctx context.Context, s *state) error {
	if err := s.checkData(); err != nil {
		return err
	}
	files, err := s.plane().Complete(s.files.Data, time.Now())
	if err != nil || maps.EqualFunc(files, s.files.Data, bytes.Equal) {
		return err
	}
	s.files.Data = files
	return h.cached.Update(ctx, &s.files)
}

// start gives each component its turn when the one before is ready, so that none
// crashes for want of another, and none is newer than the API server.
func (h *host) start(ctx context.Context, s *state) error {
	for _, component := range shoot.Components() {
		if err := h.apply(ctx, s.workloadOf(component)); err != nil {
			return err
		}
		if w, err := h.workload(ctx, s, component); err != nil || !w.isReady(s.record) {
			return err
		}
		if component == shoot.Etcd && !s.hasData() {
			// The mark changes etcd's flags. The next pass restarts it, before anything depends on it.
			metav1.SetMetaDataAnnotation(&s.claim.ObjectMeta, initialisedAnnotation, "true")
			return h.cached.Update(ctx, &s.claim)
		}
		if component == shoot.APIServer && s.claim.Annotations[servedAnnotation] != s.record.KubernetesVersion {
			metav1.SetMetaDataAnnotation(&s.claim.ObjectMeta, servedAnnotation, s.record.KubernetesVersion)
			if err := h.cached.Update(ctx, &s.claim); err != nil {
				return err
			}
		}
	}
	return s.noteServed(ctx, h.cached)
}

// stop ends with etcd, so that the others can finish their writes.
func (h *host) stop(ctx context.Context, s *state) (stopped bool, err error) {
	for _, component := range slices.Backward(shoot.Components()) {
		w, err := h.workload(ctx, s, component)
		if err == nil && w.replicas > 0 {
			err = h.cached.Patch(ctx, w.object, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"replicas":0}}`)))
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
	if err != nil || confirmed.stored.ResourceVersion != s.stored.ResourceVersion {
		return err
	}
	doomed := s.surroundings()
	for _, component := range shoot.Components() {
		doomed = append(doomed, blankWorkload(s.namespace, component))
	}
	for _, o := range doomed {
		if err := h.cached.Delete(ctx, o, client.DisableReadYourWritesConsistency); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	for _, o := range []client.Object{&confirmed.claim, &confirmed.files, &confirmed.stored} {
		if o.GetUID() == "" {
			continue
		} else if o.GetDeletionTimestamp() != nil {
			return nil
		}
		// Its going brings the next pass.
		exactly := client.Preconditions{UID: new(o.GetUID()), ResourceVersion: new(o.GetResourceVersion())}
		return client.IgnoreNotFound(h.cached.Delete(ctx, o, exactly, client.DisableReadYourWritesConsistency))
	}
	return nil
}

// apply writes an object, unless it has every field as wanted. What others have added stays.
func (h *host) apply(ctx context.Context, wanted client.Object) error {
	kind, err := h.cached.GroupVersionKindFor(wanted)
	if err != nil {
		return err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(wanted)
	if err != nil {
		return err
	}
	delete(fields, "status")
	applied := &unstructured.Unstructured{Object: fields}
	// The digest tells when a field is no longer wanted.
	annotations := map[string]string{digestAnnotation: digest.Of(fields)}
	maps.Copy(annotations, wanted.GetAnnotations())
	applied.SetAnnotations(annotations)

	stored := reflect.New(reflect.TypeOf(wanted).Elem()).Interface().(client.Object)
	if err := h.cached.Get(ctx, client.ObjectKeyFromObject(wanted), stored); client.IgnoreNotFound(err) != nil {
		return err
	}
	if have, err := runtime.DefaultUnstructuredConverter.ToUnstructured(stored); err != nil || equality.Semantic.DeepDerivative(fields, have) {
		return err
	}
	applied.SetGroupVersionKind(kind)
	text, err := applied.MarshalJSON()
	if err != nil {
		return err
	}
	return h.cached.Patch(ctx, wanted, client.RawPatch(types.ApplyPatchType, text), client.ForceOwnership)
}
