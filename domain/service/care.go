package service

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Care is the service of the Shoot care controller. It reports the health of the Shoots on our Seeds.
type Care struct {
	Shoots   ports.Shoots
	Catalogs ports.Catalogs
	Sites    ports.Sites
	Clusters ports.ShootClusters
	Events   ports.Events
	Clock    ports.Clock
	// Period is the time between two checks of a Shoot.
	Period time.Duration
	Policy shoot.CarePolicy
}

// Reconcile checks one Shoot. Until its first operation has begun, there is only its label to set.
func (s *Care) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	stored, err := s.Shoots.Shoot(ctx, key)
	site, served := s.Sites.Site(stored.Seed)
	if err != nil || !served {
		return 0, err
	}
	if stored.Status.Seed == "" {
		return carryOut(ctx, shoot.Relabel(stored), s.Shoots.Apply, s.Events)
	}
	d := shoot.Care(stored, s.gather(ctx, site, stored), s.Policy, s.Clock.Now())
	d.Again = stored.NextCheck(s.Period, s.Clock.Now())
	return carryOut(ctx, d, s.Shoots.Apply, s.Events)
}

// gather runs the health checks, for no longer than the period. A check that fails is itself a finding.
func (s *Care) gather(ctx context.Context, site ports.Site, of shoot.Shoot) shoot.Findings {
	ctx, cancel := context.WithTimeout(ctx, s.Period)
	defer cancel()
	var found shoot.Findings
	found.Extensions, found.ExtensionsErr = s.gatherExtensions(ctx, site, of)
	found.Plane, found.PlaneErr = site.ControlPlanes.Observe(ctx, of.ControlPlaneID())
	if !found.Plane.Running {
		return found
	}
	found.Probe = s.Clusters.Probe(ctx, found.Plane.Access)
	if found.Probe.Answered() {
		found.Webhooks, found.WebhooksErr = s.Clusters.Webhooks(ctx, found.Plane.Access)
	}
	if found.ChecksNodes() {
		found.Nodes = s.gatherNodes(ctx, found.Plane)
	}
	return found
}

func (s *Care) gatherNodes(ctx context.Context, plane shoot.ControlPlane) shoot.NodeFindings {
	cluster, able := s.Clusters.(ports.ShootNodes)
	if !able {
		return shoot.NodeFindings{}
	}
	found := shoot.NodeFindings{Checked: true}
	found.Nodes, found.Err = cluster.Nodes(ctx, plane.Access)
	if node := found.ToProbe(); node.Name != "" && plane.Has(shoot.Tunnel) {
		found.TunnelErr = cluster.ProbeKubelet(ctx, plane.Access, node)
	}
	return found
}

func (s *Care) gatherExtensions(ctx context.Context, site ports.Site, of shoot.Shoot) (shoot.ExtensionFindings, error) {
	var found shoot.ExtensionFindings
	var err error
	found.Catalog, err = s.Catalogs.Catalog(ctx, of.Seed)
	if err != nil {
		return found, err
	}
	found.Objects, err = site.ShootObjects.Objects(ctx, of.Status.TechnicalID)
	if err != nil {
		return found, err
	}
	found.Heartbeats = map[string]time.Time{}
	for _, o := range found.Objects {
		namespace := found.HeartbeatNamespace(o)
		_, known := found.Heartbeats[namespace]
		if known || namespace == "" || len(o.Reports) == 0 {
			continue
		}
		found.Heartbeats[namespace], err = site.ExtensionObjects.Heartbeat(ctx, namespace)
		if err != nil {
			return found, err
		}
	}
	found.Managed, err = site.Managed.In(ctx, of.Status.TechnicalID)
	return found, err
}
