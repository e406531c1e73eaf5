package k8s

import (
	"context"
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

var (
	installationsByRegistration = index[*gardenv1beta1.ControllerInstallation]{
		name: "installations-by-registration", blank: &gardenv1beta1.ControllerInstallation{}, list: &gardenv1beta1.ControllerInstallationList{},
		values: func(i *gardenv1beta1.ControllerInstallation) []string { return []string{i.Spec.RegistrationRef.Name} },
	}
	installationsBySeed = index[*gardenv1beta1.ControllerInstallation]{
		name: "installations-by-seed", blank: &gardenv1beta1.ControllerInstallation{}, list: &gardenv1beta1.ControllerInstallationList{},
		values: func(i *gardenv1beta1.ControllerInstallation) []string { return []string{referredName(i.Spec.SeedRef)} },
	}
	installationsByDeployment = index[*gardenv1beta1.ControllerInstallation]{
		name: "installations-by-deployment", blank: &gardenv1beta1.ControllerInstallation{}, list: &gardenv1beta1.ControllerInstallationList{},
		values: func(i *gardenv1beta1.ControllerInstallation) []string {
			return []string{referredName(i.Spec.DeploymentRef)}
		},
	}
	// registrationsByResource has each registration under "Kind/type" and under "Kind".
	registrationsByResource = index[*gardenv1beta1.ControllerRegistration]{
		name: "registrations-by-resource", blank: &gardenv1beta1.ControllerRegistration{}, list: &gardenv1beta1.ControllerRegistrationList{},
		values: func(r *gardenv1beta1.ControllerRegistration) (values []string) {
			for _, resource := range registrationOf(r).Resources {
				values = append(values, resource.String(), string(resource.Kind))
			}
			return values
		},
	}
	registrationsByDeployment = index[*gardenv1beta1.ControllerRegistration]{
		name: "registrations-by-deployment", blank: &gardenv1beta1.ControllerRegistration{}, list: &gardenv1beta1.ControllerRegistrationList{},
		values: func(r *gardenv1beta1.ControllerRegistration) []string { return []string{registrationOf(r).Deployment} },
	}
)

// NewCatalogs returns the Catalogs port of a garden.
func NewCatalogs(garden *Cluster) ports.Catalogs { return catalogs{garden} }

type catalogs struct{ *Cluster }

func (g catalogs) Catalog(ctx context.Context, name seed.Name) (extension.Catalog, error) {
	stored, err := g.storedCatalog(ctx, name, ports.Cached)
	return stored.catalog(), err
}

// storedCatalog is a catalog as the API has it.
type storedCatalog struct {
	seed          *gardenv1beta1.Seed
	registrations []*gardenv1beta1.ControllerRegistration
	installations []*gardenv1beta1.ControllerInstallation
}

func (c *Cluster) storedCatalog(ctx context.Context, name seed.Name, fresh ports.Freshness) (stored storedCatalog, err error) {
	stored.seed = &gardenv1beta1.Seed{}
	if err := c.get(ctx, fresh, client.ObjectKey{Name: string(name)}, stored.seed); err != nil || name == "" {
		return stored, err
	}
	if stored.registrations, err = listAs[*gardenv1beta1.ControllerRegistration](ctx, c.reader(fresh), &gardenv1beta1.ControllerRegistrationList{}); err != nil {
		return stored, err
	}
	slices.SortFunc(stored.registrations, func(a, b *gardenv1beta1.ControllerRegistration) int { return keyOf(a).Compare(keyOf(b)) })
	stored.installations, err = installationsBySeed.find(ctx, c, fresh, "", string(name))
	return stored, err
}

func (s storedCatalog) catalog() extension.Catalog {
	return extension.Catalog{Seed: seedOf(s.seed), Registrations: convert(s.registrations, registrationOf), Installations: convert(s.installations, installationOf)}
}

func referredName(ref *corev1.ObjectReference) string {
	return ptr.Deref(ref, corev1.ObjectReference{}).Name
}

func installationOf(i *gardenv1beta1.ControllerInstallation) extension.Installation {
	return extension.Installation{
		Meta: metaOf(i), Seed: seed.Name(referredName(i.Spec.SeedRef)), Registration: i.Spec.RegistrationRef.Name, Conditions: convert(i.Status.Conditions, domainCondition),
	}
}

func registrationOf(r *gardenv1beta1.ControllerRegistration) extension.Registration {
	registration := extension.Registration{Meta: metaOf(r)}
	if len(r.Spec.Resources) > 0 {
		registration.Traits = map[extension.Resource]extension.Traits{}
	}
	for _, listed := range r.Spec.Resources {
		resource, lifecycle := extension.Resource{Kind: extension.Kind(listed.Kind), Type: listed.Type}, ptr.Deref(listed.Lifecycle, gardenv1beta1.ControllerResourceLifecycle{})
		registration.Resources = append(registration.Resources, resource)
		registration.Traits[resource] = extension.Traits{
			Secondary: !ptr.Deref(listed.Primary, true), Workerless: ptr.Deref(listed.WorkerlessSupported, false),
			ForShoots: slices.Contains(listed.AutoEnable, gardenv1beta1.ClusterTypeShoot), ForSeeds: slices.Contains(listed.AutoEnable, gardenv1beta1.ClusterTypeSeed),
			Timeout:   ptr.Deref(listed.ReconcileTimeout, metav1.Duration{}).Duration,
			Reconcile: extension.Moment(ptr.Deref(lifecycle.Reconcile, "")), Delete: extension.Moment(ptr.Deref(lifecycle.Delete, "")),
		}
	}
	if d := r.Spec.Deployment; d != nil {
		registration.Policy = extension.Policy(ptr.Deref(d.Policy, ""))
		if len(d.DeploymentRefs) > 0 {
			registration.Deployment = d.DeploymentRefs[0].Name
		}
	}
	return registration
}
