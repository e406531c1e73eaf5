package service

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Managed is the service of the ManagedResource controller. It applies the ManagedResources on our Seeds.
// Like Gardener's resource manager, it also issues tokens (managed_tokens.go) and collects garbage.
type Managed struct {
	Shoots   ports.Shoots
	Sites    ports.Sites
	Clusters ports.ShootClusters
	Events   ports.Events
	Clock    ports.Clock
}

// Reconcile makes one pass over a ManagedResource.
func (s *Managed) Reconcile(ctx context.Context, on seed.Name, key object.Key) (time.Duration, error) {
	site, served := s.Sites.Site(on)
	if !served {
		return 0, nil
	}
	gather := func(fresh ports.Freshness) (managedFacts, error) { return s.gather(ctx, site, on, key, fresh) }
	rule := func(f managedFacts) managed.Decision { return managed.Decide(f.Facts, s.Clock.Now()) }
	facts, d, err := decide(gather, rule)
	if err != nil {
		return 0, err
	}
	if d.Verdict.Reason == managed.Syncing {
		target, err := s.target(site, facts)
		if err != nil {
			return 0, err
		}
		defer target.Close()
		pass := applyManifests(ctx, target, facts.Facts)
		d = managed.Conclude(facts.Facts, pass, s.Clock.Now())
	}
	return carryOut(ctx, d, site.Managed.Apply, s.Events)
}

// managedFacts adds the way into the Shoot's cluster, for a ManagedResource whose objects go there.
type managedFacts struct {
	managed.Facts
	access shoot.Access
}

func (s *Managed) gather(
	ctx context.Context,
	site ports.Site,
	on seed.Name,
	key object.Key,
	fresh ports.Freshness,
) (managedFacts, error) {
	stored, err := site.Managed.Facts(ctx, key, fresh)
	facts := managedFacts{Facts: stored}
	facts.Reach = managed.Reachable
	if err == nil && facts.Resource.Class == managed.ForShoot {
		facts.Reach, facts.access, err = s.reachShoot(ctx, site, on, stored.Shoot, key.Namespace)
	}
	return facts, err
}

// reachShoot finds out whether the cluster of the Shoot that a namespace belongs to can be written to, and how.
func (s *Managed) reachShoot(
	ctx context.Context,
	site ports.Site,
	on seed.Name,
	of object.Key,
	namespace string,
) (managed.Reach, shoot.Access, error) {
	owner, err := s.Shoots.Shoot(ctx, of)
	switch {
	case err != nil, of.Name == "", owner.Exists() && owner.Seed != on:
		return managed.Foreign, shoot.Access{}, err
	case string(owner.Status.TechnicalID) != namespace:
		return managed.Lost, shoot.Access{}, nil
	}
	plane, err := site.ControlPlanes.Observe(ctx, owner.ControlPlaneID())
	switch {
	case owner.Terminating && (owner.Forced || !plane.Exists):
		return managed.Lost, shoot.Access{}, err
	case plane.Components[shoot.APIServer].Ready:
		return managed.Reachable, plane.Access, err
	default:
		return managed.Unreachable, shoot.Access{}, err
	}
}

// target returns the cluster that the ManagedResource's objects go to.
func (s *Managed) target(site ports.Site, f managedFacts) (ports.Target, error) {
	if f.Resource.Class == managed.ForShoot {
		return s.Clusters.Target(f.access)
	}
	return site.Managed.Seed(), nil
}

// applyManifests deletes the objects that are no longer wanted only once all the wanted ones have been applied.
func applyManifests(ctx context.Context, target ports.Target, f managed.Facts) (pass managed.Pass) {
	for _, m := range f.Wanted() {
		o, err := target.Put(ctx, f.Resource.Key, m)
		pass.Applied = append(pass.Applied, managed.Result{ID: m.ID, Object: o, Err: err})
	}
	if !pass.Complete() {
		return pass
	}
	for _, id := range f.Unwanted() {
		o, err := prune(ctx, target, pass, f.Resource.Key, id)
		pass.Pruned = append(pass.Pruned, managed.Result{ID: id, Object: o, Err: err})
	}
	return pass
}

// prune deletes an object if it is ours to delete, and returns what is left of it.
func prune(
	ctx context.Context,
	target ports.Target,
	pass managed.Pass,
	owner object.Key,
	id managed.ID,
) (managed.Object, error) {
	o, err := target.Observe(ctx, id)
	if err != nil || !o.Exists() || pass.Spares(o, owner) {
		return managed.Object{}, err
	}
	if o.Terminating {
		return o, nil
	}
	if err := target.Delete(ctx, o); isFailure(err) {
		return o, err
	}
	return target.Observe(ctx, id)
}
