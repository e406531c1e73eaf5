package insight

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports/fake"
)

// newTrialGarden has a ready Shoot whose Quota lets it live until 2030-01-15.
func newTrialGarden(t *testing.T) *testGarden {
	g, trial := newTestGarden(t), devRef(object.Quota, "trial")
	g.putSecret()
	g.PutTarget(binding.Target{Meta: metaOf(trial), Kind: object.Quota})
	g.SetLifetime(trial.Key, 14)
	g.PutBinding(binding.Binding{
		Meta: metaOf(awsBinding), Kind: object.SecretBinding, Credentials: awsSecret, Quotas: []object.Key{trial.Key},
	})
	s := newShoot(demoShoot, "local")
	s.Binding = awsBinding
	g.PutShoot(s)
	g.reconcileShoot(demoShoot)
	return g
}

func (g *testGarden) reconcileLifetime() {
	lifetimes := service.Lifetimes{Lifetimes: g.Lifetimes(), Events: g, Clock: g}
	g.settle(fake.Over(demoShoot.Key, lifetimes.Reconcile))
}

func TestAPlanShowsWhatEnforcingQuotasWouldDo(t *testing.T) {
	g := newTrialGarden(t)
	plan := func(ahead time.Duration) (changes []string, expiries []Expiry) {
		report := g.report()
		report.Lifetimes = g.Lifetimes()
		controllers := []Controller{{Name: "shoot-quota", Kinds: []object.Kind{object.Shoot}}}
		p, err := report.Plan(t.Context(), PlanOptions{Controllers: controllers, At: g.Now().Add(ahead)})
		require.NoError(t, err)
		for _, pass := range p.Passes {
			for _, c := range pass.Changes {
				changes = append(changes, c.String())
			}
		}
		return changes, p.Expiries
	}

	changes, expiries := plan(13 * day)
	assert.Equal(t, []string{
		"change Shoot garden-dev/demo: announce its deletion for 2030-01-15T00:00:00Z",
		"change Shoot garden-dev/demo: annotations +shoot.gardener.cloud/expiration-timestamp=2030-01-15T00:00:00Z",
	}, changes)
	assert.Empty(t, expiries)

	g.reconcileLifetime()
	changes, expiries = plan(14 * day)
	assert.Empty(t, changes)
	assert.Equal(t, []Expiry{{objectOf(object.Shoot, demoShoot.Key), g.Now().Add(14 * day)}}, expiries)

	g.Advance(14 * day)
	changes, _ = plan(0)
	assert.Equal(t, []string{
		"change Shoot garden-dev/demo: annotations +confirmation.gardener.cloud/deletion=true",
		"delete Shoot garden-dev/demo",
	}, changes)
}

func TestStatusShowsWhenAShootExpires(t *testing.T) {
	g := newTrialGarden(t)
	g.reconcileLifetime()
	row := func() Row {
		status, err := g.report().Status(t.Context(), namespace)
		require.NoError(t, err)
		return object.First(status.Rows, func(r Row) bool { return r.Kind == object.Shoot })
	}

	assert.Equal(t, Fine, row().Level)
	assert.Contains(t, row().Detail, "; expires on 2030-01-15T00:00:00Z")

	g.Advance(13*day + time.Hour)
	assert.Equal(t, Trouble, row().Level)
	assert.Contains(t, row().Detail, "will be deleted on 2030-01-15T00:00:00Z, because Quota garden-dev/trial")
}

func TestADeletionIsWhatComesNextUntilItsDateHasLapsed(t *testing.T) {
	g := newTrialGarden(t)
	g.reconcileLifetime()

	e := g.explain(demoShoot)
	assert.Contains(t, e.Next, Step{new(g.Now().Add(14 * day)), "It is deleted, because its lifetime ends."})
	assert.Contains(t, commandsOf(e)[0], "kubectl annotate shoot/demo")

	g.Advance(16 * day)
	status, err := g.report().Status(t.Context(), namespace)
	require.NoError(t, err)
	assert.NotContains(t, object.First(status.Rows, func(r Row) bool { return r.Kind == object.Shoot }).Detail, "2030")
}
