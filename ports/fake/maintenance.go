package fake

import (
	"cmp"
	"context"
	"slices"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Maintenance returns the port.
func (g *Garden) Maintenance() ports.Maintenance { return maintenance{g} }

type maintenance struct{ *Garden }

func (g maintenance) Facts(_ context.Context, key object.Key, fresh ports.Freshness) (shoot.MaintenanceFacts, error) {
	defer g.lock()()
	stored := g.view(fresh).shoots[key]
	if !stored.Exists() {
		return shoot.MaintenanceFacts{}, nil
	}
	return g.view(fresh).maintenanceFacts(stored), nil
}

func (g maintenance) InNamespace(_ context.Context, namespace string) ([]shoot.MaintenanceFacts, error) {
	defer g.lock()()
	var all []shoot.MaintenanceFacts
	for _, stored := range sorted(g.view(ports.Cached).shoots) {
		if namespace == "" || stored.Key.Namespace == namespace {
			all = append(all, g.view(ports.Cached).maintenanceFacts(stored))
		}
	}
	return all, nil
}

// maintenanceFacts names the CloudProfile after the Shoot's provider, unless it is missing.
func (s state) maintenanceFacts(of Shoot) shoot.MaintenanceFacts {
	facts := shoot.MaintenanceFacts{
		Shoot:          of.Shoot,
		Profile:        object.Ref{Kind: "CloudProfile", Key: object.Key{Name: cmp.Or(of.MissingProfile, of.Provider)}},
		ProfileMissing: of.MissingProfile != "",
	}
	if !facts.ProfileMissing {
		facts.Kubernetes, facts.Images, facts.Retired = of.Offers, of.Images, of.Retired
	}
	for _, key := range keysIn(s.shoots, of.Key.Namespace) {
		if sibling := s.shoots[key]; sibling.MayBeBrokenByUpgrade() {
			facts.Siblings = append(facts.Siblings, sibling.Shoot)
		}
	}
	return facts
}

// update leaves the slices of the stored Shoot alone, because the cached view shares them.
func (s *Shoot) update(c shoot.Update) {
	s.KubernetesVersion = c.KubernetesVersion
	s.Maintenance.Requested = false
	s.Tasks = c.Tasks
	if len(c.Upgrade.Versions) > 0 {
		s.Upgrade = c.Upgrade
	}
	s.Pools = slices.Clone(s.Pools)
	for i, pool := range s.Pools {
		if at := slices.IndexFunc(c.Pools, func(p shoot.Pool) bool { return p.Name == pool.Name }); at >= 0 {
			s.Pools[i].KubernetesVersion, s.Pools[i].ImageVersion = c.Pools[at].KubernetesVersion, c.Pools[at].ImageVersion
		}
	}
	cleared := func(field shoot.RetiredField) bool { return slices.Contains(c.Clear, field.Path) }
	s.Retired = slices.DeleteFunc(slices.Clone(s.Retired), cleared)
}
