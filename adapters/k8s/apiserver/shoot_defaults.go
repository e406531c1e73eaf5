package apiserver

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/apis/security"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

func (a *admitter) mutateShoot(ctx context.Context, s, old *core.Shoot, request admission.Attributes) error {
	if request.GetSubresource() == "binding" {
		return a.defaultFromSeed(ctx, s, old)
	}
	recordCaller(s, old, request.GetUserInfo().GetName())
	syncProfileFields(s, value(old))
	if old == nil {
		prefetch[*core.CloudProfile](ctx, a.stores, "", value(s.Spec.CloudProfileName))
		prefetch[*core.SecretBinding](ctx, a.stores, s.Namespace, value(s.Spec.SecretBindingName))
		prefetch[*security.CredentialsBinding](ctx, a.stores, s.Namespace, value(s.Spec.CredentialsBindingName))
		owner, err := a.projectOf(ctx, s.Namespace)
		if err != nil {
			return err
		}
		for _, t := range value(value(owner).Spec.Tolerations).Defaults {
			s.Spec.Tolerations = withToleration(s.Spec.Tolerations, t)
		}
	}
	return cmp.Or(a.defaultFromSeed(ctx, s, old), a.defaultVersion(ctx, s, old), a.defaultMachines(ctx, s, old))
}

// recordCaller annotates the Shoot with who created it and who confirmed its deletion. No later caller changes either.
func recordCaller(s, old *core.Shoot, caller string) {
	was := value(old).Annotations
	setAnnotation(s, constants.GardenCreatedBy, cmp.Or(was[constants.GardenCreatedBy], caller), true)

	confirmedBy := caller
	if object.Truthy(was[constants.ConfirmationDeletion]) {
		confirmedBy = was[constants.DeletionConfirmedBy]
	}
	confirmed := object.Truthy(s.Annotations[constants.ConfirmationDeletion])
	setAnnotation(s, constants.DeletionConfirmedBy, confirmedBy, confirmed)
}

// syncProfileFields keeps cloudProfile and the older cloudProfileName in step. The field that was edited wins.
func syncProfileFields(s *core.Shoot, old core.Shoot) {
	name := s.Spec.CloudProfileName
	nameEdited := value(name) != value(old.Spec.CloudProfileName)
	referenceEdited := value(s.Spec.CloudProfile) != value(old.Spec.CloudProfile)
	if name != nil && (s.Spec.CloudProfile == nil || nameEdited && !referenceEdited) {
		s.Spec.CloudProfile = &core.CloudProfileReference{Name: *name}
	}
	ref := s.Spec.CloudProfile
	if ref == nil {
		return
	}
	ref.Kind = cmp.Or(ref.Kind, constants.CloudProfileReferenceKindCloudProfile)
	s.Spec.CloudProfileName = nil
	if ref.Kind == constants.CloudProfileReferenceKindCloudProfile {
		s.Spec.CloudProfileName = new(ref.Name)
	}
}

// defaultVersion turns "" or "1.37" into the version that the Shoot has, if
// that matches, and otherwise into the newest match in its CloudProfile.
func (a *admitter) defaultVersion(ctx context.Context, s, old *core.Shoot) error {
	wanted := s.Spec.Kubernetes.Version
	switch {
	case strings.Count(wanted, ".") >= 2 || value(s.Spec.CloudProfile).Name == "":
		return nil
	case old != nil && completes(old.Spec.Kubernetes.Version, wanted):
		s.Spec.Kubernetes.Version = old.Spec.Kubernetes.Version
		return nil
	}
	refuse := func(err *field.Error) error {
		return apierrors.NewInvalid(core.Kind("Shoot"), s.Name, field.ErrorList{err})
	}
	profile, err := a.profileOf(ctx, s)
	if apierrors.IsNotFound(err) {
		return refuse(field.NotFound(profilePath.Child("name"), s.Spec.CloudProfile.Name))
	} else if err != nil {
		return err
	}
	offers := shootspec.Offers(profile)
	s.Spec.Kubernetes.Version = newestCompletion(offers, wanted)
	if s.Spec.Kubernetes.Version == "" {
		return refuse(field.NotSupported(versionPath, wanted, usableVersions(offers)))
	}
	return nil
}

// completes reports whether a version is one that a partial version, such as "" or "1.37", stands for.
func completes(version, partial string) bool {
	return partial == "" || strings.HasPrefix(version, partial+".")
}

// newestCompletion returns the newest supported or deprecated version that completes the partial one, or "".
func newestCompletion(offers shoot.Offers, partial string) string {
	matches := func(v *semver.Version) bool { return completes(v.Original(), partial) }
	return offers.Newest(matches, time.Now(), shoot.Supported, shoot.Deprecated)
}
