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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

func (a *admitter) mutateShoot(ctx context.Context, s, old *core.Shoot, request admission.Attributes) error {
	if request.GetSubresource() == "binding" {
		return a.defaultFromSeed(ctx, s, old, request)
	}
	recordCaller(s, old, request.GetUserInfo().GetName())
	if old == nil {
		if err := a.completeNewShoot(ctx, s); err != nil {
			return err
		}
	} else {
		syncProfileFields(s, *old)
		keepPrimaryProvider(s, old.Spec)
	}
	// As in Gardener, the labels name only the images that the request names. A default gets its label at the next write.
	if err := cmp.Or(a.labelShoot(ctx, s), a.defaultFromSeed(ctx, s, old, request)); err != nil {
		return err
	}
	dropFormerDefaults(s, value(old).Spec)
	return cmp.Or(a.defaultVersion(ctx, s, old), a.defaultMachines(ctx, s, old))
}

// completeNewShoot fills in the defaults that a Shoot gets only at its creation.
func (a *admitter) completeNewShoot(ctx context.Context, s *core.Shoot) error {
	name := value(s.Spec.CloudProfileName)
	syncProfileFields(s, core.Shoot{})
	if name != "" && name != value(s.Spec.CloudProfileName) {
		conflict := field.Invalid(specPath.Child("cloudProfileName"), name, "spec.cloudProfile names another; keep one")
		return apierrors.NewInvalid(core.Kind("Shoot"), s.Name, field.ErrorList{conflict})
	}
	prefetch[*core.CloudProfile](ctx, a.stores, "", value(s.Spec.CloudProfileName))
	prefetch[*core.SecretBinding](ctx, a.stores, s.Namespace, value(s.Spec.SecretBindingName))
	prefetch[*security.CredentialsBinding](ctx, a.stores, s.Namespace, value(s.Spec.CredentialsBindingName))
	prefetch[*core.ExposureClass](ctx, a.stores, "", value(s.Spec.ExposureClassName))
	prefetch[*core.Seed](ctx, a.stores, "", value(s.Spec.SeedName))
	owner, err := a.projectOf(ctx, s.Namespace)
	if err != nil {
		return err
	}
	for _, t := range value(value(owner).Spec.Tolerations).Defaults {
		s.Spec.Tolerations = withToleration(s.Spec.Tolerations, t)
	}
	defaultNewShoot(s)
	return a.defaultFromExposureClass(ctx, s)
}

// defaultNewShoot sets the defaults of a new Shoot that depend on no other object.
func defaultNewShoot(s *core.Shoot) {
	if len(s.Spec.Provider.Workers) > 0 && s.Spec.Kubernetes.VerticalPodAutoscaler == nil {
		s.Spec.Kubernetes.VerticalPodAutoscaler = &core.VerticalPodAutoscaler{Enabled: true}
	}
	// Gardener's defaults leave this out for a Shoot without a binding, which only provider local allows.
	if len(s.Spec.Provider.Workers) > 0 {
		update := allocated(&allocated(&s.Spec.Maintenance).AutoUpdate)
		update.MachineImageVersion = cmp.Or(update.MachineImageVersion, new(true))
	}
	rotation := allocated(&allocated(&s.Spec.Maintenance).AutoRotation)
	if credentials := allocated(&rotation.Credentials); credentials.ETCDEncryptionKey == nil {
		period := &metav1.Duration{Duration: constants.ETCDEncryptionKeyAutoRotationPeriod}
		credentials.ETCDEncryptionKey = &core.MaintenanceRotationConfig{RotationPeriod: period}
	}
}

// allocated returns an optional field's struct, which it makes if the field is unset.
func allocated[T any](optional **T) *T {
	if *optional == nil {
		*optional = new(T)
	}
	return *optional
}

// dropFormerDefaults removes two values that mean the same as none, and that would stand in the way of an upgrade to
// 1.35, where their fields are refused. Old manifests have them, because Gardener once filled them in.
func dropFormerDefaults(s *core.Shoot, was core.ShootSpec) {
	const firstMinorWithout = 35
	if version, err := semver.NewVersion(s.Spec.Kubernetes.Version); err != nil || version.Minor() >= firstMinorWithout {
		return
	}
	anonymous := value(s.Spec.Kubernetes.KubeAPIServer).EnableAnonymousAuthentication
	wasAnonymous := value(was.Kubernetes.KubeAPIServer).EnableAnonymousAuthentication
	if anonymous != nil && !*anonymous && !same(anonymous, wasAnonymous) {
		s.Spec.Kubernetes.KubeAPIServer.EnableAnonymousAuthentication = nil
	}
	addons := value(s.Spec.Addons)
	enablesNone := addons.KubernetesDashboard != nil && !addons.KubernetesDashboard.Enabled && addons.NginxIngress == nil
	if enablesNone && len(s.Spec.Provider.Workers) > 0 && !same(s.Spec.Addons, was.Addons) {
		s.Spec.Addons = nil
	}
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
	case isWhole(wanted) || value(s.Spec.CloudProfile).Name == "":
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
