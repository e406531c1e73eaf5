package shoots

import (
	"context"
	"fmt"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// CloudProfile returns the profile of a Shoot. If the Shoot names a NamespacedCloudProfile, the result is its parent
// with the additions, and has a revision that changes with either of them.
func CloudProfile(
	ctx context.Context, garden *kube.Cluster, s *gardenv1beta1.Shoot,
) (*gardenv1beta1.CloudProfile, error) {
	return readProfile(ctx, garden.Cached, s)
}

func readProfile(ctx context.Context, from client.Reader, s *gardenv1beta1.Shoot) (*gardenv1beta1.CloudProfile, error) {
	_, key := profileNamedBy(s)
	profile := &gardenv1beta1.CloudProfile{}
	if key.Namespace == "" {
		return profile, from.Get(ctx, key, profile)
	}
	own := &gardenv1beta1.NamespacedCloudProfile{}
	if err := from.Get(ctx, key, own); err != nil {
		return profile, err
	}
	err := from.Get(ctx, client.ObjectKey{Name: own.Spec.Parent.Name}, profile)
	profile.Spec = shootspec.Extend(profile.Spec, own.Spec)
	profile.ResourceVersion += own.ResourceVersion
	return profile, err
}

// profileNamedBy returns the key of a CloudProfile or, with a namespace, of a NamespacedCloudProfile.
func profileNamedBy(s *gardenv1beta1.Shoot) (kind string, key client.ObjectKey) {
	byName := gardenv1beta1.CloudProfileReference{Name: ptr.Deref(s.Spec.CloudProfileName, "")}
	ref := ptr.Deref(s.Spec.CloudProfile, byName)
	if ref.Kind == constants.CloudProfileReferenceKindNamespacedCloudProfile {
		return ref.Kind, client.ObjectKey{Namespace: s.Namespace, Name: ref.Name}
	}
	return constants.CloudProfileReferenceKindCloudProfile, client.ObjectKey{Name: ref.Name}
}

// missingProfile describes the Shoot's profile if that does not exist, and else returns "".
func (p port) missingProfile(ctx context.Context, s *gardenv1beta1.Shoot) (string, error) {
	_, err := CloudProfile(ctx, p.garden, s)
	if apierrors.IsNotFound(err) {
		kind, key := profileNamedBy(s)
		return fmt.Sprintf("%s %q", kind, key.Name), nil
	}
	return "", err
}

func (p port) Offers(ctx context.Context, key object.Key) (shoot.Offers, error) {
	stored := &gardenv1beta1.Shoot{}
	if err := p.garden.Cached.Get(ctx, client.ObjectKey(key), stored); err != nil {
		return nil, kube.AsConflict(err)
	}
	profile, err := CloudProfile(ctx, p.garden, stored)
	return shootspec.Offers(profile.Spec), err
}
