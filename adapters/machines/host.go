// Package machines runs Shoots' nodes on this host, as sets of Linux namespaces. It changes nothing outside them.
//
// Each cluster has one supervisor, a process of espalier-node, below which its machines run. This package starts the
// supervisors and tells them what to do. docs/nodes.md describes the whole.
//
//   - host.go: ports.Machines. observe.go has its reading half, and room.go the limit on machines.
//   - requirements.go: what the host lacks, and the cure.
//   - cluster.go: one supervisor. launch_linux.go starts it, and services.go has the settings of its services.
//   - images.go: the copies of the image archives that machines load.
//   - balancers.go: the host's end of Services of type LoadBalancer.
package machines

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/espalier-project/espalier/adapters/internal/subscribers"
	"github.com/espalier-project/espalier/adapters/machines/internal/protocol"
	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/tenant"
)

// Options configure a Host.
type Options struct {
	// Dir keeps the disks and volumes. It is made when it is first needed.
	Dir string
	// Limit is how many machines may run.
	Limit int
	// Images, if set, is a folder with image archives that every machine loads.
	Images string
	// Registries has the address on this host, such as "127.0.0.1:5000", of each registry that nodes pull from over
	// plain HTTP. Its keys are the registries' names in images.
	Registries map[string]string
	// Limits say which Projects get machines, and what those may call.
	Limits tenant.Limits
}

// Host implements ports.Machines. Calls for one cluster must not overlap.
type Host struct {
	options     Options
	subscribers subscribers.Set
	images      *imageCopier

	mu sync.Mutex
	// clusters are by their Worker.
	clusters map[object.Key]*cluster
}

// NewHost starts nothing.
func NewHost(o Options) *Host {
	return &Host{
		options:  o,
		images:   &imageCopier{from: o.Images, to: filepath.Join(o.Dir, "images")},
		clusters: map[object.Key]*cluster{},
	}
}

// Stop ends every machine, and keeps the disks and volumes.
func (h *Host) Stop() {
	h.mu.Lock()
	var stopping sync.WaitGroup
	for _, c := range h.clusters {
		stopping.Go(c.stop)
	}
	h.mu.Unlock()
	stopping.Wait()
	h.images.stop()
}

// Erase stops the host and deletes its directory, which holds files that the host's own user may not delete.
func (h *Host) Erase(ctx context.Context) error {
	h.Stop()
	dirs, _ := filepath.Glob(filepath.Join(h.options.Dir, "*_*")) // Only the pattern could be wrong.
	var failures []error
	for _, dir := range dirs {
		failures = append(failures, h.erase(ctx, dir))
	}
	return errors.Join(append(failures, os.RemoveAll(h.options.Dir))...)
}

// Subscribe implements ports.Machines.
func (h *Host) Subscribe(ctx context.Context, changed func(object.Key)) {
	h.subscribers.Add(ctx, changed)
}

// dirOf keeps names from the API from acting as a path.
func (h *Host) dirOf(id machine.ClusterID) (string, error) {
	for _, name := range []string{id.Worker.Namespace, string(id.Shoot)} {
		if problems := validation.IsDNS1123Label(name); len(problems) > 0 {
			return "", fmt.Errorf("%q cannot name a folder: %s", name, problems[0])
		}
	}
	return filepath.Join(h.options.Dir, id.Worker.Namespace+"_"+string(id.Shoot)), nil
}

// running returns nil unless the cluster's supervisor runs.
func (h *Host) running(id machine.ClusterID) *cluster {
	h.mu.Lock()
	defer h.mu.Unlock()
	if c := h.clusters[id.Worker]; c != nil && !c.hasExited() && (id.Shoot == c.shoot || id.Shoot == "") {
		return c
	}
	return nil
}

// Apply implements ports.Machines.
func (h *Host) Apply(ctx context.Context, id machine.ClusterID, change machine.HostChange) error {
	defer h.subscribers.Notify(id.Worker)
	switch change.(type) {
	case machine.StopNetwork:
		h.stopCluster(id.Worker)
		return nil
	case machine.DestroyAll:
		h.stopCluster(id.Worker)
		if dir, err := h.dirOf(id); err == nil { // Nothing has been stored under any other name.
			return h.erase(ctx, dir)
		}
		return nil
	}
	c, err := h.start(id)
	if err != nil {
		return err
	}
	return h.applyTo(ctx, c, change)
}

func (h *Host) applyTo(ctx context.Context, c *cluster, change machine.HostChange) error {
	switch change := change.(type) {
	case machine.StartNetwork:
		return c.configure(ctx, h.configOf(change.Network))
	case machine.Boot:
		if !h.reserve(c, change.Machine.Name) {
			return nil // Another cluster has just taken the room, which the next pass reports.
		}
		return c.call(ctx, "Boot", protocol.Boot{Machine: change.Machine, Token: change.Token})
	case machine.Destroy:
		defer h.release(c, change.Name)
		return c.call(ctx, "Destroy", change.Name)
	case machine.CreateFolder:
		return c.call(ctx, "CreateFolder", change.Name)
	case machine.DeleteFolder:
		return c.call(ctx, "DeleteFolder", change.Name)
	case machine.Balance:
		c.balancers.set(change.Balancers)
		return nil
	}
	return fmt.Errorf("unknown change %T", change)
}

// start returns the cluster's supervisor, which it starts if need be.
func (h *Host) start(id machine.ClusterID) (*cluster, error) {
	if c := h.running(id); c != nil {
		return c, nil
	}
	dir, err := h.dirOf(id)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	h.stopCluster(id.Worker) // It may be that of an earlier Shoot of the same name.
	h.images.start(h.notifyAll)
	c, err := startCluster(dir, h.images.to, func() { h.subscribers.Notify(id.Worker) })
	if err != nil {
		return nil, err
	}
	c.shoot = id.Shoot
	h.mu.Lock()
	defer h.mu.Unlock()
	h.clusters[id.Worker] = c
	return c, nil
}

func (h *Host) notifyAll() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for worker := range h.clusters {
		h.subscribers.Notify(worker)
	}
}

func (h *Host) stopCluster(worker object.Key) {
	if c := h.running(machine.ClusterID{Worker: worker}); c != nil {
		c.stop()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.clusters, worker)
}

// erase deletes the folder of a cluster that does not run. Only root can do that without a supervisor's help.
func (h *Host) erase(ctx context.Context, dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	c, err := startCluster(dir, h.images.to, func() {})
	if err != nil {
		return err
	}
	err = c.call(ctx, "Wipe", protocol.None{})
	c.stop()
	return errors.Join(err, os.RemoveAll(dir))
}
