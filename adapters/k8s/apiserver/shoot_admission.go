package apiserver

import (
	"context"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

func (a *admitter) defaultShoot(ctx context.Context, s, old *core.Shoot) error {
	if s.Spec.CloudProfile == nil && s.Spec.CloudProfileName != nil {
		s.Spec.CloudProfile = &core.CloudProfileReference{Name: *s.Spec.CloudProfileName}
	}
	if s.Spec.CloudProfile == nil {
		return nil // Validation reports it.
	}
	if s.Spec.CloudProfile.Kind == "" {
		s.Spec.CloudProfile.Kind = constants.CloudProfileReferenceKindCloudProfile
	}
	if s.Spec.CloudProfile.Kind == constants.CloudProfileReferenceKindCloudProfile {
		s.Spec.CloudProfileName = new(s.Spec.CloudProfile.Name)
	}
	return a.completeVersion(ctx, s, old)
}

// completeVersion turns "" or "1.37" into the newest such version on offer.
func (a *admitter) completeVersion(ctx context.Context, s, old *core.Shoot) error {
	wanted := s.Spec.Kubernetes.Version
	matches := func(version string) bool { return wanted == "" || strings.HasPrefix(version, wanted+".") }
	if strings.Count(wanted, ".") >= 2 {
		return nil
	}
	if old != nil && matches(old.Spec.Kubernetes.Version) {
		s.Spec.Kubernetes.Version = old.Spec.Kubernetes.Version
		return nil
	}
	profile, err := get[*core.CloudProfile](ctx, a.stores, "", s.Spec.CloudProfile.Name)
	if apierrors.IsNotFound(err) {
		return refuseShoot(s, field.NotFound(field.NewPath("spec", "cloudProfile", "name"), s.Spec.CloudProfile.Name))
	} else if err != nil {
		return err
	}
	var newest *semver.Version
	for _, offer := range profile.Spec.Kubernetes.Versions {
		if v, err := semver.NewVersion(offer.Version); err == nil && matches(offer.Version) && (newest == nil || v.GreaterThan(newest)) {
			newest = v
		}
	}
	if newest == nil {
		offered := convert(profile.Spec.Kubernetes.Versions, func(v core.ExpirableVersion) string { return v.Version })
		return refuseShoot(s, field.NotSupported(field.NewPath("spec", "kubernetes", "version"), wanted, offered))
	}
	s.Spec.Kubernetes.Version = newest.Original()
	return nil
}

func refuseShoot(s *core.Shoot, errs ...*field.Error) error {
	return apierrors.NewInvalid(core.Kind("Shoot"), s.Name, errs)
}

func (r *review) shoot(ctx context.Context, s, old *core.Shoot) {
	if s.Spec.SeedName != nil && value(old).Spec.SeedName == nil && r.request.GetSubresource() != "binding" {
		bind := authorizer.AttributesRecord{Verb: "update", APIGroup: core.GroupName, Resource: "shoots", Subresource: "binding", Namespace: s.Namespace, Name: s.Name}
		r.needs(ctx, bind, field.NewPath("spec", "seedName"), "setting it needs the right to update shoots/binding")
	}
	if old != nil {
		return
	}
	owners, err := list[*core.Project](ctx, r.stores, "", fields.Set{core.ProjectNamespace: s.Namespace})
	switch metadata := field.NewPath("metadata"); {
	case !r.ok(err):
	case len(owners) == 0:
		r.forbid(metadata.Child("namespace"), "namespace %q belongs to no Project", s.Namespace)
	case owners[0].DeletionTimestamp != nil:
		r.forbid(metadata.Child("namespace"), "its Project %q is being deleted", owners[0].Name)
	case len(owners[0].Name)+len(s.Name) > maxProjectAndShootName:
		r.forbid(metadata.Child("name"), "together with the Project's name %q it may have at most %d characters", owners[0].Name, maxProjectAndShootName)
	}
}
