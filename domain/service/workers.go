package service

import (
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// Workers is the service of provider "local". It keeps a Shoot's machines, and gives its nodes certificates, volumes
// and load balancers.
type Workers struct {
	Workers  ports.Workers
	Machines ports.Machines
	Clock    ports.Clock

	failures machine.Failures
}

// Reconcile makes one pass over a Worker.
func (s *Workers) Reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	again, err := s.reconcile(ctx, key)
	if err == nil || isFailure(err) {
		s.failures.Note(object.Ref{Key: key}, err, s.Clock.Now())
	}
	return again, err
}

// reconcile carries out each rule's decision even if another's fails, so that a refused volume holds up no machine.
func (s *Workers) reconcile(ctx context.Context, key object.Key) (again time.Duration, err error) {
	gather := func(fresh ports.Freshness) (machine.Facts, error) { return s.gather(ctx, key, fresh) }
	f, volumes, err := decide(gather, machine.DecideVolumes)
	if err != nil {
		return 0, err
	}
	decisions := []machine.Decision{machine.Decide(f, s.Clock.Now())}
	if f.Worker.Exists() && !f.Worker.Terminating {
		decisions = append(decisions, machine.Approve(f), volumes, machine.DecideBalancers(f))
	}
	var failures []error
	if f.Host.Unknown != "" {
		failures = append(failures, errors.New(f.Host.Unknown))
	}
	apply := func(ctx context.Context, change machine.Change) error {
		err := s.apply(ctx, f.Worker, change)
		if machine.FailsAlone(change) {
			failures = append(failures, err)
			return nil
		}
		return err
	}
	for _, d := range decisions {
		after, err := carryOut(ctx, d, apply, nil)
		failures = append(failures, err)
		again = object.Sooner(again, after)
	}
	return again, errors.Join(failures...)
}

func (s *Workers) gather(ctx context.Context, key object.Key, fresh ports.Freshness) (machine.Facts, error) {
	f, err := s.Workers.Facts(ctx, key, fresh)
	if err != nil {
		return f, err
	}
	f.Worker.Key = key // Machines may have outlived their Worker.
	f.Failure = s.failures.Of(object.Ref{Key: key}, s.Clock.Now())
	f.Host, err = s.Machines.Observe(ctx, f.Worker.ClusterID())
	if err != nil {
		f.Host = machine.Host{Unknown: err.Error()}
	}
	return f, ctx.Err()
}

func (s *Workers) apply(ctx context.Context, worker machine.Worker, change machine.Change) error {
	if boot, is := change.(machine.Boot); is {
		token, err := s.Workers.BootstrapToken(ctx, worker, boot.Machine.Name)
		// A machine that has joined has a certificate. A webhook that refuses the token may be waiting for this machine.
		if err != nil && !boot.Machine.Joined {
			return err
		}
		boot.Token = token
		change = boot
	}
	if onHost, is := change.(machine.HostChange); is {
		return s.Machines.Apply(ctx, worker.ClusterID(), onHost)
	}
	return s.Workers.Apply(ctx, worker, change)
}
