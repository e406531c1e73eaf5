package k8s

import (
	"context"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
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
)

// NewInstallations returns the Installations port of a garden.
func NewInstallations(garden *Cluster) ports.Installations { return installations{garden} }

type installations struct{ *Cluster }

func (g installations) Facts(ctx context.Context, name string, fresh ports.Freshness) (extension.Facts, error) {
	stored := &gardenv1beta1.ControllerInstallation{}
	if err := g.get(ctx, fresh, client.ObjectKey{Name: name}, stored); err != nil {
		return extension.Facts{}, err
	}
	installation := extension.Installation{Meta: metaOf(stored), Required: conditionOf(stored.Status.Conditions, extension.Required)}
	if stored.Spec.SeedRef != nil {
		installation.Seed = seed.Name(stored.Spec.SeedRef.Name)
	}
	registration := &gardenv1beta1.ControllerRegistration{}
	err := g.get(ctx, fresh, client.ObjectKey{Name: stored.Spec.RegistrationRef.Name}, registration)
	return extension.Facts{Installation: installation, Registration: registrationOf(registration)}, err
}

func (g installations) Apply(ctx context.Context, c extension.SetRequired) error {
	to := &gardenv1beta1.ControllerInstallation{Status: gardenv1beta1.ControllerInstallationStatus{Conditions: apiConditions(c.Condition)}}
	return g.write(ctx, edit{of: c.Installation, subresource: "status", from: &gardenv1beta1.ControllerInstallation{}, to: to})
}

func registrationOf(r *gardenv1beta1.ControllerRegistration) extension.Registration {
	return extension.Registration{Meta: metaOf(r), Resources: convert(r.Spec.Resources, func(r gardenv1beta1.ControllerResource) extension.Resource {
		return extension.Resource{Kind: extension.Kind(r.Kind), Type: r.Type}
	})}
}
