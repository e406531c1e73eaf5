package shootcheck

import (
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

// The kinds that a Shoot can refer to, as kindOf gives them.
const (
	secretKind           = "v1 Secret"
	configMapKind        = "v1 ConfigMap"
	workloadIdentityKind = "security.gardener.cloud/v1alpha1 WorkloadIdentity"
)

func kindOf(ref autoscalingv1.CrossVersionObjectReference) string {
	return ref.APIVersion + " " + ref.Kind
}

func extensions(list []core.Extension) field.ErrorList {
	path := specPath.Child("extensions")
	return slices.Concat(
		check.Unique(list, path, func(e core.Extension) string { return e.Type }),
		check.Each(list, path, func(e core.Extension, at *field.Path) field.ErrorList {
			return check.Text(e.Type, validation.IsDNS1123Label, at.Child("type"))
		}),
	)
}

// resources checks the references to the objects that extensions get copies of.
func resources(list []core.NamedResourceReference) field.ErrorList {
	path := specPath.Child("resources")
	return slices.Concat(
		check.Unique(list, path, func(r core.NamedResourceReference) string { return r.Name }),
		check.Each(list, path, func(r core.NamedResourceReference, at *field.Path) field.ErrorList {
			return slices.Concat(
				check.Required(r.Name, at.Child("name")),
				check.OneOf(kindOf(r.ResourceRef), at.Child("resourceRef"), secretKind, configMapKind, workloadIdentityKind),
				check.Required(r.ResourceRef.Name, at.Child("resourceRef", "name")),
			)
		}),
	)
}
