package apiserver

import (
	"context"
	"time"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/poolcheck"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/shoot"
)

var profilePath = specPath.Child("cloudProfile")

// profileObjects reads the profile that a Shoot names. own is nil unless that is a NamespacedCloudProfile.
func (a *admitter) profileObjects(
	ctx context.Context, namespace string, ref core.CloudProfileReference,
) (own *core.NamespacedCloudProfile, parent *core.CloudProfile, err error) {
	name := ref.Name
	if ref.Kind == constants.CloudProfileReferenceKindNamespacedCloudProfile {
		if own, err = get[*core.NamespacedCloudProfile](ctx, a.stores, namespace, name); err != nil {
			return nil, nil, err
		}
		name = own.Spec.Parent.Name
	}
	parent, err = get[*core.CloudProfile](ctx, a.stores, "", name)
	return own, parent, err
}

// profileOf returns the Shoot's CloudProfile, extended if it names a NamespacedCloudProfile.
func (a *admitter) profileOf(ctx context.Context, s *core.Shoot) (gardenv1beta1.CloudProfileSpec, error) {
	own, parent, err := a.profileObjects(ctx, s.Namespace, value(s.Spec.CloudProfile))
	if err != nil {
		return gardenv1beta1.CloudProfileSpec{}, err
	}
	if own == nil {
		return profileSpec(parent), nil
	}
	return shootspec.Extend(profileSpec(parent), externalNamespacedProfile(own).Spec), nil
}

// checkShootProfile requires the profile to offer what the Shoot newly asks for.
func (r *review) checkShootProfile(ctx context.Context, s *core.Shoot, was core.ShootSpec) {
	ref, oldRef := value(s.Spec.CloudProfile), value(was.CloudProfile)
	profile, err := r.profileOf(ctx, s)
	request := poolcheck.Request{
		Spec: external(s).Spec, Old: external(&core.Shoot{Spec: was}).Spec, Profile: profile, Now: time.Now(),
	}
	objections := request.Unoffered()
	// A Shoot that has lost its profile can still be edited in every way that needs nothing from it.
	if ref == oldRef && len(objections) == 0 && apierrors.IsNotFound(err) {
		return
	}
	if !r.requireFound(profilePath.Child("name"), ref.Name, err) {
		return
	}
	if ref != oldRef && !r.checkNewProfile(ctx, s.Namespace, ref, oldRef) {
		return
	}
	if ref != oldRef && oldRef.Name != "" && len(objections) == 0 {
		objections = request.Lost()
	}
	r.add(objections)
}

// checkNewProfile reports whether a Shoot may take the profile at all. oldRef is empty for a new Shoot.
func (r *review) checkNewProfile(ctx context.Context, namespace string, ref, oldRef core.CloudProfileReference) bool {
	own, parent, err := r.profileObjects(ctx, namespace, ref)
	if !r.ok(err) {
		return false
	}
	if parent.DeletionTimestamp != nil || value(own).DeletionTimestamp != nil {
		r.forbid(profilePath.Child("name"), "the profile is being deleted")
		return false
	}
	if oldRef.Name == "" {
		return true
	}
	_, oldParent, err := r.profileObjects(ctx, namespace, oldRef)
	if apierrors.IsNotFound(err) || value(oldParent).DeletionTimestamp != nil { // Another profile is the only repair.
		return true
	}
	if r.ok(err) && oldParent.Name != parent.Name {
		r.forbid(profilePath.Child("name"),
			"a Shoot can only move between the CloudProfile %q and its NamespacedCloudProfiles", oldParent.Name)
		return false
	}
	return err == nil
}

// usableVersions returns the versions that a new Shoot may choose now.
func usableVersions(offers shoot.Offers) []string { return poolcheck.Usable(offers, time.Now()) }
