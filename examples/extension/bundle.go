package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
)

const (
	extensionType = "bundle"
	finalizer     = "example.com/bundle"
)

// bundle answers Extension objects. It never talks to a Shoot: a ManagedResource
// has the manifests applied, repaired and pruned there.
type bundle struct {
	seed      client.Client
	manifests []byte
}

func (b bundle) reconcile(ctx context.Context, key client.ObjectKey) (kit.Result, error) {
	e := &extensionsv1alpha1.Extension{}
	if err := b.seed.Get(ctx, key, e); err != nil || e.Spec.Type != extensionType {
		return kit.Result{}, client.IgnoreNotFound(err)
	}
	resource := &resourcesv1alpha1.ManagedResource{
		ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: "extension-" + extensionType},
	}
	switch {
	case e.DeletionTimestamp != nil:
		return kit.Result{}, b.remove(ctx, e, resource)
	case e.Annotations[constants.GardenerOperation] == constants.GardenerOperationWaitForState:
		return kit.Result{}, nil // The Shoot is arriving from another Seed.
	case operationOf(e) == gardenv1beta1.LastOperationTypeMigrate:
		return kit.Result{}, b.answer(ctx, e, gardenv1beta1.LastOperationStateSucceeded, "The bundle stays in the cluster.")
	case controllerutil.AddFinalizer(e, finalizer):
		return kit.Result{}, b.seed.Update(ctx, e)
	}
	if err := b.handOver(ctx, e, resource); err != nil {
		return kit.Result{}, err
	}
	asleep, err := b.isHibernated(ctx, e)
	if err != nil {
		return kit.Result{}, err
	}
	state, description := progressOf(resource, asleep)
	return kit.Result{}, b.answer(ctx, e, state, description)
}

// operationOf returns Migrate from the request to let go of the object until the next request.
func operationOf(e *extensionsv1alpha1.Extension) gardenv1beta1.LastOperationType {
	request, last := e.Annotations[constants.GardenerOperation], e.Status.LastOperation
	hasMigrated := last != nil && last.Type == gardenv1beta1.LastOperationTypeMigrate
	if request == constants.GardenerOperationMigrate || request == "" && hasMigrated {
		return gardenv1beta1.LastOperationTypeMigrate
	}
	return gardenv1beta1.LastOperationTypeReconcile
}

// handOver names the Secret after its content, so that another bundle is another generation of the resource.
func (b bundle) handOver(
	ctx context.Context,
	e *extensionsv1alpha1.Extension,
	resource *resourcesv1alpha1.ManagedResource,
) error {
	name := fmt.Sprintf("%s-%.4x", resource.Name, sha256.Sum256(b.manifests))
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: name}}
	if _, err := controllerutil.CreateOrPatch(ctx, b.seed, secret, func() error {
		secret.Data = map[string][]byte{"bundle.yaml": b.manifests}
		return controllerutil.SetControllerReference(e, secret, b.seed.Scheme())
	}); err != nil {
		return err
	}
	_, err := controllerutil.CreateOrPatch(ctx, b.seed, resource, func() error {
		resource.Spec.SecretRefs = []corev1.LocalObjectReference{{Name: secret.Name}}
		return controllerutil.SetControllerReference(e, resource, b.seed.Scheme())
	})
	return err
}

// isHibernated reads the Cluster, which is how an extension sees the Shoot.
func (b bundle) isHibernated(ctx context.Context, e *extensionsv1alpha1.Extension) (bool, error) {
	cluster, shoot := &extensionsv1alpha1.Cluster{}, &gardenv1beta1.Shoot{}
	if err := b.seed.Get(ctx, client.ObjectKey{Name: e.Namespace}, cluster); err != nil {
		return false, err
	}
	err := json.Unmarshal(cluster.Spec.Shoot.Raw, shoot)
	h := shoot.Spec.Hibernation
	return h != nil && h.Enabled != nil && *h.Enabled, err
}

func progressOf(resource *resourcesv1alpha1.ManagedResource, asleep bool) (gardenv1beta1.LastOperationState, string) {
	conditions := resource.Status.Conditions
	applied := slices.IndexFunc(conditions, func(c gardenv1beta1.Condition) bool {
		return c.Type == resourcesv1alpha1.ResourcesApplied
	})
	outdated := resource.Status.ObservedGeneration != resource.Generation
	switch {
	case asleep:
		return gardenv1beta1.LastOperationStateSucceeded, "The bundle is applied when the cluster wakes."
	case applied < 0 || outdated || conditions[applied].Status == gardenv1beta1.ConditionProgressing:
		return gardenv1beta1.LastOperationStateProcessing, "The bundle is being applied."
	case conditions[applied].Status == gardenv1beta1.ConditionTrue:
		return gardenv1beta1.LastOperationStateSucceeded, "The bundle is applied."
	}
	return gardenv1beta1.LastOperationStateError, conditions[applied].Message
}

// answer writes the status before it takes the trigger off, so that an old answer never passes for the new one.
func (b bundle) answer(
	ctx context.Context,
	e *extensionsv1alpha1.Extension,
	state gardenv1beta1.LastOperationState,
	description string,
) error {
	_, triggered := e.Annotations[constants.GardenerOperation]
	last := e.Status.LastOperation
	if !triggered && last != nil && last.Description == description {
		return nil
	}
	e.Status.ObservedGeneration, e.Status.LastError = e.Generation, nil
	e.Status.LastOperation = &gardenv1beta1.LastOperation{
		Type:           operationOf(e),
		State:          state,
		Description:    description,
		LastUpdateTime: metav1.Now(),
	}
	if state == gardenv1beta1.LastOperationStateError {
		e.Status.LastError = &gardenv1beta1.LastError{Description: description}
	}
	if err := b.seed.Status().Update(ctx, e); err != nil {
		return err
	}
	slog.Info(description, "shoot", e.Namespace)
	delete(e.Annotations, constants.GardenerOperation)
	return b.seed.Update(ctx, e)
}

// remove takes the finalizer off once the ManagedResource, and with it the bundle, is gone.
func (b bundle) remove(
	ctx context.Context,
	e *extensionsv1alpha1.Extension,
	resource *resourcesv1alpha1.ManagedResource,
) error {
	if err := b.seed.Delete(ctx, resource); !apierrors.IsNotFound(err) {
		return err
	}
	controllerutil.RemoveFinalizer(e, finalizer)
	return client.IgnoreNotFound(b.seed.Update(ctx, e))
}
