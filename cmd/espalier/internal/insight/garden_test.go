package insight

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

const (
	namespace = "garden-dev"
	day       = 24 * time.Hour
)

var (
	devProject = clusterRef(object.Project, "dev")
	localSeed  = clusterRef(object.Seed, "local")
	demoShoot  = devRef(object.Shoot, "demo")
	awsBinding = devRef(object.SecretBinding, "aws")
	awsSecret  = devRef(object.Secret, "aws")
)

func clusterRef(kind object.Kind, name string) object.Ref {
	return object.Ref{Kind: kind, Key: object.Key{Name: name}}
}

func devRef(kind object.Kind, name string) object.Ref {
	return object.Ref{Kind: kind, Key: object.Key{Namespace: namespace, Name: name}}
}

func metaOf(ref object.Ref) object.Meta { return object.Meta{Key: ref.Key} }

// testGarden is a fake garden with Project dev and Seed local, both ready. A test runs its controllers by hand.
type testGarden struct {
	*fake.Garden
	t      *testing.T
	site   *fake.Site
	policy shoot.Policy
	// troubles is the port that holds the reports of what keeps failing.
	troubles ports.Troubles
	// hidden is what Garden.Hidden returns.
	hidden []object.Ref
	// unreachable is what a report gets in place of the Seed's ports. dials counts how often it has asked for them.
	unreachable error
	dials       int
}

func newTestGarden(t *testing.T) *testGarden {
	inner := fake.NewGarden()
	g := &testGarden{Garden: inner, t: t, site: inner.Serve("local"), troubles: fake.NewTroubles(inner)}
	g.policy = shoot.Policy{
		Self:          object.Operator{ID: "process", Name: "host", Version: "v1"},
		SyncPeriod:    time.Hour,
		RetryDuration: 12 * time.Hour,
	}
	g.PutProject(project.Project{Meta: metaOf(devProject), Namespace: namespace})
	g.reconcileProject()
	g.PutSeed(seed.Seed{Meta: metaOf(localSeed), Provider: "local"})
	g.reconcileSeed()
	return g
}

func (g *testGarden) reconcileSeed() {
	seeds := service.Seeds{Seeds: g.Seeds(), Sites: g, Events: g, Clock: g, Self: g.policy.Self, Period: time.Second}
	_, err := seeds.Reconcile(g.t.Context(), localSeed.Key)
	require.NoError(g.t, err)
}

func (g *testGarden) settle(passes ...fake.Pass) {
	g.t.Helper()
	require.NoError(g.t, g.Run(g.t.Context(), 0, passes...))
}

func (g *testGarden) reconcileProject() {
	projects := service.Projects{Projects: g.Projects(), Events: g}
	g.settle(fake.Over(devProject.Key, projects.Reconcile))
}

func (g *testGarden) reconcileBinding() {
	bindings := service.Bindings{Bindings: g.Bindings(), Events: g}
	g.settle(fake.Over(awsBinding, bindings.Reconcile))
}

func (g *testGarden) reconcileShoot(ref object.Ref) {
	shoots := service.Shoots{
		Shoots:   g.Shoots(),
		CAs:      g.ShootCAs(),
		Sites:    g,
		Clusters: g.site,
		Events:   g,
		Clock:    g,
		Policy:   g.policy,
	}
	g.settle(fake.Over(ref.Key, shoots.Reconcile))
}

func newShoot(ref object.Ref, on seed.Name) fake.Shoot {
	return fake.Shoot{
		Shoot:  shoot.Shoot{Meta: metaOf(ref), Seed: on, Provider: "local", KubernetesVersion: "1.37.2"},
		Offers: shoot.Offers{{Version: "1.37.2"}},
	}
}

// createShoot takes a Shoot on Seed local as far as its controller can.
func (g *testGarden) createShoot(ref object.Ref) {
	g.PutShoot(newShoot(ref, "local"))
	g.reconcileShoot(ref)
}

func (g *testGarden) putBinding() {
	g.PutBinding(binding.Binding{Meta: metaOf(awsBinding), Kind: object.SecretBinding, Credentials: awsSecret})
}

func (g *testGarden) putSecret() {
	g.PutTarget(binding.Target{Meta: metaOf(awsSecret), Kind: object.Secret})
}

// keepFailing reports on an object that the passes of a controller keep failing.
func (g *testGarden) keepFailing(ref object.Ref, controller, cause string) {
	troubles := service.Troubles{Troubles: g.troubles, Events: g, Clock: g, Wake: func(object.TroubleKey) {}}
	key := object.TroubleKey{About: ref, Source: controller}
	troubles.Observe(key, ref.Key.String(), g.Now().Add(-time.Minute), errors.New(cause))
	_, err := troubles.Reconcile(g.t.Context(), key)
	require.NoError(g.t, err)
}

// report returns the garden as the commands see it.
func (g *testGarden) report() Garden {
	return Garden{
		Inventory:     g.Inventory(),
		Projects:      g.Projects(),
		Bindings:      g.Bindings(),
		References:    g.References(),
		Maintenance:   g.Maintenance(),
		Rollouts:      g.Rollouts(),
		Shoots:        g.Shoots(),
		Seeds:         g.Seeds(),
		Catalogs:      g,
		Installations: g.Installations(),
		Troubles:      g.troubles,
		Site:          g.dial,
		Hidden:        func() []object.Ref { return g.hidden },
		Policy: Policy{
			Staleness: project.DefaultStalePolicy(),
			Shoots:    g.policy,
			Seeds:     seed.MonitorPolicy{Period: 40 * time.Second, ShootPeriod: 200 * time.Second},
		},
		Now: g.Now(),
	}
}

func (g *testGarden) dial(_ context.Context, of seed.Seed) (ports.Site, error) {
	g.dials++
	site, _ := g.Site(of.Name())
	site.ControlPlanes = nil
	return site, g.unreachable
}
