package apiserver

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/apis/security"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

func (a *admitter) defaultShoot(ctx context.Context, s, old *core.Shoot, caller user.Info) error {
	recordCaller(s, old, caller.GetName())
	alignProfile(s, value(old))
	if old == nil {
		prefetch[*core.CloudProfile](ctx, a.stores, "", value(s.Spec.CloudProfileName))
		prefetch[*core.SecretBinding](ctx, a.stores, s.Namespace, value(s.Spec.SecretBindingName))
		prefetch[*security.CredentialsBinding](ctx, a.stores, s.Namespace, value(s.Spec.CredentialsBindingName))
		owner, err := a.projectOf(ctx, s.Namespace)
		if err != nil {
			return err
		}
		for _, t := range value(value(owner).Spec.Tolerations).Defaults {
			if !slices.ContainsFunc(s.Spec.Tolerations, func(own core.Toleration) bool { return own.Key == t.Key }) {
				s.Spec.Tolerations = append(s.Spec.Tolerations, t)
			}
		}
	}
	return cmp.Or(a.takeSeedsDefaults(ctx, s, old), a.completeVersion(ctx, s, old), a.completeMachines(ctx, s, old))
}

func (a *admitter) defaultBinding(ctx context.Context, request admission.Attributes) error {
	if s, ok := request.GetObject().(*core.Shoot); ok && request.GetSubresource() == "binding" {
		return a.takeSeedsDefaults(ctx, s, as[*core.Shoot](request.GetOldObject()))
	}
	return nil
}

// recordCaller notes who created the Shoot and who confirmed its deletion.
func recordCaller(s, old *core.Shoot, caller string) {
	was := value(old).Annotations
	setAnnotation(s, constants.GardenCreatedBy, cmp.Or(was[constants.GardenCreatedBy], caller), true)
	if object.Truthy(was[constants.ConfirmationDeletion]) {
		caller = was[constants.DeletionConfirmedBy]
	}
	setAnnotation(s, constants.DeletionConfirmedBy, caller, object.Truthy(s.Annotations[constants.ConfirmationDeletion]))
}

// alignProfile keeps cloudProfile and the older cloudProfileName in step. The one that was edited wins.
func alignProfile(s *core.Shoot, old core.Shoot) {
	name := s.Spec.CloudProfileName
	onlyNameEdited := value(name) != value(old.Spec.CloudProfileName) && value(s.Spec.CloudProfile) == value(old.Spec.CloudProfile)
	if name != nil && (s.Spec.CloudProfile == nil || onlyNameEdited) {
		s.Spec.CloudProfile = &core.CloudProfileReference{Name: *name}
	}
	if ref := s.Spec.CloudProfile; ref != nil {
		ref.Kind, s.Spec.CloudProfileName = cmp.Or(ref.Kind, constants.CloudProfileReferenceKindCloudProfile), nil
		if ref.Kind == constants.CloudProfileReferenceKindCloudProfile {
			s.Spec.CloudProfileName = new(ref.Name)
		}
	}
}

func (a *admitter) takeSeedsDefaults(ctx context.Context, s, old *core.Shoot) error {
	if value(s.Spec.SeedName) == "" || value(old).Spec.SeedName != nil {
		return nil
	}
	seed, err := get[*core.Seed](ctx, a.stores, "", *s.Spec.SeedName)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	fillRanges(s, value(seed.Spec.Networks.ShootDefaults))
	if len(seed.Spec.DNS.Defaults) == 0 || len(value(s.Spec.DNS).Providers) > 0 {
		return nil
	}
	owner, err := a.projectOf(ctx, s.Namespace)
	if owner != nil {
		fillDomain(s, new(shoot.DefaultDomain(s.Name, owner.Name, seed.Spec.DNS.Defaults[0].Domain)))
	}
	return err
}

// completeVersion turns "" or "1.37" into the newest such version on offer.
func (a *admitter) completeVersion(ctx context.Context, s, old *core.Shoot) error {
	wanted := s.Spec.Kubernetes.Version
	matches := func(version string) bool { return wanted == "" || strings.HasPrefix(version, wanted+".") }
	switch {
	case strings.Count(wanted, ".") >= 2 || value(s.Spec.CloudProfile).Name == "":
		return nil
	case old != nil && matches(old.Spec.Kubernetes.Version):
		s.Spec.Kubernetes.Version = old.Spec.Kubernetes.Version
		return nil
	}
	refuse := func(err *field.Error) error {
		return apierrors.NewInvalid(core.Kind("Shoot"), s.Name, field.ErrorList{err})
	}
	profile, err := a.profileOf(ctx, s)
	if apierrors.IsNotFound(err) {
		return refuse(field.NotFound(specPath.Child("cloudProfile", "name"), s.Spec.CloudProfile.Name))
	} else if err != nil {
		return err
	}
	offers := shootspec.Offers(profile)
	s.Spec.Kubernetes.Version = offers.Newest(func(v *semver.Version) bool { return matches(v.Original()) }, time.Now(), shoot.Supported, shoot.Deprecated)
	if s.Spec.Kubernetes.Version == "" {
		return refuse(field.NotSupported(versionPath, wanted, usable(offers)))
	}
	return nil
}

// usable returns the versions that a Shoot may choose now.
func usable(offers shoot.Offers) []string {
	return slices.DeleteFunc(convert(offers, func(o shoot.Offer) string { return o.Version }), func(version string) bool {
		class := offers.ClassOf(version, time.Now())
		return class == shoot.Expired || class == shoot.Unavailable
	})
}

// profileOf returns the Shoot's CloudProfile, extended if it names a NamespacedCloudProfile.
func (a *admitter) profileOf(ctx context.Context, s *core.Shoot) (gardenv1beta1.CloudProfileSpec, error) {
	var parent gardenv1beta1.CloudProfile
	var own gardenv1beta1.NamespacedCloudProfile
	name := s.Spec.CloudProfile.Name
	if s.Spec.CloudProfile.Kind == constants.CloudProfileReferenceKindNamespacedCloudProfile {
		stored, err := get[*core.NamespacedCloudProfile](ctx, a.stores, s.Namespace, name)
		if err == nil {
			err = a.stores.scheme.Convert(stored, &own, nil)
		}
		if err != nil {
			return parent.Spec, err
		}
		name = own.Spec.Parent.Name
	}
	stored, err := get[*core.CloudProfile](ctx, a.stores, "", name)
	if err == nil {
		err = a.stores.scheme.Convert(stored, &parent, nil)
	}
	return shootspec.Extend(parent.Spec, own.Spec), err
}

// projectOf returns nil for a namespace without a Project. Of two that have
// named it at the same moment, the one that did not get it has Failed.
func (a *admitter) projectOf(ctx context.Context, namespace string) (*core.Project, error) {
	// A current list can wait 100 ms for etcd's word. The watch cache knows the name at once, and a get confirms it.
	likely, err := listAt[*core.Project](ctx, a.stores, "", fields.Set{core.ProjectNamespace: namespace}, "0")
	if err == nil && len(likely) == 1 {
		if p, err := get[*core.Project](ctx, a.stores, "", likely[0].Name); err == nil && p.UID == likely[0].UID && p.Status.Phase != core.ProjectFailed {
			return p, nil
		}
	}
	claimants, err := list[*core.Project](ctx, a.stores, "", fields.Set{core.ProjectNamespace: namespace})
	if len(claimants) == 0 {
		return nil, err
	}
	return claimants[max(0, slices.IndexFunc(claimants, func(p *core.Project) bool { return p.Status.Phase != core.ProjectFailed }))], err
}
