package insight

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/rollout"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports/fake"
)

var upgradeRollout = devRef(object.Rollout, "upgrade")

// gardenWithRollout has the healthy Shoots a, b and c, and a rollout that has not begun.
func gardenWithRollout(t *testing.T) *testGarden {
	g := newTestGarden(t)
	for _, name := range []string{"a", "b", "c"} {
		s := newShoot(devRef(object.Shoot, name), "local")
		s.Labels, s.Offers = map[string]string{"env": "dev"}, shoot.Offers{{Version: "1.37.2"}, {Version: "1.38.1"}}
		s.Hibernation.Enabled = name == "a"
		g.PutShoot(s)
		g.reconcileAndCheck(name)
	}
	g.PutRollout(upgradeRollout.Key, rollout.Spec{Selector: "env=dev", Version: "1.38", MaxUnavailable: 2})
	return g
}

func (g *testGarden) reconcileAndCheck(name string) {
	ref := devRef(object.Shoot, name)
	g.reconcileShoot(ref)
	care := service.Care{Shoots: g.Shoots(), Catalogs: g, Sites: g, Clusters: g.site, Events: g, Clock: g}
	g.settle(fake.Over(ref.Key, care.Reconcile))
}

func TestAPlanAndADryRunNameTheSameCanary(t *testing.T) {
	g := gardenWithRollout(t)
	controllers := []Controller{{Name: "rollout", Kinds: []object.Kind{object.Rollout}}}

	plan, err := g.report().Plan(t.Context(), PlanOptions{Controllers: controllers})
	require.NoError(t, err)
	facts, err := g.report().RolloutFacts(t.Context(), upgradeRollout.Key)
	require.NoError(t, err)

	require.Len(t, plan.Passes, 1)
	assert.Contains(t, join(plan.Passes[0].Changes), "change Shoot garden-dev/b: upgrade it to Kubernetes 1.38.1")
	var waves []string
	for _, s := range RolloutOf(facts, g.Now()).Shoots {
		waves = append(waves, fmt.Sprint(s.Wave, s.Name))
	}
	assert.Equal(t, []string{"1b", "2a", "2c"}, waves)
}

func TestAHaltedRolloutIsExplainedByItsShoot(t *testing.T) {
	g := gardenWithRollout(t)
	rollouts := service.Rollouts{Rollouts: g.Rollouts(), Events: g, Clock: g}
	g.settle(fake.Over(upgradeRollout.Key, rollouts.Reconcile))
	g.site.FailEnsure(shoot.Misconfigured("a feature gate is gone"))
	g.reconcileAndCheck("b")
	g.settle(fake.Over(upgradeRollout.Key, rollouts.Reconcile))

	e, err := g.report().Explain(t.Context(), upgradeRollout)

	require.NoError(t, err)
	assert.True(t, e.Trouble)
	assert.Regexp(t, "Shoot garden-dev/b was healthy .* a feature gate is gone", e.Message)
	require.Len(t, e.Blockers, 1)
	assert.Contains(t, e.Blockers[0].Facts, Fact{"Last upgrade", "Kubernetes 1.38.1; it was healthy before"})
	assert.Equal(t, "espalier rollout resume upgrade -n garden-dev --ignore garden-dev/b",
		strings.Join(e.Remedies[1].Commands[0], " "))
	assert.NotContains(t, e.Message, "recovered")

	g.site.FailEnsure(nil)
	g.Nudge(object.Key{Namespace: "garden-dev", Name: "b"}, true)
	g.reconcileAndCheck("b")
	e, err = g.report().Explain(t.Context(), upgradeRollout)
	require.NoError(t, err)
	assert.Contains(t, e.Message, "It has recovered since")
	status, err := g.report().Status(t.Context(), "")
	require.NoError(t, err)
	assert.Equal(t, objectOf(object.Rollout, upgradeRollout.Key), status.Rows[0].Object)
	assert.Equal(t, Trouble, status.Rows[0].Level)
}
