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

// Managed applies the ManagedResources on our Seeds.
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
	var access shoot.Access
	facts, d, err := decide(func(fresh ports.Freshness) (managed.Facts, error) {
		facts, err := site.Managed.Facts(ctx, key, fresh)
		if facts.Reach = managed.Reachable; err == nil && facts.Resource.Class == managed.ForShoot {
			facts.Reach, access, err = s.reach(ctx, site, on, facts)
		}
		return facts, err
	}, func(f managed.Facts) managed.Decision { return managed.Decide(f, s.Clock.Now()) })
	if err != nil {
		return 0, err
	}
	if d.Verdict.Reason == managed.Syncing {
		target := site.Managed.Seed()
		if facts.Resource.Class == managed.ForShoot {
			if target, err = s.Clusters.Target(access); err != nil {
				return 0, err
			}
		}
		defer target.Close()
		d = managed.Conclude(facts, applyManifests(ctx, target, facts), s.Clock.Now())
	}
	return carryOut(ctx, d, site.Managed.Apply, s.Events)
}

func (s *Managed) reach(ctx context.Context, site ports.Site, on seed.Name, f managed.Facts) (managed.Reach, shoot.Access, error) {
	owner, err := s.Shoots.Shoot(ctx, f.Shoot)
	switch {
	case err != nil, f.Shoot.Name == "", owner.Exists() && owner.Seed != on:
		return managed.Foreign, shoot.Access{}, err
	case string(owner.Status.TechnicalID) != f.Resource.Key.Namespace:
		return managed.Lost, shoot.Access{}, nil
	}
	switch plane, err := site.ControlPlanes.Observe(ctx, owner.ControlPlaneID()); {
	case owner.Terminating && (owner.Forced || !plane.Exists):
		return managed.Lost, shoot.Access{}, err
	case plane.Components[shoot.APIServer].Ready:
		return managed.Reachable, plane.Access, err
	default:
		return managed.Unreachable, shoot.Access{}, err
	}
}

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

// prune returns what is left of an object that is ours to delete.
func prune(ctx context.Context, target ports.Target, pass managed.Pass, owner object.Key, id managed.ID) (managed.Object, error) {
	switch o, err := target.Observe(ctx, id); {
	case err != nil, !o.Exists(), pass.Spares(o, owner):
		return managed.Object{}, err
	case o.Terminating:
		return o, nil
	default:
		if err := target.Delete(ctx, o); isFailure(err) {
			return o, err
		}
		return target.Observe(ctx, id)
	}
}
