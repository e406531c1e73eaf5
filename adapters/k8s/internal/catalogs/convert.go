package catalogs

import (
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/seed"
)

// The labels in which an installation has digests of what it was made from.
const (
	SeedHash         = "seed-spec-hash"
	RegistrationHash = "registration-spec-hash"
	DeploymentHash   = "deployment-hash"
)

// SeedOf returns the name of an installation's Seed.
func SeedOf(i *gardenv1beta1.ControllerInstallation) string {
	return convert.ReferredName(i.Spec.SeedRef)
}

// Installation returns the domain's form of a ControllerInstallation.
func Installation(i *gardenv1beta1.ControllerInstallation) extension.Installation {
	return extension.Installation{
		Meta:         convert.Meta(i),
		Seed:         seed.Name(SeedOf(i)),
		Registration: i.Spec.RegistrationRef.Name,
		Conditions:   convert.Conditions(i.Status.Conditions),
	}
}

// Registration returns the domain's form of a ControllerRegistration.
func Registration(r *gardenv1beta1.ControllerRegistration) extension.Registration {
	registration := extension.Registration{Meta: convert.Meta(r)}
	if len(r.Spec.Resources) > 0 {
		registration.Traits = map[extension.Resource]extension.Traits{}
	}
	for _, listed := range r.Spec.Resources {
		resource := extension.Resource{Kind: extension.Kind(listed.Kind), Type: listed.Type}
		registration.Resources = append(registration.Resources, resource)
		registration.Traits[resource] = traitsOf(listed)
	}
	if d := r.Spec.Deployment; d != nil {
		registration.Policy = extension.Policy(ptr.Deref(d.Policy, ""))
		if len(d.DeploymentRefs) > 0 {
			registration.Deployment = d.DeploymentRefs[0].Name
		}
	}
	return registration
}

func traitsOf(r gardenv1beta1.ControllerResource) extension.Traits {
	lifecycle := ptr.Deref(r.Lifecycle, gardenv1beta1.ControllerResourceLifecycle{})
	return extension.Traits{
		Secondary:  !ptr.Deref(r.Primary, true),
		Workerless: ptr.Deref(r.WorkerlessSupported, false),
		ForShoots:  slices.Contains(r.AutoEnable, gardenv1beta1.ClusterTypeShoot),
		ForSeeds:   slices.Contains(r.AutoEnable, gardenv1beta1.ClusterTypeSeed),
		Timeout:    ptr.Deref(r.ReconcileTimeout, metav1.Duration{}).Duration,
		Reconcile:  extension.Moment(ptr.Deref(lifecycle.Reconcile, "")),
		Delete:     extension.Moment(ptr.Deref(lifecycle.Delete, "")),
	}
}
