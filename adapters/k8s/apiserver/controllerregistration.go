package apiserver

import (
	"context"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/domain/extension"
)

var controllerRegistrations = row[*core.ControllerRegistration]{
	plural: "controllerregistrations", shortNames: []string{"ctrlreg"}, versions: inCore,
	about: "A ControllerRegistration says which kinds and types of object an extension serves.",
	columns: []column[*core.ControllerRegistration]{
		{name: "Resources", cell: func(r *core.ControllerRegistration) string {
			return listCell(r.Spec.Resources, kindAndType)
		}},
	},
	validate: validateRegistration,
	review:   (*review).checkRegistration,
}

func kindAndType(r core.ControllerResource) string { return r.Kind + "/" + r.Type }

func isPrimary(r core.ControllerResource) bool { return r.Primary == nil || *r.Primary }

func validateRegistration(r, old *core.ControllerRegistration) field.ErrorList {
	resources := specPath.Child("resources")
	errs := slices.Concat(
		validateLabelName(r.Name),
		check.Unique(r.Spec.Resources, resources, kindAndType),
		validateRegisteredDeployment(r.Spec),
	)
	for i, resource := range r.Spec.Resources {
		at := resources.Index(i)
		errs = append(errs, validateResource(resource, at)...)
		for _, was := range value(old).Spec.Resources {
			if kindAndType(was) == kindAndType(resource) {
				errs = append(errs, check.Immutable(isPrimary(resource), isPrimary(was), at.Child("primary"))...)
			}
		}
	}
	if old != nil {
		errs = append(errs, immutableWhileDeleted(r, old)...)
	}
	return errs
}

func validateResource(r core.ControllerResource, at *field.Path) field.ErrorList {
	kind := extension.Kind(r.Kind)
	errs := slices.Concat(
		check.OneOf(kind, at.Child("kind"), extension.Kinds()...),
		check.Required(r.Type, at.Child("type")),
	)
	if kind == extension.Extension {
		return append(errs, validateExtensionOptions(r, at)...)
	}
	hasOptions := len(r.AutoEnable) > 0 || r.ReconcileTimeout != nil || r.Lifecycle != nil ||
		r.WorkerlessSupported != nil
	const why = "autoEnable, reconcileTimeout, lifecycle and workerlessSupported are only for the kind Extension"
	return append(errs, check.ForbiddenIf(hasOptions, at, why)...)
}

func validateExtensionOptions(r core.ControllerResource, at *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, where := range r.AutoEnable {
		path := at.Child("autoEnable").Index(i)
		errs = append(errs, check.OneOf(where, path, core.ClusterTypeShoot, core.ClusterTypeSeed)...)
	}
	if timeout := r.ReconcileTimeout; timeout != nil && timeout.Duration <= 0 {
		path := at.Child("reconcileTimeout")
		errs = append(errs, field.Invalid(path, timeout.Duration.String(), "must be more than zero"))
	}
	if moment := value(r.Lifecycle).Reconcile; moment != nil {
		errs = append(errs, check.OneOf(extension.Moment(*moment), at.Child("lifecycle", "reconcile"),
			extension.BeforeAPIServer, extension.AfterAPIServer, extension.AfterWorker)...)
	}
	if moment := value(r.Lifecycle).Delete; moment != nil {
		errs = append(errs, check.OneOf(extension.Moment(*moment), at.Child("lifecycle", "delete"),
			extension.BeforeAPIServer, extension.AfterAPIServer)...)
	}
	return errs
}

func validateRegisteredDeployment(spec core.ControllerRegistrationSpec) field.ErrorList {
	d, at := value(spec.Deployment), specPath.Child("deployment")
	errs := check.Selector(d.SeedSelector, at.Child("seedSelector"))
	if d.Policy != nil {
		errs = append(errs, check.OneOf(*d.Policy, at.Child("policy"),
			core.ControllerDeploymentPolicyOnDemand,
			core.ControllerDeploymentPolicyAlways,
			core.ControllerDeploymentPolicyAlwaysExceptNoShoots)...)
	}
	if d.SeedSelector != nil && slices.ContainsFunc(spec.Resources, isPrimary) {
		const why = "an extension with primary resources must be able to go to every Seed"
		errs = append(errs, field.Forbidden(at.Child("seedSelector"), why))
	}
	if len(d.DeploymentRefs) > 1 {
		errs = append(errs, field.TooMany(at.Child("deploymentRefs"), len(d.DeploymentRefs), 1))
	}
	for i, ref := range d.DeploymentRefs {
		errs = append(errs, check.Required(ref.Name, at.Child("deploymentRefs").Index(i).Child("name"))...)
	}
	return errs
}

func (r *review) checkRegistration(ctx context.Context, o, old *core.ControllerRegistration) {
	if old != nil && sameSpec(o, old) {
		return
	}
	r.checkOnlyPrimary(ctx, o)
	stored := value(value(old).Spec.Deployment).DeploymentRefs
	for i, ref := range value(o.Spec.Deployment).DeploymentRefs {
		_, err := get[*core.ControllerDeployment](ctx, r.stores, "", ref.Name)
		// A registration stays writable after its ControllerDeployment has been deleted.
		if apierrors.IsNotFound(err) && slices.Contains(stored, ref) {
			continue
		}
		r.requireFound(specPath.Child("deployment", "deploymentRefs").Index(i).Child("name"), ref.Name, err)
	}
}

// checkOnlyPrimary allows one primary extension for each kind and type. A second
// one would answer the same extension objects, and read the same credentials.
func (r *review) checkOnlyPrimary(ctx context.Context, o *core.ControllerRegistration) {
	all, err := list[*core.ControllerRegistration](ctx, r.stores, "", nil)
	r.ok(err)
	for _, other := range all {
		for i, own := range o.Spec.Resources {
			taken := slices.ContainsFunc(other.Spec.Resources, func(theirs core.ControllerResource) bool {
				return isPrimary(theirs) && kindAndType(theirs) == kindAndType(own)
			})
			if other.Name != o.Name && isPrimary(own) && taken {
				path := specPath.Child("resources").Index(i)
				r.forbid(path, "ControllerRegistration %q is the primary one for %s", other.Name, kindAndType(own))
			}
		}
	}
}
