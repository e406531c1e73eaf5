// Package simulator stands in for providers. Like any extension it sees only the
// Seed's API, but it creates nothing: it only answers.
package simulator

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
)

const finalizer = "espalier.dev/simulator"

// Simulator answers the objects of one Seed.
type Simulator struct {
	// Client writes the extension objects. Live does all else, so that nothing more is cached.
	Client, Live client.Client
}

// Answer makes one pass over an object, and returns when a delay ends.
func (s Simulator) Answer(
	ctx context.Context, kind extension.Kind, o extensionsv1alpha1.Object, now time.Time,
) (time.Duration, error) {
	owner, err := s.shootOf(ctx, o)
	if err != nil {
		return 0, err
	}
	script, err := Parse(cmp.Or(o.GetAnnotations()[Annotation], owner.Annotations[Annotation]))
	if err != nil {
		return 0, s.finish(ctx, o, func() {
			fail(o, gardenv1beta1.ErrorConfigurationProblem, fmt.Sprintf("Annotation %s: %v", Annotation, err), now)
		})
	}
	b := script.For(extension.Resource{Kind: kind, Type: o.GetExtensionSpec().GetExtensionType()})
	// Without the time of a request, no delay is left.
	requested, _ := time.Parse(time.RFC3339Nano, o.GetAnnotations()[constants.GardenerTimestamp])
	left := requested.Add(b.Delay).Sub(now)
	terminating := o.GetDeletionTimestamp() != nil
	switch {
	case terminating && object.Truthy(owner.Annotations[constants.AnnotationConfirmationForceDeletion]):
		return 0, s.release(ctx, o)
	case b.Silent:
		return 0, nil
	case !terminating && !triggered(o) && stateOf(o) == gardenv1beta1.LastOperationStateSucceeded:
		return 0, s.finish(ctx, o, func() { reportHealth(kind, o, b, now) })
	case left > 0:
		return left, s.finish(ctx, o, func() {
			report(o, gardenv1beta1.LastOperationStateProcessing, "Simulating a delay.", now)
		})
	case b.Fails:
		return 0, s.finish(ctx, o, func() { fail(o, b.Code, "This error is simulated.", now) })
	case terminating:
		return 0, s.release(ctx, o)
	}
	return 0, s.succeed(ctx, kind, o, owner, b, now)
}

// shootOf returns an empty Shoot for an object that belongs to none.
func (s Simulator) shootOf(ctx context.Context, o client.Object) (*gardenv1beta1.Shoot, error) {
	cluster, owner := &extensionsv1alpha1.Cluster{}, &gardenv1beta1.Shoot{}
	if err := s.Live.Get(ctx, client.ObjectKey{Name: o.GetNamespace()}, cluster); err != nil {
		return owner, client.IgnoreNotFound(err)
	}
	return owner, json.Unmarshal(cluster.Spec.Shoot.Raw, owner)
}

func (s Simulator) succeed(
	ctx context.Context,
	kind extension.Kind,
	o extensionsv1alpha1.Object,
	owner *gardenv1beta1.Shoot,
	b Behaviour,
	now time.Time,
) error {
	userData := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: o.GetNamespace(), Name: "osc-result-" + o.GetName()},
		StringData: map[string]string{
			extensionsv1alpha1.OperatingSystemConfigSecretDataKey: "# Simulated: no machine boots from this.\n",
		},
	}
	system, _ := o.(*extensionsv1alpha1.OperatingSystemConfig)
	boots := system != nil && system.Spec.Purpose == extensionsv1alpha1.OperatingSystemConfigPurposeProvision
	if boots {
		if err := controllerutil.SetOwnerReference(o, userData, s.Live.Scheme()); err != nil {
			return err
		}
		if err := s.Live.Create(ctx, userData); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return s.finish(ctx, o, func() {
		report(o, gardenv1beta1.LastOperationStateSucceeded, "Simulated: nothing was created.", now)
		reportHealth(kind, o, b, now)
		if boots {
			system.Status.CloudConfig = &extensionsv1alpha1.CloudConfig{
				SecretRef: corev1.SecretReference{Namespace: userData.Namespace, Name: userData.Name},
			}
		}
		if infrastructure, ok := o.(*extensionsv1alpha1.Infrastructure); ok {
			const simulated = `{"apiVersion":"espalier.dev/v1","kind":"Simulated"}`
			infrastructure.Status.ProviderStatus = &runtime.RawExtension{Raw: []byte(simulated)}
			if n := owner.Spec.Networking; n != nil {
				infrastructure.Status.NodesCIDR = n.Nodes
			}
		}
	})
}

// finish writes the status before it takes the trigger off, so that an old answer never passes for the new one.
func (s Simulator) finish(ctx context.Context, o extensionsv1alpha1.Object, setStatus func()) error {
	before := o.DeepCopyObject().(extensionsv1alpha1.Object)
	setStatus()
	if !equality.Semantic.DeepEqual(before, o) {
		if err := s.Client.Status().Patch(ctx, o, kube.LockedPatch(before)); err != nil {
			return err
		}
	}
	before = o.DeepCopyObject().(extensionsv1alpha1.Object)
	delete(o.GetAnnotations(), constants.GardenerOperation)
	addedFinalizer := o.GetDeletionTimestamp() == nil && controllerutil.AddFinalizer(o, finalizer)
	if !addedFinalizer && !triggered(before) {
		return nil
	}
	return s.Client.Patch(ctx, o, kube.LockedPatch(before))
}

func (s Simulator) release(ctx context.Context, o client.Object) error {
	before := o.DeepCopyObject().(client.Object)
	if !controllerutil.RemoveFinalizer(o, finalizer) {
		return nil
	}
	return s.Client.Patch(ctx, o, kube.LockedPatch(before))
}

func triggered(o client.Object) bool { return o.GetAnnotations()[constants.GardenerOperation] != "" }
