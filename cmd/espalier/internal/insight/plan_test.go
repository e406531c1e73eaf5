package insight

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
)

var (
	projectController  = Controller{"project", []object.Kind{object.Project}}
	activityController = Controller{"project-activity", []object.Kind{object.Project}}
	staleController    = Controller{"project-stale", []object.Kind{object.Project}}
	bindingController  = Controller{"secretbinding", []object.Kind{object.SecretBinding}}
	scheduler          = Controller{"scheduler", []object.Kind{object.Shoot}}
)

func (g *testGarden) plan(o PlanOptions) Plan {
	g.t.Helper()
	before := g.Writes()
	plan, err := g.report().Plan(g.t.Context(), o)
	require.NoError(g.t, err)
	require.Equal(g.t, before, g.Writes(), "a plan writes nothing")
	return plan
}

func planFor(controllers ...Controller) PlanOptions { return PlanOptions{Controllers: controllers} }

func changesOf(plan Plan) []string {
	var changes []string
	for _, pass := range plan.Passes {
		for _, c := range pass.Changes {
			changes = append(changes, pass.Controller+": "+c.String())
		}
	}
	return changes
}

func TestAPlanShowsAPassUntilTheControllerHasMadeIt(t *testing.T) {
	g := newTestGarden(t)
	g.putSecret()
	g.putBinding()
	options := planFor(projectController, bindingController)

	changes := changesOf(g.plan(options))
	assert.Contains(t, changes, "secretbinding: change SecretBinding garden-dev/aws: add the finalizer")

	g.reconcileBinding()
	assert.Empty(t, g.plan(options).Passes)
}

func TestAPlanCoversOnlyTheGivenControllersAndNamespace(t *testing.T) {
	g := newTestGarden(t)
	g.putBinding()
	g.PutShoot(newShoot(demoShoot, ""))
	elsewhere := object.Ref{Kind: object.Shoot, Key: object.Key{Namespace: "garden-other", Name: "demo"}}
	g.PutShoot(newShoot(elsewhere, ""))
	g.PutProject(project.Project{Meta: metaOf(clusterRef(object.Project, "other")), Namespace: "garden-other"})

	plan := g.plan(PlanOptions{Namespace: namespace, Controllers: []Controller{projectController, scheduler}})

	assert.Equal(t, []string{"scheduler: change Shoot garden-dev/demo: place it on Seed local"}, changesOf(plan))
}

func TestAPlanInstallsTheExtensionsThatASeedNeeds(t *testing.T) {
	g := newTestGarden(t)
	audit := clusterRef(object.ControllerRegistration, "audit")
	g.PutRegistration(extension.Registration{Meta: metaOf(audit), Policy: extension.Always})

	plan := g.plan(planFor(Controller{"controllerregistration", []object.Kind{object.Seed}}))

	require.NotEmpty(t, plan.Passes)
	created := object.First(plan.Passes[0].Changes, func(c Change) bool { return c.Action == Create })
	assert.Equal(t, clusterRef(object.ControllerInstallation, installation.Name("audit", "local")), created.ref())
}

func TestAPlanReportsOnASeedsExtensions(t *testing.T) {
	plan := newTestGarden(t).plan(planFor(Controller{"seed-extensions-check", []object.Kind{object.Seed}}))

	assert.Equal(t, []string{"seed-extensions-check: change Seed local: condition ExtensionsReady=True"}, changesOf(plan))
}

func TestActivityThatIsAboutToBeRecordedKeepsAProjectFromGoingStale(t *testing.T) {
	g := newTestGarden(t)
	g.Advance(40 * day)
	g.PutTarget(binding.Target{
		Meta:   metaOf(awsSecret),
		Kind:   object.Secret,
		Labels: map[string]string{"reference.gardener.cloud/secretbinding": "true"},
	})

	alone := g.plan(planFor(staleController))
	together := g.plan(planFor(activityController, staleController))

	assert.Equal(t, []string{"project-stale: change Project dev: mark it as unused"}, changesOf(alone))
	assert.Equal(t, []string{"project-activity: change Project dev: note activity"}, changesOf(together))
}

func TestTheOutlookSaysWhetherAProjectWouldBeStaleOrGone(t *testing.T) {
	g := newTestGarden(t)
	outlook := func(in time.Duration) []Fate {
		return g.plan(PlanOptions{Controllers: []Controller{staleController}, At: g.Now().Add(in)}).Outlook
	}
	fate := Fate{Project: "dev", Stale: g.Now().Add(30 * day), Deleted: g.Now().Add(120 * day)}

	assert.Empty(t, outlook(29*day))
	assert.Equal(t, []Fate{fate}, outlook(119*day))
	fate.Gone = true
	assert.Equal(t, []Fate{fate}, outlook(120*day))
}

func TestAPlanFailsIfSomethingIsHidden(t *testing.T) {
	g := newTestGarden(t)
	g.hidden = []object.Ref{awsSecret, {Kind: object.BackupEntry}, awsSecret}

	_, err := g.report().Plan(t.Context(), planFor(projectController))

	assert.ErrorContains(t, err, "you may not read: BackupEntries across the garden, Secrets in garden-dev;")
}

func TestAPlanDoesWithoutTheKindThatAnEarlierRoleLacks(t *testing.T) {
	g := newTestGarden(t)
	g.hidden = []object.Ref{{Kind: object.ExposureClass}}

	plan := g.plan(planFor(projectController))

	assert.Equal(t, []string{"ExposureClasses are left out, because you may not read them."}, plan.LeftOut)
}

func TestAControllerWithoutAPreviewFailsThePlan(t *testing.T) {
	_, err := newTestGarden(t).report().Plan(t.Context(), planFor(Controller{"new", []object.Kind{object.Shoot}}))

	assert.EqualError(t, err, "planning for controller new: its passes over a Shoot have no preview")
}
