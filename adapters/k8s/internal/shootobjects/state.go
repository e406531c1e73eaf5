package shootobjects

import (
	"context"
	"fmt"
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/extensions"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// persistLabel marks the Secrets that extensions' secrets managers need on the next Seed too.
const persistLabel = "persist"

type resourceRef = autoscalingv1.CrossVersionObjectReference

// savedState returns the spec of the Shoot's ShootState. If there is none, or if that belongs to an earlier Shoot of
// the same name, it returns an empty spec, or fails if the state is required.
func (p port) savedState(ctx context.Context, of object.Meta, required bool) (gardenv1beta1.ShootStateSpec, error) {
	stored := &gardenv1beta1.ShootState{}
	err := p.garden.Get(ctx, ports.Live, client.ObjectKey(of.Key), stored)
	if owner := metav1.GetControllerOf(stored); owner != nil && object.UID(owner.UID) != of.UID {
		stored = &gardenv1beta1.ShootState{}
	}
	if err == nil && required && stored.Name == "" {
		err = fmt.Errorf("ShootState %s is missing, and the extensions need it to find their resources again; "+
			"put it back, or create an empty one to go on without", of.Key)
	}
	return stored.Spec, err
}

// SaveState implements ports.ShootStates. It reads live, because extensions write their last state as they let go.
func (p port) SaveState(ctx context.Context, of shoot.Shoot, keepAbsent bool) error {
	saved, err := p.savedState(ctx, of.Meta, false)
	if err != nil {
		return err
	}
	if !keepAbsent {
		saved.Extensions, saved.Resources = nil, nil
	}
	namespace := string(of.Status.TechnicalID)
	needed, err := p.persistedSecrets(ctx, namespace)
	if err != nil {
		return err
	}
	for _, kind := range extension.ShootKinds() {
		blank := extensions.BlankList(p.seed, kind)
		found, err := kube.List[extensionsv1alpha1.Object](ctx, p.seed.Live, blank, client.InNamespace(namespace))
		if err != nil {
			return err
		}
		for _, o := range found {
			needed = append(needed, putObjectState(&saved, kind, o)...)
		}
	}
	for _, ref := range needed {
		if err := p.putResource(ctx, &saved, namespace, ref); err != nil {
			return err
		}
	}
	named := &gardenv1beta1.ShootState{ObjectMeta: metav1.ObjectMeta{Namespace: of.Key.Namespace, Name: of.Key.Name}}
	return kube.Upsert(ctx, p.garden.Live, named, func(s *gardenv1beta1.ShootState) {
		s.OwnerReferences = []metav1.OwnerReference{convert.ControllerRef(object.Shoot, of.Meta, false)}
		s.Spec = saved
	})
}

// persistedSecrets returns the Secrets that have the persistLabel, and the SSH keys.
func (p port) persistedSecrets(ctx context.Context, namespace string) (refs []resourceRef, err error) {
	all, err := kube.List[client.Object](ctx, p.seed.Live, kube.MetadataList(object.Secret), client.InNamespace(namespace))
	for _, s := range all {
		if s.GetLabels()[persistLabel] == "true" || s.GetName() == constants.SecretNameSSHKeyPair {
			refs = append(refs, secretRef(s.GetName()))
		}
	}
	return refs, err
}

func secretRef(name string) resourceRef {
	return resourceRef{APIVersion: "v1", Kind: string(object.Secret), Name: name}
}

func isStateOf(kind extension.Kind, name string) func(gardenv1beta1.ExtensionResourceState) bool {
	return func(s gardenv1beta1.ExtensionResourceState) bool {
		return s.Kind == string(kind) && ptr.Deref(s.Name, "") == name
	}
}

// putObjectState returns the resources that the state refers to.
func putObjectState(
	saved *gardenv1beta1.ShootStateSpec, kind extension.Kind, o extensionsv1alpha1.Object,
) []resourceRef {
	status := o.GetExtensionStatus()
	saved.Extensions = slices.DeleteFunc(saved.Extensions, isStateOf(kind, o.GetName()))
	if status.GetState() == nil && len(status.GetResources()) == 0 {
		return nil
	}
	saved.Extensions = append(saved.Extensions, gardenv1beta1.ExtensionResourceState{
		Kind:      string(kind),
		Name:      new(o.GetName()),
		Purpose:   o.GetExtensionSpec().GetExtensionPurpose(),
		State:     status.GetState(),
		Resources: status.GetResources(),
	})
	return convert.Each(status.GetResources(), func(r gardenv1beta1.NamedResourceReference) resourceRef {
		return r.ResourceRef
	})
}

func (p port) putResource(
	ctx context.Context, saved *gardenv1beta1.ShootStateSpec, namespace string, ref resourceRef,
) error {
	o := &unstructured.Unstructured{}
	o.SetAPIVersion(ref.APIVersion)
	o.SetKind(ref.Kind)
	if err := p.seed.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, o); err != nil {
		return fmt.Errorf("reading %s %s, which an extension needs on the next Seed: %w", ref.Kind, ref.Name, err)
	}
	kube.KeepPortable(o)
	text, err := o.MarshalJSON()
	isIt := func(r gardenv1beta1.ResourceData) bool { return r.CrossVersionObjectReference == ref }
	saved.Resources = append(slices.DeleteFunc(saved.Resources, isIt),
		gardenv1beta1.ResourceData{CrossVersionObjectReference: ref, Data: runtime.RawExtension{Raw: text}})
	return err
}

// triggerWithState follows Gardener's order: the object waits for its state, gets it, and is then asked to restore.
func (p port) triggerWithState(ctx context.Context, c shoot.Trigger, fill func(extensionsv1alpha1.Object)) error {
	saved, err := p.savedState(ctx, c.Shoot.Meta, c.Shoot.WasHandedOver())
	if err != nil {
		return err
	}
	for _, resource := range saved.Resources {
		if err := p.createResource(ctx, string(c.Shoot.Status.TechnicalID), resource); err != nil {
			return err
		}
	}
	o := p.namedObject(c.Shoot, c.Order)
	err = kube.PutAsSeen(ctx, p.seed, o, c.Seen, func(o extensionsv1alpha1.Object) {
		fill(o)
		kube.AddAnnotations(o, map[string]string{constants.GardenerOperation: constants.GardenerOperationWaitForState})
	})
	if err != nil {
		return err
	}
	if state := object.First(saved.Extensions, isStateOf(c.Order.Kind, c.Order.Name)); state.Kind != "" {
		patch := kube.LockedPatch(o.DeepCopyObject().(client.Object))
		o.GetExtensionStatus().SetState(state.State)
		o.GetExtensionStatus().SetResources(state.Resources)
		if err := p.seed.Cached.Status().Patch(ctx, o, patch); err != nil {
			return kube.AsConflict(err)
		}
	}
	patch := kube.LockedPatch(o.DeepCopyObject().(client.Object))
	annotateRequest(o, c.Request, constants.GardenerOperation, constants.GardenerOperationRestore)
	return kube.AsConflict(p.seed.Cached.Patch(ctx, o, patch))
}

func (p port) createResource(ctx context.Context, namespace string, resource gardenv1beta1.ResourceData) error {
	o := &unstructured.Unstructured{}
	if err := o.UnmarshalJSON(resource.Data.Raw); err != nil {
		return fmt.Errorf("%s %s in the ShootState: %w", resource.Kind, resource.Name, err)
	}
	o.SetNamespace(namespace)
	return client.IgnoreAlreadyExists(p.seed.Live.Create(ctx, o))
}

// AskToMigrate implements ports.ShootStates.
func (p port) AskToMigrate(ctx context.Context, c shoot.AskToMigrate) error {
	_, err := p.annotate(ctx, c.Object, c.Request, constants.GardenerOperation, constants.GardenerOperationMigrate)
	return kube.AsConflict(err)
}

// KeepManagedObjects implements ports.ShootStates.
func (p port) KeepManagedObjects(ctx context.Context, id shoot.TechnicalID) error {
	type managedResource = *resourcesv1alpha1.ManagedResource
	blank := &resourcesv1alpha1.ManagedResourceList{}
	all, err := kube.List[managedResource](ctx, p.seed.Live, blank, client.InNamespace(id))
	if err != nil {
		return err
	}
	keep := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"keepObjects":true}}`))
	for _, r := range all {
		if ptr.Deref(r.Spec.Class, "") != "" || ptr.Deref(r.Spec.KeepObjects, false) {
			continue
		}
		if err := p.seed.Live.Patch(ctx, r, keep); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
