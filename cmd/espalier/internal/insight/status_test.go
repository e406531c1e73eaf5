package insight

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// status returns "level object: state" for each row.
func (g *testGarden) status(namespace string) []string {
	g.t.Helper()
	status, err := g.report().Status(g.t.Context(), namespace)
	require.NoError(g.t, err)
	var rows []string
	for _, r := range status.Rows {
		rows = append(rows, fmt.Sprintf("%s %s: %s", r.Level, r.Object, r.State))
	}
	return rows
}

func TestStatusListsTroubleFirstAndThenWhatIsBusy(t *testing.T) {
	g := newTestGarden(t)
	g.createShoot(demoShoot)
	g.PutShoot(newShoot(devRef(object.Shoot, "new"), "local"))
	g.PutShoot(newShoot(devRef(object.Shoot, "stray"), "nowhere"))

	assert.Equal(t, []string{
		"trouble Shoot garden-dev/stray: Unserved",
		"busy Shoot garden-dev/new: Create Pending",
		"fine Project dev: Ready",
		"fine Shoot garden-dev/demo: Ready",
		"fine Seed local: Ready",
	}, g.status(""))
}

func TestTheStatusOfANamespaceHasOnlyTheSeedsOfItsShoots(t *testing.T) {
	g := newTestGarden(t)
	g.PutSeed(seed.Seed{Meta: metaOf(clusterRef(object.Seed, "far"))})
	g.PutProject(project.Project{Meta: metaOf(clusterRef(object.Project, "other")), Namespace: "garden-other"})
	g.createShoot(demoShoot)

	want := []string{"fine Project dev: Ready", "fine Shoot garden-dev/demo: Ready", "fine Seed local: Ready"}
	assert.Equal(t, want, g.status(namespace))
	assert.Contains(t, g.status(""), "trouble Seed far: NotReady")
}

func TestASeedThatMayOnlyBeHiddenIsNotCalledMissing(t *testing.T) {
	g := newTestGarden(t)
	g.PutShoot(newShoot(demoShoot, "unseen"))
	g.hidden = []object.Ref{{Kind: object.Seed}}

	assert.Contains(t, g.status(namespace), "busy Shoot garden-dev/demo: Create Pending")
}

func TestWhatKeepsFailingGetsARowWhateverItsKind(t *testing.T) {
	g := newTestGarden(t)
	g.putBinding()
	g.keepFailing(devProject, "project", "a webhook is down")
	g.keepFailing(awsBinding, "secretbinding", "a webhook is down")

	assert.Equal(t, []string{
		"trouble Project dev: Failing",
		"trouble SecretBinding garden-dev/aws: Failing",
		"fine Seed local: Ready",
	}, g.status(""))
}

func TestARowThatNamesTheCauseOfAFailureAlreadyIsKept(t *testing.T) {
	g := newTestGarden(t)
	g.PutShoot(newShoot(demoShoot, "nowhere"))
	g.keepFailing(demoShoot, "seed-lifecycle", `Seed "nowhere" does not exist`)

	assert.Contains(t, g.status(""), "trouble Shoot garden-dev/demo: Unserved")
}

func TestAShootsRowNamesTheLostFileAndNotItsSymptom(t *testing.T) {
	const damage = "etcd/member/snap/db is missing; restore it from a backup"
	for _, state := range []shoot.State{shoot.Succeeded, shoot.Processing} {
		var s shoot.Shoot
		s.Status.Operation = shoot.Operation{Type: shoot.Reconcile, State: state, Description: "Waiting for an extension"}
		s.Health.Conditions = []object.Condition{
			shoot.APIServerAvailable.Is(object.False, "HealthzRequestError", "/healthz answered with status 500."),
			shoot.ControlPlaneHealthy.Is(object.False, "DataMissingOrDamaged", damage),
		}

		row := shootRow(s)

		assert.Equal(t, Trouble, row.Level, state)
		assert.Equal(t, damage, row.Detail, state)
	}
}
