package apiserver

import (
	"cmp"
	"context"
	"time"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/profilecheck"
	"github.com/espalier-project/espalier/domain/object"
)

var cloudProfiles = row[*core.CloudProfile]{
	plural: "cloudprofiles", shortNames: []string{"cprofile", "cpfl"}, versions: inCore,
	about: "A CloudProfile lists the regions, Kubernetes versions and machines that a provider offers.",
	columns: []column[*core.CloudProfile]{
		{name: "Provider", cell: func(p *core.CloudProfile) string { return p.Spec.Type }},
		{name: "K8S Versions", cell: func(p *core.CloudProfile) string {
			return listCell(p.Spec.Kubernetes.Versions, func(v core.ExpirableVersion) string { return v.Version })
		}},
	},
	prepare:      prepareCloudProfile,
	validateSpec: func(p *core.CloudProfile) field.ErrorList { return profilecheck.Spec(profileSpec(p), time.Now()) },
	validate:     validateCloudProfile,
	review:       (*review).checkCloudProfile,
}

// profileSpec returns the spec in v1beta1, the version that the rules use. The two share their memory.
func profileSpec(p *core.CloudProfile) (spec gardenv1beta1.CloudProfileSpec) {
	utilruntime.Must(gardenv1beta1.Convert_core_CloudProfileSpec_To_v1beta1_CloudProfileSpec(&p.Spec, &spec, nil))
	return spec
}

func prepareCloudProfile(p, old *core.CloudProfile) {
	labelWithProvider(p, p.Spec.Type)
	if old != nil && sameSpec(p, old) {
		return
	}
	spec := profileSpec(p.DeepCopy())
	if old == nil {
		profilecheck.SyncArchitectures(&spec, nil)
	} else {
		profilecheck.SyncArchitectures(&spec, new(profileSpec(old)))
	}
	utilruntime.Must(gardenv1beta1.Convert_v1beta1_CloudProfileSpec_To_core_CloudProfileSpec(&spec, &p.Spec, nil))
}

func validateCloudProfile(p, old *core.CloudProfile) field.ErrorList {
	if old == nil {
		return profilecheck.Creation(profileSpec(p), time.Now())
	}
	return profilecheck.Change(profileSpec(p), profileSpec(old), time.Now())
}

// checkCloudProfile keeps an update from taking away what Shoots and NamespacedCloudProfiles depend on.
func (r *review) checkCloudProfile(ctx context.Context, p, old *core.CloudProfile) {
	if old == nil {
		return
	}
	spec, was := profileSpec(p), profileSpec(old)
	change := profilecheck.ChangeOfParent(spec, was)
	if change.IsEmpty() {
		return
	}
	ofParent := fields.Set{core.NamespacedCloudProfileParentRefName: p.Name}
	children, err := list[*core.NamespacedCloudProfile](ctx, r.stores, metav1.NamespaceAll, ofParent)
	if !r.ok(err) {
		return
	}
	r.add(change.Objections(convert(children, externalNamespacedProfile)))

	withdrawal := profilecheck.Withdraws(spec, was)
	if withdrawal.IsEmpty() {
		return
	}
	all, err := list[*core.Shoot](ctx, r.stores, metav1.NamespaceAll, nil)
	if r.ok(err) {
		r.add(withdrawal.Objections(usersOfProfile(p, children, all)))
	}
}

// usersOfProfile picks the Shoots that name the CloudProfile or one of its children.
func usersOfProfile(
	p *core.CloudProfile, children []*core.NamespacedCloudProfile, all []*core.Shoot,
) []profilecheck.User {
	hasOwnLimit := map[object.Key]bool{{Name: p.Name}: false}
	for _, child := range children {
		key := object.Key{Namespace: child.Namespace, Name: child.Name}
		hasOwnLimit[key] = value(value(child.Spec.Limits).MaxNodesTotal) > 0
	}
	var users []profilecheck.User
	for _, s := range all {
		if limited, uses := hasOwnLimit[keyOfProfile(s)]; uses {
			users = append(users, profilecheck.User{Shoot: s, HasOwnLimit: limited})
		}
	}
	return users
}

// keyOfProfile returns the key of the Shoot's CloudProfile or, with a namespace, of its NamespacedCloudProfile.
func keyOfProfile(s *core.Shoot) object.Key {
	ref := value(s.Spec.CloudProfile)
	if ref.Kind == constants.CloudProfileReferenceKindNamespacedCloudProfile {
		return object.Key{Namespace: s.Namespace, Name: ref.Name}
	}
	return object.Key{Name: cmp.Or(ref.Name, value(s.Spec.CloudProfileName))}
}
