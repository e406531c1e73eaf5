package fake

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"strings"
	"sync"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// ControlPlanes implements ports.ControlPlanes, and ports.ShootClusters for the
// control planes that it hosts. Components are ready at once unless held back.
type ControlPlanes struct {
	mu          sync.Mutex
	planes      map[shoot.ControlPlaneID]*controlPlane
	problems    map[shoot.Component]string
	subscribers []func(object.Key)
}

type controlPlane struct {
	spec    shoot.ControlPlaneSpec
	granted bool
}

// NewControlPlanes returns a host without control planes.
func NewControlPlanes() *ControlPlanes {
	return &ControlPlanes{planes: map[shoot.ControlPlaneID]*controlPlane{}, problems: map[shoot.Component]string{}}
}

// HoldBack keeps a component of every control plane from being ready; the problem "" ends that.
func (c *ControlPlanes) HoldBack(component shoot.Component, problem string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.problems[component] = problem
	for id := range maps.Keys(c.planes) {
		c.notify(id)
	}
}

// Granted reports whether GrantAccess has reached a control plane.
func (c *ControlPlanes) Granted(id shoot.ControlPlaneID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.planes[id] != nil && c.planes[id].granted
}

// Ensure implements ports.ControlPlanes. It runs any version 1.x.
func (c *ControlPlanes) Ensure(_ context.Context, spec shoot.ControlPlaneSpec) error {
	if !strings.HasPrefix(spec.KubernetesVersion, "1.") {
		return shoot.Misconfigured("Kubernetes %q cannot run on this Seed", spec.KubernetesVersion)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.planes[spec.ID] == nil {
		c.planes[spec.ID] = &controlPlane{}
		defer c.notify(spec.ID)
	}
	c.planes[spec.ID].spec = spec
	return nil
}

// Observe implements ports.ControlPlanes.
func (c *ControlPlanes) Observe(_ context.Context, id shoot.ControlPlaneID) (shoot.ControlPlane, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.planes[id] == nil {
		return shoot.ControlPlane{}, nil
	}
	observed := shoot.ControlPlane{Exists: true, Access: accessOf(id), Components: map[shoot.Component]shoot.Health{}}
	for _, component := range []shoot.Component{shoot.Etcd, shoot.APIServer, shoot.ControllerManager} {
		observed.Components[component] = shoot.Health{Ready: c.problems[component] == "", Problem: c.problems[component]}
	}
	return observed, nil
}

func accessOf(id shoot.ControlPlaneID) shoot.Access {
	of := " of " + string(id.UID)
	return shoot.Access{URL: "https://" + string(id.Name) + ".invalid", ClusterCA: "cluster CA" + of, ClientCA: "client CA" + of, ClientCAKey: "key" + of}
}

// Remove implements ports.ControlPlanes.
func (c *ControlPlanes) Remove(_ context.Context, id shoot.ControlPlaneID) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.planes[id] != nil {
		delete(c.planes, id)
		c.notify(id)
	}
	return nil
}

// Subscribe implements ports.ControlPlanes.
func (c *ControlPlanes) Subscribe(ctx context.Context, changed func(object.Key)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.subscribers = append(c.subscribers, func(key object.Key) {
		if ctx.Err() == nil {
			changed(key)
		}
	})
}

func (c *ControlPlanes) notify(id shoot.ControlPlaneID) {
	for _, changed := range c.subscribers {
		changed(id.Shoot)
	}
}

// reach returns the control plane whose API server answers to the access.
func (c *ControlPlanes) reach(access shoot.Access) (*controlPlane, error) {
	for id, plane := range c.planes {
		if accessOf(id) == access && c.problems[shoot.APIServer] == "" {
			return plane, nil
		}
	}
	return nil, errors.New("connection refused")
}

// Probe implements ports.ShootClusters.
func (c *ControlPlanes) Probe(_ context.Context, access shoot.Access) shoot.Probe {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, err := c.reach(access); err != nil {
		return shoot.Probe{Err: err}
	}
	if c.problems[shoot.Etcd] != "" {
		return shoot.Probe{StatusCode: http.StatusInternalServerError}
	}
	return shoot.Probe{StatusCode: http.StatusOK}
}

// GrantAccess implements ports.ShootClusters.
func (c *ControlPlanes) GrantAccess(_ context.Context, access shoot.Access) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	plane, err := c.reach(access)
	if err == nil {
		plane.granted = true
	}
	return err
}
