// Package catalogs reads which extensions a Seed has: the ControllerRegistrations, and the Seed's
// ControllerInstallations. Package installations writes them.
package catalogs

import (
	"context"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// Port implements ports.Catalogs.
type Port struct{ garden *kube.Cluster }

// New returns the Catalogs port of a garden.
func New(garden *kube.Cluster) Port { return Port{garden} }

// Catalog implements ports.Catalogs.
func (p Port) Catalog(ctx context.Context, name seed.Name) (extension.Catalog, error) {
	stored, err := Read(ctx, p.garden, name, ports.Cached)
	return stored.Catalog(), err
}

// Stored is a catalog as the API has it.
type Stored struct {
	Seed          *gardenv1beta1.Seed
	Registrations []*gardenv1beta1.ControllerRegistration
	Installations []*gardenv1beta1.ControllerInstallation
}

// Read returns a Seed's catalog, or an empty one for the name "".
func Read(ctx context.Context, garden *kube.Cluster, name seed.Name, fresh ports.Freshness) (Stored, error) {
	stored := Stored{Seed: &gardenv1beta1.Seed{}}
	err := garden.Get(ctx, fresh, client.ObjectKey{Name: string(name)}, stored.Seed)
	if err != nil || name == "" {
		return stored, err
	}
	list := &gardenv1beta1.ControllerRegistrationList{}
	stored.Registrations, err = kube.List[*gardenv1beta1.ControllerRegistration](ctx, garden.Reader(fresh), list)
	if err != nil {
		return stored, err
	}
	kube.SortByKey(stored.Registrations)
	stored.Installations, err = InstallationsBySeed.Find(ctx, garden, fresh, string(name))
	return stored, err
}

// Catalog returns the domain's form.
func (s Stored) Catalog() extension.Catalog {
	return extension.Catalog{
		Seed:          seeds.FromAPI(s.Seed),
		Registrations: convert.Each(s.Registrations, Registration),
		Installations: convert.Each(s.Installations, Installation),
	}
}

// InstallationsBySeed finds ControllerInstallations by the name of their Seed.
var InstallationsBySeed = kube.Index[*gardenv1beta1.ControllerInstallation]{
	Name:   "installations-by-seed",
	Blank:  &gardenv1beta1.ControllerInstallation{},
	List:   &gardenv1beta1.ControllerInstallationList{},
	Values: func(i *gardenv1beta1.ControllerInstallation) []string { return []string{SeedOf(i)} },
}
