package provider

import (
	"context"
	"fmt"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/answer"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/simulator"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// port implements ports.Workers.
type port struct {
	clusters  *clusters
	finalizer string
	// worker reads a Worker from the API server. The result does not exist if another extension answers the Worker.
	worker func(context.Context, object.Key) (scriptedWorker, error)
}

// scriptedWorker is a Worker, with the script for its kubelets if it is simulated.
type scriptedWorker struct {
	machine.Worker
	script simulator.Script
}

func (p port) Facts(ctx context.Context, key object.Key, fresh ports.Freshness) (machine.Facts, error) {
	worker, err := p.worker(ctx, key)
	f := machine.Facts{Worker: worker.Worker}
	if err != nil {
		return f, err
	}
	if !worker.NeedsCluster() {
		p.clusters.disconnect(key)
		f.Cluster.Unknown = "it is not needed"
		return f, nil
	}
	c, err := p.clusters.connect(ctx, worker)
	if err == nil {
		f.Cluster, err = c.facts(ctx, worker.Worker, fresh)
	}
	if err != nil {
		f.Cluster = machine.Cluster{Unknown: err.Error()}
	}
	return f, nil
}

func (p provider) worker(ctx context.Context, key object.Key) (scriptedWorker, error) {
	stored := &extensionsv1alpha1.Worker{}
	if err := p.garden.Get(ctx, ports.Live, client.ObjectKey(key), stored); err != nil || stored.Spec.Type != Type {
		return scriptedWorker{}, err
	}
	// The machines go with the Worker, also if another extension has taken it over since they were made.
	if stored.DeletionTimestamp == nil {
		if served, err := p.serves(ctx, extension.Worker); !served {
			return scriptedWorker{}, err
		}
	}
	owner, err := answer.ShootOf(ctx, p.garden.Live, stored)
	if err != nil {
		return scriptedWorker{}, err
	}
	w, err := workerOf(stored, owner, answer.Triggered(stored))
	if err == nil && !w.Terminating {
		w.SeedPorts, err = p.seedPorts(ctx, w.Owner)
	}
	return scriptedWorker{Worker: w}, err
}

func (p port) Apply(ctx context.Context, w machine.Worker, change machine.Change) error {
	switch change := change.(type) {
	case machine.SetStatus:
		return kube.AsConflict(p.setStatus(ctx, w, change))
	case machine.Release:
		return p.release(ctx, w)
	}
	c, err := p.clusters.find(w.Key)
	if err != nil {
		return err
	}
	return kube.AsConflict(c.apply(ctx, change))
}

func (c *cluster) apply(ctx context.Context, change machine.Change) error {
	switch change := change.(type) {
	case machine.Prepare:
		return c.prepare(ctx, change.Ranges)
	case machine.PutNode:
		return c.putNode(ctx, change)
	case machine.Cordon:
		return c.cordon(ctx, change.Name)
	case machine.Evict:
		return c.evict(ctx, change)
	case machine.DeleteNode:
		return c.deleteNode(ctx, change.Name)
	case machine.ApproveRequest:
		return c.approve(ctx, change.Request)
	case machine.PutVolume:
		return c.putVolume(ctx, change)
	case machine.RefuseClaim:
		return c.refuseClaim(ctx, change.Claim)
	case machine.DeleteVolume:
		return c.deleteVolume(ctx, change.Volume)
	case machine.Publish:
		return c.publish(ctx, change)
	}
	return fmt.Errorf("unknown change %T", change)
}

func (p port) BootstrapToken(ctx context.Context, w machine.Worker, name machine.Name) (string, error) {
	c, err := p.clusters.find(w.Key)
	if err != nil {
		return "", err
	}
	return c.bootstrapToken(ctx, name)
}
