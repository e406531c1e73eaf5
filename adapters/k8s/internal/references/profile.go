package references

import (
	"context"
	"fmt"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// parentConfigAnnotation has a digest of the parent's providerConfig as it was when the status was last written.
//
// If a NamespacedCloudProfile has a providerConfig of its own, the provider's webhook merges that into every status
// that is written. The status then cannot show whether the parent's part is current. Only such a profile is annotated.
const parentConfigAnnotation = "espalier.dev/parent-provider-config"

type namespacedProfile = *gardenv1beta1.NamespacedCloudProfile

// merged returns the profile as it is to be. Without a parent, that is the profile as it is.
func (p port) merged(ctx context.Context, own namespacedProfile, fresh ports.Freshness) (namespacedProfile, error) {
	parent := &gardenv1beta1.CloudProfile{}
	err := p.garden.Get(ctx, fresh, client.ObjectKey{Name: own.Spec.Parent.Name}, parent)
	if err != nil || parent.UID == "" {
		return own, err
	}
	return withParent(own, parent), nil
}

func withParent(own namespacedProfile, parent *gardenv1beta1.CloudProfile) namespacedProfile {
	wanted := own.DeepCopy()
	spec := shootspec.Extend(parent.Spec, own.Spec)
	wanted.Status.CloudProfileSpec = *spec.DeepCopy()
	wanted.Status.ObservedGeneration = own.Generation
	// The API server gives the status these defaults, so a status without them would never look current.
	gardenv1beta1.SetObjectDefaults_NamespacedCloudProfile(wanted)
	wanted.Spec = own.Spec

	delete(wanted.Annotations, parentConfigAnnotation)
	if own.Spec.ProviderConfig != nil && parent.Spec.ProviderConfig != nil {
		metav1.SetMetaDataAnnotation(&wanted.ObjectMeta, parentConfigAnnotation, digest.Of(parent.Spec.ProviderConfig))
	}
	return wanted
}

func isOutdated(stored, wanted namespacedProfile) bool {
	is, want := stored.Status, wanted.Status
	is.CloudProfileSpec.ProviderConfig, want.CloudProfileSpec.ProviderConfig = nil, nil
	return !equality.Semantic.DeepEqual(is, want) || isProviderConfigOutdated(stored, wanted)
}

func isProviderConfigOutdated(stored, wanted namespacedProfile) bool {
	if stored.Spec.ProviderConfig != nil {
		return stored.Annotations[parentConfigAnnotation] != wanted.Annotations[parentConfigAnnotation]
	}
	is, want := stored.Status.CloudProfileSpec.ProviderConfig, wanted.Status.CloudProfileSpec.ProviderConfig
	return digest.Of(is) != digest.Of(want) // A patch may have changed the order of the keys.
}

// mergeProfile writes the annotation after the status, so that a failure in between leaves the profile outdated.
func (p port) mergeProfile(ctx context.Context, seen object.Meta) error {
	own := &gardenv1beta1.NamespacedCloudProfile{}
	if err := p.garden.Get(ctx, ports.Cached, client.ObjectKey(seen.Key), own); err != nil {
		return err
	}
	if convert.Meta(own).UID != seen.UID {
		return fmt.Errorf("%w: NamespacedCloudProfile %s is gone", ports.ErrConflict, seen.Key)
	}
	wanted, err := p.merged(ctx, own, ports.Cached)
	if err != nil {
		return err
	}
	written := own.DeepCopy()
	written.Status = wanted.Status
	if err := p.garden.Cached.Status().Patch(ctx, written, kube.LockedPatch(own)); err != nil {
		return kube.AsConflict(err)
	}
	if own.Annotations[parentConfigAnnotation] == wanted.Annotations[parentConfigAnnotation] {
		return nil
	}
	annotated := written.DeepCopy()
	annotated.Annotations = wanted.Annotations
	return kube.AsConflict(p.garden.Cached.Patch(ctx, annotated, kube.LockedPatch(written)))
}
