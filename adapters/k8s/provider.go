package k8s

import (
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/espalier-project/espalier/adapters/k8s/internal/provider"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// ProvidedTypes is the annotation of a Seed that says for which types Espalier's own provider runs there.
const ProvidedTypes = seeds.ProvidedTypes

// AddLocalProvider adds the controllers of provider "local" to a garden's manager. They serve a Seed that is the garden
// itself, once its annotation ProvidedTypes lists "local".
func AddLocalProvider(garden manager.Manager, on seed.Name, machines ports.Machines, clock ports.Clock) error {
	return provider.Add(garden, on, machines, clock)
}
