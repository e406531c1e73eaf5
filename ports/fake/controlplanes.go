package fake

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// ControlPlanes implements ports.ControlPlanes, and ports.ShootClusters for the
// control planes that it hosts. Components are ready at once unless held back.
type ControlPlanes struct {
	mu          sync.Mutex
	planes      map[shoot.ControlPlaneID]*controlPlane
	problems    map[shoot.Component]string
	subscribers []func(object.Key)
	limit       int
	creations   int
	webhooks    []shoot.Webhook
	failures    []error
	crashes     func(shoot.Settings) string
}

type controlPlane struct {
	spec    shoot.ControlPlaneSpec
	served  *shoot.Settings
	damage  string
	granted bool
	cluster *Cluster
}

// NewControlPlanes returns a host without control planes.
func NewControlPlanes() *ControlPlanes {
	return &ControlPlanes{planes: map[shoot.ControlPlaneID]*controlPlane{}, problems: map[shoot.Component]string{}}
}

// HoldBack keeps a component of every control plane from being ready; the problem "" ends that.
// While etcd is held back, Probe answers 500.
func (c *ControlPlanes) HoldBack(component shoot.Component, problem string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.problems[component] = problem
	for id := range maps.Keys(c.planes) {
		c.notify(id)
	}
}

// CrashWith makes kube-apiserver exit again and again with the settings for which problem returns something.
func (c *ControlPlanes) CrashWith(problem func(shoot.Settings) string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.crashes = problem
}

// Damage says what is wrong with a control plane's data, which then cannot be ensured; "" repairs it.
func (c *ControlPlanes) Damage(id shoot.ControlPlaneID, damage string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.planes[id].damage = damage
	c.notify(id)
}

// SetLimit sets how many control planes may run; 0 means any number.
func (c *ControlPlanes) SetLimit(limit int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limit = limit
}

// SetWebhooks sets the webhooks that every cluster reports.
func (c *ControlPlanes) SetWebhooks(webhooks ...shoot.Webhook) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.webhooks = webhooks
}

// FailEnsure gives the next calls of Ensure these results, in order.
func (c *ControlPlanes) FailEnsure(results ...error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failures = results
}

// Lose makes a control plane vanish with its data, as a lost disk would.
func (c *ControlPlanes) Lose(id shoot.ControlPlaneID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.planes, id)
}

// Creations returns how many control planes have been created, each with empty data.
func (c *ControlPlanes) Creations() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.creations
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
	if len(c.failures) > 0 {
		injected := c.failures[0]
		c.failures = c.failures[1:]
		if injected != nil {
			return injected
		}
	}
	plane := c.planes[spec.ID]
	switch {
	case plane == nil && spec.Established:
		return errors.New("the control plane's data is missing")
	case !spec.Hibernated && c.noRoom(spec.ID) != "":
		return shoot.ErrNoRoom
	case plane == nil:
		plane = &controlPlane{cluster: newCluster()}
		c.planes[spec.ID] = plane
		c.creations++
	case plane.damage != "":
		// A damaged control plane may stop, but not start.
		plane.spec.Hibernated = plane.spec.Hibernated || spec.Hibernated
		return errors.New(plane.damage)
	}
	plane.spec = spec
	c.notify(spec.ID)
	return nil
}

func (c *ControlPlanes) noRoom(id shoot.ControlPlaneID) string {
	others := 0
	for other, plane := range c.planes {
		if other != id && !plane.spec.Hibernated {
			others++
		}
	}
	if c.limit == 0 || others < c.limit {
		return ""
	}
	return fmt.Sprintf("it runs its limit of %d control planes", c.limit)
}

// Observe implements ports.ControlPlanes.
func (c *ControlPlanes) Observe(_ context.Context, id shoot.ControlPlaneID) (shoot.ControlPlane, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	plane := c.planes[id]
	if plane == nil {
		return shoot.ControlPlane{NoRoom: c.noRoom(id)}, nil
	}
	observed := shoot.ControlPlane{
		Exists:            true,
		Running:           !plane.spec.Hibernated,
		KubernetesVersion: plane.spec.KubernetesVersion,
		Access:            accessOf(id),
		Components:        map[shoot.Component]shoot.Readiness{},
		HasServed:         plane.served != nil,
		LastServed:        plane.served,
		Damage:            plane.damage,
	}
	if !observed.Running {
		observed.NoRoom = c.noRoom(id)
		return observed, nil
	}
	for _, component := range shoot.Components() {
		problem := c.problems[component]
		observed.Components[component] = shoot.Readiness{Ready: problem == "", Problem: problem}
	}
	if problem := c.crashOf(plane); problem != "" {
		for _, component := range shoot.Components() {
			if component != shoot.Etcd { // All others need the API server.
				observed.Components[component] = shoot.Readiness{}
			}
		}
		observed.Components[shoot.APIServer] = shoot.Readiness{Problem: problem}
		observed.Failures = map[shoot.Component]int{shoot.APIServer: 10}
	}
	isDown := func(component shoot.Component) bool { return !observed.Components[component].Ready }
	if !slices.ContainsFunc(shoot.Components(), isDown) {
		plane.served = new(plane.spec.Settings)
		observed.HasServed, observed.LastServed = true, plane.served
	}
	return observed, nil
}

func (c *ControlPlanes) crashOf(plane *controlPlane) string {
	if c.crashes == nil {
		return ""
	}
	return c.crashes(plane.spec.Settings)
}

func accessOf(id shoot.ControlPlaneID) shoot.Access {
	of := " of " + string(id.UID)
	return shoot.Access{
		URL:         "https://" + string(id.Name) + ".invalid",
		ClusterCA:   "cluster CA" + of,
		ClientCA:    "client CA" + of,
		ClientCAKey: "key" + of,
	}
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

// reach returns the control plane that the access is for, or an error if its API server does not answer.
func (c *ControlPlanes) reach(access shoot.Access) (*controlPlane, error) {
	for id, plane := range c.planes {
		if accessOf(id) == access && c.serves(plane) {
			return plane, nil
		}
	}
	return nil, errors.New("connection refused")
}

func (c *ControlPlanes) serves(plane *controlPlane) bool {
	return !plane.spec.Hibernated && c.problems[shoot.APIServer] == "" && c.crashOf(plane) == ""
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

// Webhooks implements ports.ShootClusters.
func (c *ControlPlanes) Webhooks(_ context.Context, access shoot.Access) ([]shoot.Webhook, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.reach(access)
	return c.webhooks, err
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

// Target implements ports.ShootClusters.
func (c *ControlPlanes) Target(access shoot.Access) (ports.Target, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	plane, err := c.reach(access)
	if err != nil {
		return nil, err
	}
	return plane.cluster, nil
}
