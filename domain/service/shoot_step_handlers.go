package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/sharing"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// recheckCleaning is how often the cleaning of a cluster is polled, since nothing watches the inside of a Shoot.
const recheckCleaning = 2 * time.Second

func (s steps) describeCluster(ctx context.Context) shoot.Outcome {
	return shoot.Outcome{Err: s.site.ShootObjects.RefreshCluster(ctx, s.facts.Shoot)}
}

func (s steps) awaitExtensions(context.Context) shoot.Outcome {
	return s.facts.CheckExtensions()
}

func (s steps) createNamespace(ctx context.Context) shoot.Outcome {
	ready, err := s.site.Cluster.EnsureNamespace(ctx, s.facts.Shoot, s.facts.Catalog)
	return until(ready, "an earlier namespace of this name is still being deleted", err)
}

// prepareControlPlane gets the control plane its address and CAs. It does not start a new one.
func (s steps) prepareControlPlane(ctx context.Context, plane shoot.ControlPlane) shoot.Outcome {
	if plane.Access.URL != "" {
		return shoot.Outcome{}
	}
	err := s.site.ControlPlanes.Ensure(ctx, s.facts.ControlPlaneSpec(!plane.Running))
	plane, observeErr := s.observe(ctx)
	waitingFor := cmp.Or(plane.Components[shoot.APIServer].Problem, "it has no address yet")
	return until(plane.Access.URL != "", waitingFor, cmp.Or(err, observeErr))
}

func (s steps) publishCAs(ctx context.Context, plane shoot.ControlPlane) shoot.Outcome {
	if plane.Damage != "" { // The garden's copy of the keys may be the only good one.
		return shoot.Outcome{Err: errors.New(plane.Damage)}
	}
	return shoot.Outcome{Err: s.cas.Publish(ctx, s.facts.Shoot.Meta, plane.Access)}
}

func (s steps) deployControlPlane(ctx context.Context, plane shoot.ControlPlane) shoot.Outcome {
	spec, failure := s.facts.SpecToDeploy(plane)
	err := s.site.ControlPlanes.Ensure(ctx, spec)
	return shoot.Outcome{Err: cmp.Or(err, failure)}
}

// awaitComponent returns the handler of a step that waits for one component of the control plane to be ready.
func awaitComponent(component shoot.Component) stepHandler {
	return withControlPlane(func(s steps, _ context.Context, plane shoot.ControlPlane) shoot.Outcome {
		return s.facts.AwaitComponent(plane, component, s.clock.Now())
	})
}

func (s steps) awaitReplicas(_ context.Context, plane shoot.ControlPlane) shoot.Outcome {
	return shoot.Outcome{WaitingFor: plane.Degradation()}
}

func (s steps) prepareForNodes(ctx context.Context, plane shoot.ControlPlane) shoot.Outcome {
	cluster, able := s.clusters.(ports.ShootNodes)
	if !able {
		return shoot.Outcome{}
	}
	return shoot.Outcome{Err: cluster.PrepareForNodes(ctx, plane.Access, s.facts.Info())}
}

func (s steps) grantAccess(ctx context.Context, plane shoot.ControlPlane) shoot.Outcome {
	if err := s.clusters.GrantAccess(ctx, plane.Access); err != nil {
		return shoot.Outcome{Err: err}
	}
	return shoot.Outcome{Err: s.site.ShootObjects.ShareAccess(ctx, s.facts.Shoot.Status.TechnicalID, plane.Access)}
}

// syncExtensionObjects reconciles the current step's Orders, and deletes the objects that its Removes selects.
func (s steps) syncExtensionObjects(ctx context.Context) shoot.Outcome {
	plane, err := s.observe(ctx)
	if err != nil {
		return shoot.Outcome{Err: err}
	}
	step := s.current.AimedAt(plane.Access.URL)
	differing, err := s.differingOrders(ctx, step.Orders)
	if err != nil {
		return shoot.Outcome{Err: err}
	}
	changes, outcome := step.Deliver(s.facts, differing, s.clock.Now())
	for _, change := range changes {
		if err := s.apply(ctx, change); err != nil {
			return shoot.Outcome{Err: err}
		}
	}
	return outcome
}

// differingOrders names the orders whose objects exist with another spec. It compares only those that have a Task,
// because the others are triggered in every attempt anyway.
func (s steps) differingOrders(ctx context.Context, orders []shoot.Order) ([]string, error) {
	var names []string
	for _, order := range orders {
		if order.Task == "" || !order.Find(s.facts.Objects).Exists() {
			continue
		}
		differs, err := s.site.ShootObjects.Differs(ctx, s.facts.Shoot, order)
		if err != nil {
			return nil, err
		}
		if differs {
			names = append(names, order.Name)
		}
	}
	return names, nil
}

func (s steps) stopControlPlane(ctx context.Context, plane shoot.ControlPlane) shoot.Outcome {
	if err := plane.CheckStop(); err != nil {
		return shoot.Outcome{Err: err}
	}
	err := s.site.ControlPlanes.Ensure(ctx, s.facts.ControlPlaneSpec(true))
	plane, observeErr := s.observe(ctx)
	return until(!plane.Running, "it is stopping", cmp.Or(err, observeErr))
}

// wakeControlPlane starts the API server for a deletion that needs it. Its failures have the code CleanupFailed,
// so that the user may force the deletion, which needs no API server.
func (s steps) wakeControlPlane(ctx context.Context, plane shoot.ControlPlane) shoot.Outcome {
	if !plane.Exists || !s.facts.NeedsAPIServer() || plane.Components[shoot.APIServer].Ready {
		return shoot.Outcome{}
	}
	spec, _ := s.facts.SpecToDeploy(plane) // A deletion tries no new settings, so none has failed.
	err := s.site.ControlPlanes.Ensure(ctx, spec)
	if errors.Is(err, shoot.ErrNoRoom) {
		return shoot.Outcome{WaitingFor: fmt.Sprintf("%v: %s", err, plane.NoRoom), Code: shoot.CleanupFailed}
	}
	if err == nil {
		plane, err = s.observe(ctx)
	}
	if err != nil {
		return shoot.Outcome{Err: shoot.AsCleanupFailure(err)}
	}
	if plane.Components[shoot.APIServer].Ready {
		return shoot.Outcome{}
	}
	waiting := plane.Starting(shoot.APIServer)
	waiting.Code = shoot.CleanupFailed
	return waiting
}

func (s steps) cleanCluster(ctx context.Context, plane shoot.ControlPlane) shoot.Outcome {
	if !plane.Exists || !s.facts.NeedsAPIServer() {
		return shoot.Outcome{}
	}
	left, err := s.cleanAndGrantAccess(ctx, plane.Access)
	outcome := until(left == "", left+" is not gone yet", shoot.AsCleanupFailure(err))
	outcome.Code, outcome.Poll = shoot.CleanupFailed, recheckCleaning
	return outcome
}

// cleanAndGrantAccess prepares a cluster for its extensions' last work. Their kubeconfigs are renewed first,
// since the cleaning waits for them. Their rights come last, since a user's policy or webhook could refuse those.
func (s steps) cleanAndGrantAccess(ctx context.Context, access shoot.Access) (left string, err error) {
	// A namespace on the Seed that takes no kubeconfig any more must not hold the deletion up.
	err = s.site.ShootObjects.ShareAccess(ctx, s.facts.Shoot.Status.TechnicalID, access)
	if err != nil && !errors.Is(err, sharing.ErrGone) {
		return "", err
	}
	left, err = s.clusters.Clean(ctx, access)
	if err != nil {
		return "", err
	}
	err = s.clusters.GrantAccess(ctx, access)
	if left != "" { // A policy that has just been deleted may still refuse.
		return left, nil
	}
	return "", err
}

func (s steps) withdrawCAs(ctx context.Context) shoot.Outcome {
	return shoot.Outcome{Err: s.cas.Withdraw(ctx, s.facts.Shoot.Meta)}
}

func (s steps) removeControlPlane(ctx context.Context, _ shoot.ControlPlane) shoot.Outcome {
	err := s.site.ControlPlanes.Remove(ctx, s.facts.Shoot.ControlPlaneID())
	plane, observeErr := s.observe(ctx)
	return until(!plane.Exists, "it is stopping", cmp.Or(err, observeErr))
}

func (s steps) deleteNamespace(ctx context.Context) shoot.Outcome {
	gone, err := s.site.Cluster.DeleteNamespace(ctx, s.facts.Shoot.Status.TechnicalID)
	return until(gone, "it is not gone yet", err)
}

func (s steps) removeCluster(ctx context.Context) shoot.Outcome {
	return shoot.Outcome{Err: s.site.ShootObjects.RemoveCluster(ctx, s.facts.Shoot.Status.TechnicalID)}
}
