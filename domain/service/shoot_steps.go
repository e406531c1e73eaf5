package service

import (
	"cmp"
	"context"
	"fmt"

	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// steps runs the flow of one Shoot's open attempt. Each step looks, acts and
// returns; none waits, and none leaves anything for another but in the world.
type steps struct {
	facts    shoot.Facts
	site     ports.Site
	cas      ports.ShootCAs
	clusters ports.ShootClusters
}

// run fails only if the pass itself was void. A step's failure is an outcome.
func (s steps) run(ctx context.Context) (shoot.Pass, error) {
	outcomes := shoot.Outcomes{}
	for _, step := range shoot.Flow(s.facts.Shoot) {
		if !outcomes.Permit(step) {
			continue
		}
		outcome := s.ensure(ctx, step.Name)
		if outcome.Err != nil && !isFailure(outcome.Err) {
			return shoot.Pass{}, outcome.Err
		}
		outcomes[step.Name] = outcome
	}
	plane, err := s.observe(ctx)
	return shoot.Pass{Outcomes: outcomes, Plane: plane}, err
}

func (s steps) ensure(ctx context.Context, step shoot.StepName) shoot.Outcome {
	stored := s.facts.Shoot
	switch step {
	case shoot.CreateNamespace:
		ready, err := s.site.Cluster.EnsureNamespace(ctx, stored, s.facts.Seed)
		return until(ready, "an earlier namespace of this name is still being deleted", err)
	case shoot.DeployControlPlane:
		return shoot.Outcome{Err: s.deploy(ctx)}
	case shoot.PublishCAs:
		return s.withAccess(ctx, func(ctx context.Context, a shoot.Access) error { return s.cas.Publish(ctx, stored.Meta, a) })
	case shoot.AwaitEtcd:
		return s.await(ctx, shoot.Etcd)
	case shoot.AwaitAPIServer:
		return s.await(ctx, shoot.APIServer)
	case shoot.AwaitControllerManager:
		return s.await(ctx, shoot.ControllerManager)
	case shoot.AwaitStop:
		plane, err := s.observe(ctx)
		return until(!plane.Running, "it is stopping", err)
	case shoot.GrantAccess:
		return s.withAccess(ctx, s.clusters.GrantAccess)
	case shoot.WithdrawCAs:
		return shoot.Outcome{Err: s.cas.Withdraw(ctx, stored.Meta)}
	case shoot.RemoveControlPlane:
		return s.remove(ctx)
	case shoot.DeleteNamespace:
		gone, err := s.site.Cluster.DeleteNamespace(ctx, stored.Status.TechnicalID)
		return until(gone, "it is not gone yet", err)
	}
	return shoot.Outcome{Err: fmt.Errorf("step %q has no implementation", step)}
}

func (s steps) deploy(ctx context.Context) error {
	spec, err := s.facts.Shoot.ControlPlaneSpec()
	if err != nil {
		return err
	}
	return s.site.ControlPlanes.Ensure(ctx, spec)
}

func (s steps) await(ctx context.Context, component shoot.Component) shoot.Outcome {
	plane, err := s.observe(ctx)
	health := plane.Components[component]
	if component != shoot.Etcd && plane.KubernetesVersion != s.facts.Shoot.KubernetesVersion {
		return until(false, cmp.Or(health.Problem, "the upgrade passes through "+plane.KubernetesVersion), err)
	}
	return until(health.Ready, cmp.Or(health.Problem, "it is starting"), err)
}

func (s steps) withAccess(ctx context.Context, act func(context.Context, shoot.Access) error) shoot.Outcome {
	plane, err := s.observe(ctx)
	if err != nil {
		return shoot.Outcome{Err: err}
	}
	return shoot.Outcome{Err: act(ctx, plane.Access)}
}

func (s steps) remove(ctx context.Context) shoot.Outcome {
	if err := s.site.ControlPlanes.Remove(ctx, s.facts.Shoot.ControlPlaneID()); err != nil {
		return shoot.Outcome{Err: err}
	}
	plane, err := s.observe(ctx)
	return until(!plane.Exists, "it is stopping", err)
}

func (s steps) observe(ctx context.Context) (shoot.ControlPlane, error) {
	return s.site.ControlPlanes.Observe(ctx, s.facts.Shoot.ControlPlaneID())
}

// until is the outcome of a step that is over once done is true.
func until(done bool, waitingFor string, err error) shoot.Outcome {
	if done || err != nil {
		return shoot.Outcome{Err: err}
	}
	return shoot.Outcome{WaitingFor: waitingFor}
}
