package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Nothing watches the inside of a Shoot.
const recheckCleaning = 2 * time.Second

// steps runs the flow of one Shoot's open attempt. Each step looks, acts and
// returns; none waits, and none leaves anything for another but in the world.
type steps struct {
	facts    shoot.Facts
	site     ports.Site
	cas      ports.ShootCAs
	clusters ports.ShootClusters
	clock    ports.Clock
	apply    func(context.Context, shoot.Change) error
}

// run fails only if the pass itself was void. A step's failure is an outcome.
func (s steps) run(ctx context.Context) (shoot.Pass, error) {
	outcomes := s.facts.Attempt.Outcomes()
	for _, step := range shoot.Flow(s.facts) {
		if !outcomes.Permit(step) {
			continue
		}
		outcome := s.ensure(ctx, step)
		if outcome.Err != nil && !isFailure(outcome.Err) {
			return shoot.Pass{}, outcome.Err
		}
		outcomes[step.Name] = outcome
	}
	plane, err := s.observe(ctx)
	return shoot.Pass{Outcomes: outcomes, Plane: plane}, err
}

func (s steps) ensure(ctx context.Context, step shoot.Step) shoot.Outcome {
	stored, id := s.facts.Shoot, s.facts.Shoot.Status.TechnicalID
	switch step.Name {
	case shoot.DescribeCluster:
		return shoot.Outcome{Err: s.site.ShootObjects.RefreshCluster(ctx, stored)}
	case shoot.AwaitExtensions:
		return s.facts.CheckExtensions()
	case shoot.CreateNamespace:
		ready, err := s.site.Cluster.EnsureNamespace(ctx, stored, s.facts.Catalog)
		return until(ready, "an earlier namespace of this name is still being deleted", err)
	case shoot.ShareSecrets:
		return s.shareSecrets(ctx)
	case shoot.WithdrawCAs:
		return shoot.Outcome{Err: s.cas.Withdraw(ctx, stored.Meta)}
	case shoot.DeleteNamespace:
		gone, err := s.site.Cluster.DeleteNamespace(ctx, id)
		return until(gone, "it is not gone yet", err)
	case shoot.RemoveCluster:
		return shoot.Outcome{Err: s.site.ShootObjects.RemoveCluster(ctx, id)}
	}
	plane, err := s.observe(ctx)
	if err != nil {
		return shoot.Outcome{Err: err}
	}
	return s.ensureWith(ctx, step, plane)
}

// ensureWith has the steps that depend on how the control plane is.
func (s steps) ensureWith(ctx context.Context, step shoot.Step, plane shoot.ControlPlane) shoot.Outcome {
	stored, planes := s.facts.Shoot, s.site.ControlPlanes
	switch step.Name {
	case shoot.PrepareControlPlane:
		return s.prepare(ctx, plane)
	case shoot.PublishCAs:
		if plane.Damage != "" { // The garden's copy of the keys may be the only good one.
			return shoot.Outcome{Err: errors.New(plane.Damage)}
		}
		return shoot.Outcome{Err: s.cas.Publish(ctx, stored.Meta, plane.Access)}
	case shoot.DeployControlPlane:
		spec, failure := s.facts.SpecToDeploy(plane)
		return shoot.Outcome{Err: cmp.Or(planes.Ensure(ctx, spec), failure)}
	case shoot.AwaitEtcd:
		return s.facts.AwaitComponent(plane, shoot.Etcd, s.clock.Now())
	case shoot.AwaitAPIServer:
		return s.facts.AwaitComponent(plane, shoot.APIServer, s.clock.Now())
	case shoot.AwaitControllerManager:
		return s.facts.AwaitComponent(plane, shoot.ControllerManager, s.clock.Now())
	case shoot.GrantAccess:
		return shoot.Outcome{Err: s.grantAccess(ctx, plane.Access)}
	case shoot.StopControlPlane:
		if err := plane.CheckStop(); err != nil {
			return shoot.Outcome{Err: err}
		}
		return s.afterwards(ctx, planes.Ensure(ctx, s.facts.ControlPlaneSpec(true)), func(p shoot.ControlPlane) bool { return !p.Running })
	case shoot.WakeControlPlane:
		return s.wake(ctx, plane)
	case shoot.CleanCluster:
		return s.clean(ctx, plane)
	case shoot.RemoveControlPlane:
		return s.afterwards(ctx, planes.Remove(ctx, stored.ControlPlaneID()), func(p shoot.ControlPlane) bool { return !p.Exists })
	}
	return s.deliver(ctx, step.AimedAt(plane.Access.URL))
}

// deliver carries out a step that is about extension objects.
func (s steps) deliver(ctx context.Context, step shoot.Step) shoot.Outcome {
	var differing []string
	for _, order := range step.Orders {
		if order.Task == "" || !order.Find(s.facts.Objects).Exists() {
			continue
		}
		differs, err := s.site.ShootObjects.Differs(ctx, s.facts.Shoot, order)
		if err != nil {
			return shoot.Outcome{Err: err}
		} else if differs {
			differing = append(differing, order.Name)
		}
	}
	changes, outcome := step.Deliver(s.facts, differing, s.clock.Now())
	for _, change := range changes {
		if err := s.apply(ctx, change); err != nil {
			return shoot.Outcome{Err: err}
		}
	}
	return outcome
}

// prepare gets the control plane its address and CAs. A new one stays asleep for now.
func (s steps) prepare(ctx context.Context, plane shoot.ControlPlane) shoot.Outcome {
	if plane.Access.URL != "" {
		return shoot.Outcome{}
	}
	err := s.site.ControlPlanes.Ensure(ctx, s.facts.ControlPlaneSpec(!plane.Running))
	plane, observeErr := s.observe(ctx)
	return until(plane.Access.URL != "", cmp.Or(plane.Components[shoot.APIServer].Problem, "it has no address yet"), cmp.Or(err, observeErr))
}

func (s steps) grantAccess(ctx context.Context, access shoot.Access) error {
	if err := s.clusters.GrantAccess(ctx, access); err != nil {
		return err
	}
	return s.site.ShootObjects.ShareAccess(ctx, s.facts.Shoot.Status.TechnicalID, access)
}

// afterwards waits for the control plane to stop, unless asking for that has failed.
func (s steps) afterwards(ctx context.Context, err error, stopped func(shoot.ControlPlane) bool) shoot.Outcome {
	plane, observeErr := s.observe(ctx)
	return until(stopped(plane), "it is stopping", cmp.Or(err, observeErr))
}

// wake fails with a code that allows a forced deletion, which needs no API server.
func (s steps) wake(ctx context.Context, plane shoot.ControlPlane) shoot.Outcome {
	if !plane.Exists || !s.facts.NeedsAPIServer() {
		return shoot.Outcome{}
	}
	if !plane.Components[shoot.APIServer].Ready {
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
	}
	if !plane.Components[shoot.APIServer].Ready {
		waiting := plane.Starting(shoot.APIServer)
		waiting.Code = shoot.CleanupFailed
		return waiting
	}
	return shoot.Outcome{}
}

func (s steps) clean(ctx context.Context, plane shoot.ControlPlane) shoot.Outcome {
	if !plane.Exists || !s.facts.NeedsAPIServer() {
		return shoot.Outcome{}
	}
	left, err := s.cleanAndGrantAccess(ctx, plane.Access)
	outcome := until(left == "", left+" is not gone yet", shoot.AsCleanupFailure(err))
	outcome.Code, outcome.Poll = shoot.CleanupFailed, recheckCleaning
	return outcome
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
