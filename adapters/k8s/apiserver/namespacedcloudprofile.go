package apiserver

import (
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var namespacedCloudProfiles = row[*core.NamespacedCloudProfile]{
	plural: "namespacedcloudprofiles", shortNames: []string{"nsprofile", "nscpfl"}, versions: inCore, namespaced: true,
	about: "A NamespacedCloudProfile is one Project's additions to a CloudProfile.",
	fields: map[string]func(*core.NamespacedCloudProfile) string{
		core.NamespacedCloudProfileParentRefName: parentProfile,
	},
	columns:  []column[*core.NamespacedCloudProfile]{{name: "Parent", cell: parentProfile}},
	validate: validateNamespacedCloudProfile,
}

func parentProfile(p *core.NamespacedCloudProfile) string { return p.Spec.Parent.Name }

func validateNamespacedCloudProfile(p, old *core.NamespacedCloudProfile) field.ErrorList {
	parent := specPath.Child("parent")
	return slices.Concat(
		check.OneOf(p.Spec.Parent.Kind, parent.Child("kind"), constants.CloudProfileReferenceKindCloudProfile),
		check.Text(p.Spec.Parent.Name, validation.IsDNS1123Subdomain, parent.Child("name")),
		check.ImmutableOnceSet(p.Spec.Parent, value(old).Spec.Parent, parent),
		validateVersions(value(p.Spec.Kubernetes).Versions),
	)
}
