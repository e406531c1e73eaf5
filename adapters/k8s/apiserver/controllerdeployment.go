package apiserver

import (
	"regexp"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var controllerDeployments = row[*core.ControllerDeployment]{
	plural: "controllerdeployments", shortNames: []string{"ctrldeploy"},
	versions: []schema.GroupVersion{gardenv1.SchemeGroupVersion, gardenv1beta1.SchemeGroupVersion},
	about:    "A ControllerDeployment is the Helm chart that installs an extension.",
	validate: validateDeployment,
}

// maxRawChart limits an embedded chart, so that it fits into etcd together with its values.
const maxRawChart = 1 << 20

var sha256Digest = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

func validateDeployment(d, _ *core.ControllerDeployment) field.ErrorList {
	resources := field.NewPath("resources")
	errs := slices.Concat(
		validateLabelName(d.Name),
		check.Unique(d.Resources, resources, func(r core.NamedResourceReference) string { return r.Name }),
	)
	for i, r := range d.Resources {
		ref := resources.Index(i).Child("resourceRef")
		errs = slices.Concat(errs,
			check.Required(r.Name, resources.Index(i).Child("name")),
			check.Required(r.ResourceRef.Name, ref.Child("name")),
			check.OneOf(r.ResourceRef.Kind, ref.Child("kind"), "Secret", "ConfigMap"),
			check.OneOf(r.ResourceRef.APIVersion, ref.Child("apiVersion"), "v1"),
		)
	}
	// In v1beta1, a deployment of another type than "helm" is installed by somebody else, and has no chart.
	if d.Helm == nil && d.Type != "" && d.Type != "helm" {
		return errs
	}
	return append(errs, validateChart(value(d.Helm), field.NewPath("helm"))...)
}

func validateChart(helm core.HelmControllerDeployment, at *field.Path) field.ErrorList {
	embedded, inRegistry := len(helm.RawChart) > 0, helm.OCIRepository != nil
	switch {
	case embedded == inRegistry:
		const why = "must have exactly one of rawChart and ociRepository"
		return field.ErrorList{field.Invalid(at, field.OmitValueType{}, why)}
	case len(helm.RawChart) > maxRawChart:
		return field.ErrorList{field.TooLong(at.Child("rawChart"), nil, maxRawChart)}
	case inRegistry:
		return validateOCI(helm.OCIRepository, at.Child("ociRepository"))
	}
	return nil
}

func validateOCI(o *core.OCIRepository, at *field.Path) field.ErrorList {
	switch {
	case o.Ref != nil && (o.Repository != nil || o.Tag != nil || o.Digest != nil):
		return field.ErrorList{field.Forbidden(at.Child("ref"), "give either this, or repository with a tag or digest")}
	case o.Ref != nil:
		return check.Required(*o.Ref, at.Child("ref"))
	case o.Digest != nil && !sha256Digest.MatchString(*o.Digest):
		return check.Invalid(at.Child("digest"), *o.Digest, []string{"must be sha256: and 64 hex digits"})
	case o.Digest == nil && value(o.Tag) == "" && o.Repository != nil:
		return field.ErrorList{field.Required(at.Child("tag"), "a repository needs a tag or a digest")}
	}
	return check.Required(value(o.Repository), at.Child("repository"))
}
