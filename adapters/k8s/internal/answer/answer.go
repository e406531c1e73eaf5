// Package answer is how an extension answers one of its objects. The simulator and provider "local" share it.
package answer

import (
	"context"
	"encoding/json"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
)

// The finalizers of the simulator and of provider "local". An object has both if the operator has switched from one
// to the other.
const (
	SimulatorFinalizer = "espalier.dev/simulator"
	ProviderFinalizer  = "espalier.dev/provider-local"
)

// Triggered reports whether Espalier has asked for a reconciliation that has not been taken up.
func Triggered(o client.Object) bool { return requestOf(o) != "" && !WaitsForState(o) }

func requestOf(o client.Object) string { return o.GetAnnotations()[constants.GardenerOperation] }

// WaitsForState is true for an object that must be left alone until it has the state from its last Seed.
func WaitsForState(o client.Object) bool {
	return requestOf(o) == constants.GardenerOperationWaitForState
}

// IsMigrating is true from the request to let go of an object until a request to take it up again.
func IsMigrating(o extensionsv1alpha1.Object) bool {
	return operationType(o) == gardenv1beta1.LastOperationTypeMigrate
}

// operationType returns the type of the operation to report on an object that is not being deleted.
func operationType(o extensionsv1alpha1.Object) gardenv1beta1.LastOperationType {
	last := ptr.Deref(o.GetExtensionStatus().GetLastOperation(), gardenv1beta1.LastOperation{})
	isReconciled := last.Type == gardenv1beta1.LastOperationTypeReconcile ||
		last.Type == gardenv1beta1.LastOperationTypeDelete
	switch {
	case requestOf(o) == constants.GardenerOperationMigrate:
		return gardenv1beta1.LastOperationTypeMigrate
	case requestOf(o) == constants.GardenerOperationRestore:
		return gardenv1beta1.LastOperationTypeRestore
	case last.Type == "":
		return gardenv1beta1.LastOperationTypeCreate
	case last.Type == gardenv1beta1.LastOperationTypeMigrate,
		last.State != gardenv1beta1.LastOperationStateSucceeded && !isReconciled:
		return last.Type
	}
	return gardenv1beta1.LastOperationTypeReconcile
}

// ShootOf returns the Shoot in the Cluster object of o's namespace, or an empty Shoot if there is no Cluster.
func ShootOf(ctx context.Context, live client.Reader, o client.Object) (*gardenv1beta1.Shoot, error) {
	cluster, owner := &extensionsv1alpha1.Cluster{}, &gardenv1beta1.Shoot{}
	if err := live.Get(ctx, client.ObjectKey{Name: o.GetNamespace()}, cluster); err != nil {
		return owner, client.IgnoreNotFound(err)
	}
	return owner, json.Unmarshal(cluster.Spec.Shoot.Raw, owner)
}

// Finish writes the status before it takes the trigger off, so that an old answer never passes for the new one.
// It adds the finalizer, unless that is empty.
func Finish(
	ctx context.Context, c client.Client, o extensionsv1alpha1.Object, finalizer string, setStatus func(),
) error {
	before := o.DeepCopyObject().(extensionsv1alpha1.Object)
	setStatus()
	if !equality.Semantic.DeepEqual(before, o) {
		if err := c.Status().Patch(ctx, o, kube.LockedPatch(before)); err != nil {
			return err
		}
	}
	before = o.DeepCopyObject().(extensionsv1alpha1.Object)
	delete(o.GetAnnotations(), constants.GardenerOperation)
	addedFinalizer := finalizer != "" && o.GetDeletionTimestamp() == nil && controllerutil.AddFinalizer(o, finalizer)
	if !addedFinalizer && !Triggered(before) {
		return nil
	}
	return c.Patch(ctx, o, kube.LockedPatch(before))
}

// Release takes the finalizer off.
func Release(ctx context.Context, c client.Client, o client.Object, finalizer string) error {
	before := o.DeepCopyObject().(client.Object)
	if !controllerutil.RemoveFinalizer(o, finalizer) {
		return nil
	}
	return c.Patch(ctx, o, kube.LockedPatch(before))
}

// CloudConfig creates the Secret with the user data of an OperatingSystemConfig that machines boot with, and returns
// the reference for its status. For any other object it returns nil.
func CloudConfig(
	ctx context.Context, live client.Client, o client.Object, userData string,
) (*extensionsv1alpha1.CloudConfig, error) {
	system, _ := o.(*extensionsv1alpha1.OperatingSystemConfig)
	if system == nil || system.Spec.Purpose != extensionsv1alpha1.OperatingSystemConfigPurposeProvision {
		return nil, nil
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: o.GetNamespace(), Name: "osc-result-" + o.GetName()},
		StringData: map[string]string{extensionsv1alpha1.OperatingSystemConfigSecretDataKey: userData},
	}
	if err := controllerutil.SetOwnerReference(o, secret, live.Scheme()); err != nil {
		return nil, err
	}
	reference := corev1.SecretReference{Namespace: secret.Namespace, Name: secret.Name}
	return &extensionsv1alpha1.CloudConfig{SecretRef: reference}, client.IgnoreAlreadyExists(live.Create(ctx, secret))
}

// StateOf returns the state of the last operation, or "" if there is none.
func StateOf(o extensionsv1alpha1.Object) gardenv1beta1.LastOperationState {
	if op := o.GetExtensionStatus().GetLastOperation(); op != nil {
		return op.State
	}
	return ""
}

// Report sets the last operation. An unchanged one keeps its time, or each write would bring another pass.
func Report(o extensionsv1alpha1.Object, state gardenv1beta1.LastOperationState, description string, now time.Time) {
	status := o.GetExtensionStatus()
	last := status.GetLastOperation()
	op := &gardenv1beta1.LastOperation{
		Type:           operationType(o),
		State:          state,
		Description:    description,
		LastUpdateTime: metav1.NewTime(now),
	}
	if o.GetDeletionTimestamp() != nil {
		op.Type = gardenv1beta1.LastOperationTypeDelete
	}
	if state == gardenv1beta1.LastOperationStateSucceeded {
		op.Progress = 100
	}
	if last != nil && last.Type == op.Type && last.State == state && !Triggered(o) {
		op.LastUpdateTime = last.LastUpdateTime
	}
	status.SetLastOperation(op)
	status.SetLastError(nil)
	status.SetObservedGeneration(o.GetGeneration())
}

// Fail sets the last operation and the last error. The code may be empty.
func Fail(o extensionsv1alpha1.Object, code gardenv1beta1.ErrorCode, description string, now time.Time) {
	Report(o, gardenv1beta1.LastOperationStateError, description, now)
	status := o.GetExtensionStatus()
	failure := &gardenv1beta1.LastError{
		Description:    description,
		LastUpdateTime: new(status.GetLastOperation().LastUpdateTime),
	}
	if code != "" {
		failure.Codes = []gardenv1beta1.ErrorCode{code}
	}
	status.SetLastError(failure)
}
