package k8s

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/espalier-project/espalier/adapters/k8s/internal/bindings"
	"github.com/espalier-project/espalier/adapters/k8s/internal/catalogs"
	"github.com/espalier-project/espalier/adapters/k8s/internal/events"
	"github.com/espalier-project/espalier/adapters/k8s/internal/installations"
	"github.com/espalier-project/espalier/adapters/k8s/internal/inventory"
	"github.com/espalier-project/espalier/adapters/k8s/internal/projects"
	"github.com/espalier-project/espalier/adapters/k8s/internal/references"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootclusters"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootedseeds"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shoots"
	"github.com/espalier-project/espalier/adapters/k8s/internal/sites"
	"github.com/espalier-project/espalier/adapters/k8s/internal/troubles"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

// Annotations of a Seed, each with a comma-separated list.
const (
	// SimulatedTypes are the types of extension objects that the simulator answers on the Seed, or "all".
	SimulatedTypes = seeds.SimulatedTypes
	// ExternalExtensions names the ControllerRegistrations whose extensions are run by hand.
	ExternalExtensions = seeds.ExternalExtensions
)

// NewProjects returns the Projects port of a garden.
func NewProjects(garden *Cluster) ports.Projects {
	return projects.New(garden.inner(), garden.finder())
}

// NewQuotaRule gives the template to the Projects that the selector matches; nil matches all.
func NewQuotaRule(selector *metav1.LabelSelector, template *corev1.ResourceQuota) (project.QuotaRule, error) {
	return projects.NewQuotaRule(selector, template)
}

// NewBindings returns the Bindings port of a garden.
func NewBindings(garden *Cluster) ports.Bindings { return bindings.Port{Finder: garden.finder()} }

// NewReferences returns the References port of a garden.
func NewReferences(garden *Cluster) ports.References { return references.New(garden.inner()) }

// NewShoots returns the Shoots port of a garden.
func NewShoots(garden *Cluster) ports.Shoots { return shoots.New(garden.inner()) }

// NewMaintenance returns the Maintenance port of a garden.
func NewMaintenance(garden *Cluster) ports.Maintenance { return shoots.NewMaintenance(garden.inner()) }

// NewShootCAs returns the ShootCAs port of a garden.
func NewShootCAs(garden *Cluster) ports.ShootCAs { return shoots.NewCAs(garden.inner()) }

// NewShootClusters returns the ShootClusters port. Its requests carry the user agent.
func NewShootClusters(userAgent string) ports.ShootClusters { return shootclusters.New(userAgent) }

// NewSeeds returns the Seeds port of a garden.
func NewSeeds(garden *Cluster) ports.Seeds { return seeds.New(garden.inner()) }

// NewHosting returns the Hosting port of a garden.
func NewHosting(garden *Cluster) ports.Hosting { return shootedseeds.New(garden.inner()) }

// NewCatalogs returns the Catalogs port of a garden.
func NewCatalogs(garden *Cluster) ports.Catalogs { return catalogs.New(garden.inner()) }

// NewInstallations returns the Installations port of a garden.
func NewInstallations(garden *Cluster) ports.Installations { return installations.New(garden.inner()) }

// NewEvents returns the Events port of a garden.
func NewEvents(garden *Cluster) ports.Events { return events.New(garden.inner()) }

// NewTroubles returns the Troubles port of a garden.
func NewTroubles(garden *Cluster) ports.Troubles { return troubles.New(garden.inner()) }

// NewInventory returns the Inventory port of a garden.
func NewInventory(garden *Cluster) ports.Inventory {
	return inventory.New(garden.inner(), garden.finder())
}

// NewSite returns the ports of a Seed that lives in the given cluster. Its DNSRecords have the given time to live.
func NewSite(garden, cluster *Cluster, planes ports.ControlPlanes, dnsTTL time.Duration) ports.Site {
	return sites.Ports(garden.inner(), cluster.inner(), planes, dnsTTL)
}
