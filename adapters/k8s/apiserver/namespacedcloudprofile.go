package apiserver

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/profilecheck"
)

var namespacedCloudProfiles = row[*core.NamespacedCloudProfile]{
	plural: "namespacedcloudprofiles", shortNames: []string{"nsprofile", "nscpfl"}, versions: inCore, namespaced: true,
	about: "A NamespacedCloudProfile is one Project's additions to a CloudProfile.",
	fields: map[string]func(*core.NamespacedCloudProfile) string{
		core.NamespacedCloudProfileParentRefName: parentProfile,
	},
	columns: []column[*core.NamespacedCloudProfile]{{name: "Parent", cell: parentProfile}},
	mutate:  (*admitter).labelNamespacedProfile,
	prepare: dropEmptyImages,
	validateSpec: func(p *core.NamespacedCloudProfile) field.ErrorList {
		return profilecheck.NamespacedSpec(externalNamespacedProfile(p).Spec)
	},
	validate: func(p, old *core.NamespacedCloudProfile) field.ErrorList {
		return check.ImmutableOnceSet(p.Spec.Parent, value(old).Spec.Parent, parentPath)
	},
	review: (*review).checkNamespacedProfile,
}

var parentPath = specPath.Child("parent")

func parentProfile(p *core.NamespacedCloudProfile) string { return p.Spec.Parent.Name }

// externalNamespacedProfile returns the object in v1beta1, the version that the rules use. The two share their memory.
func externalNamespacedProfile(p *core.NamespacedCloudProfile) (out gardenv1beta1.NamespacedCloudProfile) {
	utilruntime.Must(gardenv1beta1.Convert_core_NamespacedCloudProfile_To_v1beta1_NamespacedCloudProfile(p, &out, nil))
	return out
}

// labelNamespacedProfile gives the profile its parent's provider.
func (a *admitter) labelNamespacedProfile(
	ctx context.Context, p, _ *core.NamespacedCloudProfile, _ admission.Attributes,
) error {
	parent, err := get[*core.CloudProfile](ctx, a.stores, "", parentProfile(p))
	if apierrors.IsNotFound(err) || apierrors.IsBadRequest(err) {
		return nil // The checks that follow refuse a new profile whose parent is missing or has a malformed name.
	}
	if err == nil {
		labelWithProvider(p, parent.Spec.Type)
	}
	return err
}

// dropEmptyImages removes the images that add nothing to the parent, such as one whose last version has been removed.
func dropEmptyImages(p, old *core.NamespacedCloudProfile) {
	if same(p.Spec.MachineImages, value(old).Spec.MachineImages) {
		return
	}
	p.Spec.MachineImages = slices.DeleteFunc(p.Spec.MachineImages, func(image core.MachineImage) bool {
		return len(image.Versions) == 0 && value(image.UpdateStrategy) == ""
	})
}

func (r *review) checkNamespacedProfile(ctx context.Context, p, old *core.NamespacedCloudProfile) {
	if old != nil && sameSpec(p, old) {
		return
	}
	r.checkProfileVerbs(ctx, p, value(old).Spec)
	change := profilecheck.NamespacedChange{Own: externalNamespacedProfile(p).Spec, Now: time.Now()}
	parent, err := get[*core.CloudProfile](ctx, r.stores, "", parentProfile(p))
	if old != nil {
		if apierrors.IsNotFound(err) {
			return // A stored profile stays editable, and without a parent it offers nothing to any Shoot.
		}
		change.Old = externalNamespacedProfile(old).Spec
	}
	if !r.requireFound(parentPath.Child("name"), parentProfile(p), err) {
		return
	}
	if old == nil && parent.DeletionTimestamp != nil {
		r.forbid(parentPath.Child("name"), "CloudProfile %q is being deleted", parent.Name)
	}
	change.Parent = profileSpec(parent)
	r.add(change.AgainstParent())
	if old != nil {
		r.checkOwnShoots(ctx, p, change.Withdraws())
	}
}

// checkProfileVerbs reserves for operators the fields with which a Project could get around the parent's offer.
func (r *review) checkProfileVerbs(
	ctx context.Context, p *core.NamespacedCloudProfile, was core.NamespacedCloudProfileSpec,
) {
	resource := r.request.GetResource()
	for _, guarded := range []struct {
		field, verb string
		unchanged   bool
	}{
		{"kubernetes", "modify-spec-kubernetes", same(p.Spec.Kubernetes, was.Kubernetes)},
		{"machineImages", "modify-spec-machineimages", same(p.Spec.MachineImages, was.MachineImages)},
		{"providerConfig", "modify-spec-providerconfig", same(p.Spec.ProviderConfig, was.ProviderConfig)},
	} {
		if guarded.unchanged {
			continue
		}
		needed := right{
			Verb: guarded.verb, APIGroup: resource.Group, Resource: resource.Resource, Namespace: p.Namespace, Name: p.Name,
		}
		message := fmt.Sprintf("setting or changing it needs the verb %s on %s", guarded.verb, resource.Resource)
		r.requireRight(ctx, needed, specPath.Child(guarded.field), message)
	}
}

// checkOwnShoots keeps an update from taking away what the profile's Shoots use.
func (r *review) checkOwnShoots(ctx context.Context, p *core.NamespacedCloudProfile, w profilecheck.Withdrawal) {
	if w.IsEmpty() {
		return
	}
	onProfile, err := list[*core.Shoot](ctx, r.stores, p.Namespace, fields.Set{
		core.ShootCloudProfileRefKind: constants.CloudProfileReferenceKindNamespacedCloudProfile,
		core.ShootCloudProfileRefName: p.Name,
	})
	if r.ok(err) {
		r.add(w.Objections(convert(onProfile, func(s *core.Shoot) profilecheck.User { return profilecheck.User{Shoot: s} })))
	}
}
