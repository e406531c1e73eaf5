package fake

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

const kubernetesVersion = "v1.37.0"

// Site is the cluster behind a Seed, and the control planes that it hosts.
type Site struct {
	*ControlPlanes

	garden      *Garden
	name        seed.Name
	unreachable error
	identity    seed.Cluster
	unsynced    []extension.Kind
	namespaces  map[shoot.TechnicalID]bool
	attempts    map[object.UID]shoot.Attempt
	described   map[shoot.TechnicalID]shoot.Shoot
	shared      map[object.Ref]shared
	access      map[shoot.TechnicalID]shoot.Access
	heartbeats  map[string]time.Time
	// releases has the namespaces of installed extensions.
	releases map[string]bool
	// Cluster is where ManagedResources of class seed go.
	Cluster *Cluster
}

// Serve makes a Seed one that the garden's ports.Sites serves, and returns its site.
func (g *Garden) Serve(name seed.Name) *Site {
	defer g.lock()()
	if g.sites[name] == nil {
		g.sites[name] = &Site{
			garden:        g,
			name:          name,
			ControlPlanes: NewControlPlanes(),
			identity:      seed.Cluster{KubernetesVersion: kubernetesVersion, Identity: Identity},
			namespaces:    map[shoot.TechnicalID]bool{},
			attempts:      map[object.UID]shoot.Attempt{},
			described:     map[shoot.TechnicalID]shoot.Shoot{},
			shared:        map[object.Ref]shared{},
			access:        map[shoot.TechnicalID]shoot.Access{},
			heartbeats:    map[string]time.Time{},
			releases:      map[string]bool{},
			Cluster:       newCluster(),
		}
	}
	return g.sites[name]
}

// Site implements ports.Sites.
func (g *Garden) Site(name seed.Name) (ports.Site, bool) {
	defer g.lock()()
	s := g.sites[name]
	if s == nil {
		return ports.Site{}, false
	}
	return ports.Site{
		Cluster:          seedCluster{s},
		Attempts:         attempts{s},
		ExtensionObjects: extensionObjects{s},
		ShootObjects:     shootObjects{s},
		Releases:         releases{s},
		Managed:          managedResources{s},
		ControlPlanes:    s.ControlPlanes,
	}, true
}

// SetUnreachable makes probes of the Seed fail; nil ends that.
func (s *Site) SetUnreachable(err error) {
	defer s.garden.lock()()
	s.unreachable = err
}

// SetIdentity changes what probes of the Seed say about its cluster.
func (s *Site) SetIdentity(identity string, uid object.UID) {
	defer s.garden.lock()()
	s.identity.Identity, s.identity.UID = identity, uid
}

// HasNamespace reports whether a Shoot's namespace exists on the Seed.
func (s *Site) HasNamespace(id shoot.TechnicalID) bool {
	defer s.garden.lock()()
	return s.namespaces[id]
}

type seedCluster struct{ site *Site }

func (c seedCluster) Probe(context.Context) (seed.Cluster, error) {
	defer c.site.garden.lock()()
	return c.site.identity, c.site.unreachable
}

func (c seedCluster) EnsureNamespace(_ context.Context, of shoot.Shoot, _ extension.Catalog) (bool, error) {
	if c.site.HasNamespace(of.Status.TechnicalID) {
		return true, nil
	}
	return true, c.site.garden.write(func() error {
		c.site.namespaces[of.Status.TechnicalID] = true
		return nil
	})
}

func (c seedCluster) DeleteNamespace(_ context.Context, id shoot.TechnicalID) (bool, error) {
	if !c.site.HasNamespace(id) {
		return true, nil
	}
	return false, c.site.garden.write(func() error {
		delete(c.site.namespaces, id)
		c.site.emptyNamespace(id)
		return nil
	})
}

type attempts struct{ site *Site }

func (a attempts) Attempt(_ context.Context, of object.Meta) (shoot.Attempt, error) {
	defer a.site.garden.lock()()
	return a.site.attempts[of.UID], nil
}

func (a attempts) Save(_ context.Context, of object.Meta, attempt shoot.Attempt) error {
	return a.site.garden.write(func() error { a.site.attempts[of.UID] = attempt; return nil })
}

func (a attempts) Forget(_ context.Context, of object.Meta) error {
	return a.site.garden.write(func() error { delete(a.site.attempts, of.UID); return nil })
}
