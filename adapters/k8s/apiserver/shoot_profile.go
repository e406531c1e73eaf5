package apiserver

import (
	"context"
	"slices"
	"time"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/shoot"
)

var profilePath = specPath.Child("cloudProfile")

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

// checkShootProfile requires the CloudProfile to offer what the Shoot newly asks for.
func (r *review) checkShootProfile(ctx context.Context, s *core.Shoot, was core.ShootSpec) {
	profileChanged := value(s.Spec.CloudProfile) != value(was.CloudProfile)
	versionChanged := s.Spec.Kubernetes.Version != was.Kubernetes.Version
	workersChanged := !same(s.Spec.Provider.Workers, was.Provider.Workers)
	if !profileChanged && !versionChanged && !workersChanged {
		return
	}
	profile, err := r.profileOf(ctx, s)
	if !r.requireFound(profilePath.Child("name"), s.Spec.CloudProfile.Name, err) {
		return
	}
	if profileChanged {
		regions := convert(profile.Regions, func(r gardenv1beta1.Region) string { return r.Name })
		r.add(check.OneOf(s.Spec.Provider.Type, specPath.Child("provider", "type"), profile.Type))
		r.add(check.OneOf(s.Spec.Region, specPath.Child("region"), regions...))
	}
	if profileChanged || versionChanged {
		offers := shootspec.Offers(profile)
		versions := usableVersions(offers)
		if was.Kubernetes.Version != "" { // An upgrade may have to pass through an expired minor.
			versions = allVersions(offers)
		}
		r.add(check.OneOf(s.Spec.Kubernetes.Version, versionPath, versions...))
	}
	if profileChanged || workersChanged {
		r.add(validateMachines(s.Spec.Provider.Workers, was, profile))
	}
}

func allVersions(offers shoot.Offers) []string {
	return convert(offers, func(o shoot.Offer) string { return o.Version })
}

// usableVersions returns the versions that a new Shoot or worker pool may choose now.
func usableVersions(offers shoot.Offers) []string {
	return slices.DeleteFunc(allVersions(offers), func(version string) bool {
		class := offers.ClassOf(version, time.Now())
		return class == shoot.Expired || class == shoot.Unavailable
	})
}
