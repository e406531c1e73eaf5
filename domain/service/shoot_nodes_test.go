package service_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

// nodeHost adds to the fake host, which runs only the three components that all have, what nodes need.
type nodeHost struct {
	*fake.ControlPlanes
	site ports.Site

	support          shoot.NodeSupport
	schedulerProblem string
	info             map[string]string
	nodes            []shoot.Node
	tunnelErr        error
}

func (h *nodeHost) Site(seed.Name) (ports.Site, bool) { return h.site, true }

func (h *nodeHost) Ensure(ctx context.Context, spec shoot.ControlPlaneSpec) error {
	h.support = spec.Nodes
	return h.ControlPlanes.Ensure(ctx, spec)
}

func (h *nodeHost) Observe(ctx context.Context, id shoot.ControlPlaneID) (shoot.ControlPlane, error) {
	plane, err := h.ControlPlanes.Observe(ctx, id)
	if plane.Running && h.support.Enabled {
		plane.Components[shoot.Scheduler] = shoot.Readiness{Ready: h.schedulerProblem == "", Problem: h.schedulerProblem}
	}
	if plane.Running && h.support.Tunnel {
		plane.Components[shoot.Tunnel] = shoot.Readiness{Ready: true}
	}
	return plane, err
}

func (h *nodeHost) PrepareForNodes(_ context.Context, _ shoot.Access, info map[string]string) error {
	h.info = info
	return nil
}

func (h *nodeHost) Nodes(context.Context, shoot.Access) ([]shoot.Node, error) { return h.nodes, nil }

func (h *nodeHost) ProbeKubelet(context.Context, shoot.Access, shoot.Node) error { return h.tunnelErr }

func (s *shootStory) hostNodes() *nodeHost {
	h := &nodeHost{ControlPlanes: s.site.ControlPlanes}
	h.site, _ = s.Site("local")
	h.site.ControlPlanes = h
	s.shoots.Sites, s.shoots.Clusters, s.care.Sites, s.care.Clusters = h, h, h, h
	return h
}

// localStory has a Seed on which Espalier's own provider runs, and Shoot demo with a pool of one.
func localStory(t *testing.T) *shootStory {
	s := newShootStory(t)
	s.PutSeed(seed.Seed{Meta: meta(local), Provider: "local", Provided: []string{"local"}})
	s.heartbeat()
	work := newShoot(demo)
	work.Network = "local"
	work.Pools = []shoot.Pool{{Name: "pool", OperatingSystem: "local", Hash: "h", Minimum: 1}}
	s.PutShoot(work)
	return s
}

func (s *shootStory) condition(of object.ConditionType) string {
	s.check()
	c := object.Find(s.Shoot(demo).Health.Conditions, of)
	return fmt.Sprint(c.Status, " ", c.Reason)
}

func TestAShootWithOwnNodesGetsASchedulerATunnelAndItsInfo(t *testing.T) {
	s := localStory(t)
	host := s.hostNodes()
	host.schedulerProblem = "it is starting"
	s.runExtensions(fake.Succeed)
	require.Equal(t, "Create Processing", s.state())
	assert.Contains(t, s.status().Operation.Description, "kube-scheduler: it is starting")

	host.schedulerProblem = ""
	s.runExtensions(fake.Succeed)

	assert.Equal(t, "Create Succeeded", s.state())
	assert.Equal(t, shoot.NodeSupport{Enabled: true, Tunnel: true}, host.support)
	assert.Subset(t, host.info, map[string]string{"projectName": "dev", "shootName": "demo", "provider": "local"})
}

func TestAShootWithoutWorkersGetsNothingForNodes(t *testing.T) {
	s := localStory(t)
	host := s.hostNodes()
	s.PutShoot(newShoot(demo))

	assert.Equal(t, "Create Succeeded", s.settle())
	assert.Zero(t, host.support)
	assert.Nil(t, host.info)
}

func TestAnotherProvidersShootGetsNoTunnelAndNoCheckOfItsNodes(t *testing.T) {
	s := cloudStory(t)
	host := s.hostNodes()
	s.PutShoot(cloudShoot(demo))
	s.runExtensions(fake.Succeed)

	assert.Equal(t, shoot.NodeSupport{Enabled: true}, host.support)
	assert.Equal(t, healthy, s.check())
}

func TestARegistrationForTheWorkerTakesItFromTheOwnProvider(t *testing.T) {
	s := localStory(t)
	host := s.hostNodes()
	theirs := []extension.Resource{{Kind: extension.Worker, Type: "local"}}
	s.PutRegistration(extension.Registration{Meta: meta(object.Key{Name: "theirs"}), Resources: theirs})
	s.runExtensions(fake.Succeed)

	assert.Equal(t, shoot.NodeSupport{Enabled: true}, host.support)
}

func TestAHostThatRunsOnlyThreeComponentsStillSucceeds(t *testing.T) {
	s := localStory(t)
	s.runExtensions(fake.Succeed)

	assert.Equal(t, "Create Succeeded", s.state())
	assert.Equal(t, healthy, s.check())
}

func TestCareJudgesTheNodesAndTheTunnel(t *testing.T) {
	s := localStory(t)
	host := s.hostNodes()
	s.runExtensions(fake.Succeed)
	good := shoot.Node{Name: "pool-1", Pool: "pool", KubeletVersion: "v1.37.2"}
	stranger := shoot.Node{Name: "laptop", Problem: "Ready is Unknown"}
	for want, nodes := range map[string][]shoot.Node{
		"True EveryNodeReady":          {stranger, good},
		"False MissingNodes":           {stranger},
		"False NodeUnhealthy":          {{Name: "pool-1", Pool: "pool", Problem: "Ready is False"}},
		"False KubeletVersionMismatch": {{Name: "pool-1", Pool: "pool", KubeletVersion: "v1.36.0"}},
	} {
		host.nodes = nodes
		assert.Equal(t, want, s.condition(shoot.EveryNodeReady))
	}

	host.nodes = []shoot.Node{good}
	assert.Equal(t, "True SystemComponentsRunning", s.condition(shoot.SystemComponentsHealthy))
	host.tunnelErr = errBroken
	assert.Equal(t, "False TunnelConnectionBroken", s.condition(shoot.SystemComponentsHealthy))

	s.site.Extend(func(o *shoot.ExtensionObject) {
		o.Reports = []object.Condition{shoot.EveryNodeReady.Is(object.False, "MachinesNotReady", "runc is missing")}
	})
	assert.Equal(t, "True SystemComponentsRunning", s.condition(shoot.SystemComponentsHealthy),
		"the provider's report names the cause, and the tunnel would only be a symptom")
}
