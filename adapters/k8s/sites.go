package k8s

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/sites"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// Sites implements ports.Sites with the Seeds that Controllers.AddSites has connected to. The zero value has none.
type Sites struct{ open controller.Sites }

// Site implements ports.Sites.
func (s *Sites) Site(name seed.Name) (ports.Site, bool) {
	site, open := s.open.Find(name)
	return site.Ports, open
}

// Serving says which Seeds a process serves, and with what.
type Serving struct {
	// Own is the Seed that the process is configured as, if any. Unless it has a Secret,
	// it is reached through OwnCluster or, if that is nil, lives in the garden's cluster.
	Own        seed.Name
	OwnCluster *rest.Config
	// Selector chooses Seeds by their labels. Without one, only Own is served.
	Selector labels.Selector
	// Planes is nil for a process that hosts no Shoot. That one installs no CRDs either.
	Planes ports.ControlPlanes
	// Attach, if set, has Planes work in a Seed's cluster for as long as use runs.
	Attach func(ctx context.Context, name seed.Name, cluster *rest.Config, use func(context.Context) error) error
	DNSTTL time.Duration
	Events ports.Events
}

// AddSites fills Sites with the Seeds that are to be served, and follows them as they change.
func (c *Controllers) AddSites(s Settings, serving Serving) (err error) {
	c.connector, err = sites.Add(c.prepared(), s.inner(), sites.Serving(serving))
	return err
}
