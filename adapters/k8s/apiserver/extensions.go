package apiserver

import (
	"context"
	"regexp"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/domain/extension"
)

var sha256Digest = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

func validateLabelName(name string) field.ErrorList {
	return validateName(name, validation.IsDNS1123Label, field.NewPath("metadata", "name"))
}

func frozenWhileDeleted(o, old apiObject) field.ErrorList {
	if old.GetDeletionTimestamp() != nil && !sameSpec(o, old) {
		return field.ErrorList{field.Forbidden(specPath, "it cannot change while the object is being deleted")}
	}
	return nil
}

func pairOf(r core.ControllerResource) string { return r.Kind + "/" + r.Type }

func isPrimary(r core.ControllerResource) bool { return r.Primary == nil || *r.Primary }

func validateRegistration(r, old *core.ControllerRegistration) field.ErrorList {
	resources := specPath.Child("resources")
	errs := slices.Concat(validateLabelName(r.Name), unique(r.Spec.Resources, resources, pairOf), validateRegisteredDeployment(r.Spec))
	for i, resource := range r.Spec.Resources {
		errs = append(errs, validateResource(resource, resources.Index(i))...)
		for _, was := range value(old).Spec.Resources {
			if pairOf(was) == pairOf(resource) {
				errs = append(errs, immutable(isPrimary(resource), isPrimary(was), resources.Index(i).Child("primary"))...)
			}
		}
	}
	if old != nil {
		errs = append(errs, frozenWhileDeleted(r, old)...)
	}
	return errs
}

func validateResource(r core.ControllerResource, at *field.Path) field.ErrorList {
	errs := slices.Concat(oneOf(extension.Kind(r.Kind), at.Child("kind"), extension.Kinds()...), required(r.Type, at.Child("type")))
	if extension.Kind(r.Kind) != extension.Extension {
		if len(r.AutoEnable) > 0 || r.ReconcileTimeout != nil || r.Lifecycle != nil || r.WorkerlessSupported != nil {
			errs = append(errs, field.Forbidden(at, "autoEnable, reconcileTimeout, lifecycle and workerlessSupported are only for the kind Extension"))
		}
		return errs
	}
	for i, where := range r.AutoEnable {
		errs = append(errs, oneOf(where, at.Child("autoEnable").Index(i), core.ClusterTypeShoot, core.ClusterTypeSeed)...)
	}
	if r.ReconcileTimeout != nil && r.ReconcileTimeout.Duration <= 0 {
		errs = append(errs, field.Invalid(at.Child("reconcileTimeout"), r.ReconcileTimeout.Duration.String(), "must be more than zero"))
	}
	if moment := value(r.Lifecycle).Reconcile; moment != nil {
		errs = append(errs, oneOf(extension.Moment(*moment), at.Child("lifecycle", "reconcile"), extension.BeforeAPIServer, extension.AfterAPIServer, extension.AfterWorker)...)
	}
	if moment := value(r.Lifecycle).Delete; moment != nil {
		errs = append(errs, oneOf(extension.Moment(*moment), at.Child("lifecycle", "delete"), extension.BeforeAPIServer, extension.AfterAPIServer)...)
	}
	return errs
}

func validateRegisteredDeployment(spec core.ControllerRegistrationSpec) field.ErrorList {
	d, at := value(spec.Deployment), specPath.Child("deployment")
	errs := metavalidation.ValidateLabelSelector(d.SeedSelector, metavalidation.LabelSelectorValidationOptions{}, at.Child("seedSelector"))
	if d.Policy != nil {
		errs = append(errs, oneOf(*d.Policy, at.Child("policy"),
			core.ControllerDeploymentPolicyOnDemand, core.ControllerDeploymentPolicyAlways, core.ControllerDeploymentPolicyAlwaysExceptNoShoots)...)
	}
	if d.SeedSelector != nil && slices.ContainsFunc(spec.Resources, isPrimary) {
		errs = append(errs, field.Forbidden(at.Child("seedSelector"), "an extension with primary resources must be able to go to every Seed"))
	}
	if len(d.DeploymentRefs) > 1 {
		errs = append(errs, field.TooMany(at.Child("deploymentRefs"), len(d.DeploymentRefs), 1))
	}
	for i, ref := range d.DeploymentRefs {
		errs = append(errs, required(ref.Name, at.Child("deploymentRefs").Index(i).Child("name"))...)
	}
	return errs
}

// registration keeps a second extension from answering the objects, and reading the credentials, of a type.
func (r *review) registration(ctx context.Context, o, old *core.ControllerRegistration) {
	if old != nil && sameSpec(o, old) {
		return
	}
	all, err := list[*core.ControllerRegistration](ctx, r.stores, "", nil)
	r.ok(err)
	for _, other := range all {
		for i, own := range o.Spec.Resources {
			taken := slices.ContainsFunc(other.Spec.Resources, func(theirs core.ControllerResource) bool { return isPrimary(theirs) && pairOf(theirs) == pairOf(own) })
			if other.Name != o.Name && isPrimary(own) && taken {
				r.forbid(specPath.Child("resources").Index(i), "ControllerRegistration %q is the primary one for %s", other.Name, pairOf(own))
			}
		}
	}
	for i, ref := range value(o.Spec.Deployment).DeploymentRefs {
		_, err := get[*core.ControllerDeployment](ctx, r.stores, "", ref.Name)
		if known := slices.Contains(value(value(old).Spec.Deployment).DeploymentRefs, ref); !known || !apierrors.IsNotFound(err) {
			r.exists(specPath.Child("deployment", "deploymentRefs").Index(i).Child("name"), ref.Name, err)
		}
	}
}

// With its values, a larger one might not fit into etcd.
const maxRawChart = 1 << 20

func validateDeployment(d, _ *core.ControllerDeployment) field.ErrorList {
	helm, resources := field.NewPath("helm"), field.NewPath("resources")
	errs := slices.Concat(validateLabelName(d.Name), unique(d.Resources, resources, func(r core.NamedResourceReference) string { return r.Name }))
	for i, r := range d.Resources {
		at := resources.Index(i).Child("resourceRef")
		errs = slices.Concat(errs, required(r.Name, resources.Index(i).Child("name")), required(r.ResourceRef.Name, at.Child("name")),
			oneOf(r.ResourceRef.Kind, at.Child("kind"), "Secret", "ConfigMap"), oneOf(r.ResourceRef.APIVersion, at.Child("apiVersion"), "v1"))
	}
	switch {
	case d.Helm == nil && d.Type != "" && d.Type != "helm": // The older API lets others install extensions.
	case (len(value(d.Helm).RawChart) > 0) == (value(d.Helm).OCIRepository != nil):
		errs = append(errs, field.Invalid(helm, field.OmitValueType{}, "must have exactly one of rawChart and ociRepository"))
	case len(d.Helm.RawChart) > maxRawChart:
		errs = append(errs, field.TooLong(helm.Child("rawChart"), nil, maxRawChart))
	case d.Helm.OCIRepository != nil:
		errs = append(errs, validateOCI(d.Helm.OCIRepository, helm.Child("ociRepository"))...)
	}
	return errs
}

func validateOCI(o *core.OCIRepository, at *field.Path) field.ErrorList {
	switch {
	case o.Ref != nil && (o.Repository != nil || o.Tag != nil || o.Digest != nil):
		return field.ErrorList{field.Forbidden(at.Child("ref"), "give either this, or repository with a tag or digest")}
	case o.Ref != nil:
		return required(*o.Ref, at.Child("ref"))
	case o.Digest != nil && !sha256Digest.MatchString(*o.Digest):
		return invalid(at.Child("digest"), *o.Digest, []string{"must be sha256: and 64 hex digits"})
	case o.Digest == nil && value(o.Tag) == "" && o.Repository != nil:
		return field.ErrorList{field.Required(at.Child("tag"), "a repository needs a tag or a digest")}
	}
	return required(value(o.Repository), at.Child("repository"))
}

func validateInstallation(i, old *core.ControllerInstallation) field.ErrorList {
	registration, seed, shoot := specPath.Child("registrationRef", "name"), specPath.Child("seedRef", "name"), specPath.Child("shootRef", "name")
	errs := slices.Concat(validateLabelName(i.Name), required(i.Spec.RegistrationRef.Name, registration))
	if value(i.Spec.ShootRef).Name == "" {
		errs = append(errs, required(value(i.Spec.SeedRef).Name, seed)...)
	}
	if old == nil {
		return errs
	}
	return slices.Concat(errs, frozenWhileDeleted(i, old),
		immutable(i.Spec.RegistrationRef.Name, old.Spec.RegistrationRef.Name, registration),
		immutable(value(i.Spec.SeedRef).Name, value(old.Spec.SeedRef).Name, seed),
		immutable(value(i.Spec.ShootRef).Name, value(old.Spec.ShootRef).Name, shoot),
	)
}
