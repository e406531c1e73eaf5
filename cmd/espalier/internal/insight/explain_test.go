package insight

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports/fake"
)

func (g *testGarden) explain(ref object.Ref) *Explanation {
	g.t.Helper()
	before := g.Writes()
	e, err := g.report().Explain(g.t.Context(), ref, "kubectl")
	require.NoError(g.t, err)
	require.Equal(g.t, before, g.Writes(), "an explanation writes nothing")
	return e
}

func commandsOf(e *Explanation) []string {
	var commands []string
	for _, remedy := range e.Remedies {
		for _, words := range remedy.Commands {
			commands = append(commands, strings.Join(words, " "))
		}
	}
	return commands
}

func TestAnObjectThatIsAbsentIsToldFromOneThatIsHidden(t *testing.T) {
	g := newTestGarden(t)

	_, err := g.report().Explain(t.Context(), demoShoot)
	assert.ErrorContains(t, err, "there is no Shoot garden-dev/demo; `kubectl get shoots -n garden-dev` lists")

	g.hidden = []object.Ref{demoShoot}
	_, err = g.report().Explain(t.Context(), demoShoot)
	assert.ErrorContains(t, err, "you may not read Shoot garden-dev/demo")
}

func TestEveryListedKindHasAnExplanation(t *testing.T) {
	x := &explainer{Garden: newTestGarden(t).report()}
	for _, kind := range Kinds() {
		e, err := x.explain(t.Context(), devRef(kind, "absent"))

		require.NoError(t, err, kind)
		assert.Equal(t, object.Gone, e.Reason, kind)
	}
}

func TestADeletedSecretLeadsThroughItsBindingToTheShootThatUsesIt(t *testing.T) {
	g := newTestGarden(t)
	g.putSecret()
	g.putBinding()
	g.reconcileBinding()
	user := newShoot(demoShoot, "local")
	user.Binding = awsBinding
	g.PutShoot(user)
	g.Delete(awsSecret)
	g.Delete(awsBinding)

	e := g.explain(awsSecret)

	assert.Equal(t, binding.ResourceReferenced, e.Reason)
	assert.True(t, e.Trouble)
	require.Len(t, e.Blockers, 1)
	assert.Equal(t, awsBinding, e.Blockers[0].ref())
	require.Len(t, e.Blockers[0].Blockers, 1)
	assert.Equal(t, []string{
		"kubectl annotate shoot/demo -n garden-dev confirmation.gardener.cloud/deletion=true --overwrite",
		"kubectl delete shoot/demo -n garden-dev",
	}, commandsOf(e.Blockers[0].Blockers[0]))
}

func TestABindingsSecretIsCalledMissingOnlyIfItIsNotHidden(t *testing.T) {
	g := newTestGarden(t)
	g.putBinding()

	missing := g.explain(awsBinding)
	assert.Equal(t, binding.TargetMissing, missing.Reason)
	assert.Equal(t, "Secret garden-dev/aws does not exist.", missing.Message)

	g.hidden = []object.Ref{awsSecret}
	unseen := g.explain(awsBinding)
	assert.Equal(t, hidden, unseen.Reason)
	assert.False(t, unseen.Trouble)
	assert.Equal(t, []string{"Secrets in garden-dev"}, unseen.Hidden)
}

func TestAStaleProjectIsExplainedWithItsDateAndTheWayToKeepIt(t *testing.T) {
	g := newTestGarden(t)
	policy := project.DefaultStalePolicy()
	staleness := service.Staleness{Projects: g.Projects(), Events: g, Clock: g, Policy: policy}
	require.NoError(t, g.Run(t.Context(), 60*day, fake.Over(devProject.Key, staleness.Reconcile)))
	announced := g.Project("dev").Project.Staleness.AutoDelete
	require.NotZero(t, announced)

	e := g.explain(devProject)

	assert.Equal(t, project.DeletionScheduled, e.Reason)
	assert.Equal(t, []Step{{At: &announced, What: "It is deleted, if nobody touches it."}}, e.Next)
	exemption := "kubectl annotate namespace/garden-dev " + project.SkipAnnotation + "=true --overwrite"
	assert.Equal(t, []string{exemption}, commandsOf(e))
}

func TestOnlyTheFirstBlockersAreExplained(t *testing.T) {
	g := newTestGarden(t)
	for i := range maxExplainedBlockers + 1 {
		g.PutShoot(newShoot(devRef(object.Shoot, fmt.Sprintf("shoot-%02d", i)), "local"))
	}
	g.Delete(devProject)

	e := g.explain(devProject)

	assert.Equal(t, project.NamespaceNotEmpty, e.Reason)
	require.Len(t, e.Blockers, maxExplainedBlockers+1)
	assert.NotEmpty(t, e.Blockers[maxExplainedBlockers-1].Reason)
	assert.Empty(t, e.Blockers[maxExplainedBlockers].Reason)
}

func TestASettledShootSaysWhenItIsReconciledAgain(t *testing.T) {
	g := newTestGarden(t)
	g.createShoot(demoShoot)

	e := g.explain(demoShoot)

	assert.Equal(t, shoot.UpToDate, e.Reason)
	assert.Equal(t, "Ready", e.Title())
	assert.False(t, e.Trouble)
	require.Len(t, e.Next, 1)
	assert.Equal(t, "It is reconciled again.", e.Next[0].What)
	assert.WithinRange(t, *e.Next[0].At, g.Now(), g.Now().Add(2*g.policy.SyncPeriod))
}

func TestAShootThatWaitsForRoomSaysSoWhetherOrNotItsSeedIsReached(t *testing.T) {
	g := newTestGarden(t)
	g.site.SetLimit(1)
	g.createShoot(devRef(object.Shoot, "first"))
	g.createShoot(demoShoot)

	for _, g.unreachable = range []error{nil, errors.New("no route")} {
		e := g.explain(demoShoot)

		assert.Equal(t, shoot.NoRoom, e.Reason)
		assert.Equal(t, g.Shoot(demoShoot.Key).Status.Operation.Description, e.Message)
		assert.Equal(t, []string{"kubectl get shoots -A --field-selector spec.seedName=local"}, commandsOf(e))
	}
}

func TestWithoutItsSeedsFactsAShootIsExplainedByItsStatus(t *testing.T) {
	g := newTestGarden(t)
	g.site.HoldBack(shoot.Etcd, "it is slow")
	g.createShoot(demoShoot)
	g.unreachable = errors.New("no route")

	e := g.explain(demoShoot)

	assert.Equal(t, shoot.UnderWay, e.Reason, "without the attempt, the rule would start a new one")
	assert.Equal(t, []string{"The cluster of Seed local: no route"}, e.Hidden)
}

func TestTheSeedIsNotAskedAboutAShootOnWhichNoControllerWorks(t *testing.T) {
	for on, want := range map[seed.Name]string{
		"":        "It waits for the scheduler.",
		"nowhere": `Seed "nowhere" does not exist.`,
		"silent":  `Nothing works on it while Seed "silent" is not served.`,
		"local":   notTakenUp,
	} {
		g := newTestGarden(t)
		g.PutSeed(seed.Seed{Meta: metaOf(clusterRef(object.Seed, "silent"))})
		g.PutShoot(newShoot(demoShoot, on))
		g.Advance(30 * time.Second)

		e := g.explain(demoShoot)

		assert.Equal(t, unserved, e.Reason, on)
		assert.Equal(t, want, e.Message, on)
		assert.Zero(t, g.dials, on)
	}
}

func TestASeedWhoseHeartbeatIsOverdueIsSilent(t *testing.T) {
	g := newTestGarden(t)
	assert.Equal(t, seed.Served, g.explain(localSeed).Reason)

	g.Advance(time.Minute)
	e := g.explain(localSeed)

	assert.Equal(t, seed.Silent, e.Reason)
	assert.Equal(t, []string{"kubectl describe seed/local"}, commandsOf(e))
}

func TestADeletedInstallationIsHeldByTheObjectsOnItsSeed(t *testing.T) {
	g := newTestGarden(t)
	ref := clusterRef(object.ControllerInstallation, "audit")
	audit := extension.Resource{Kind: extension.Extension, Type: "audit"}
	g.PutRegistration(extension.Registration{Meta: metaOf(ref), Resources: []extension.Resource{audit}})
	g.PutInstallation(extension.Installation{Meta: metaOf(ref), Seed: "local", Registration: "audit"})
	protect := installation.Protect{Kind: ref.Kind, Of: g.Meta(ref)}
	require.NoError(t, g.Installations().Apply(t.Context(), protect))
	g.Delete(ref)
	user := fake.ExtensionObject{Key: object.Key{Namespace: "other", Name: "audit"}, Resource: audit}
	g.site.PutExtensionObject(user)

	e := g.explain(ref)
	assert.Equal(t, installation.ObjectsExist, e.Reason, "the Seed counts, although no condition says so yet")
	assert.Equal(t, []string{"kubectl get extension -A"}, commandsOf(e))

	g.site.DeleteExtensionObject(user)
	assert.Equal(t, []Step{{What: "It goes once its objects have been removed from the Seed."}}, g.explain(ref).Next)
}

func TestAControllerThatKeepsFailingComesBeforeTheRulesVerdict(t *testing.T) {
	g := newTestGarden(t)
	g.createShoot(demoShoot)
	otherwise := g.explain(demoShoot)
	g.keepFailing(demoShoot, "shoot-care", "a webhook is down")

	e := g.explain(demoShoot)

	assert.Equal(t, object.KeepsFailing, e.Reason)
	assert.Equal(t, "Controller shoot-care keeps failing: a webhook is down", e.Message)
	assert.True(t, e.Trouble)
	assert.False(t, otherwise.Trouble)
}

func TestAnUnplacedShootGetsTheHintToSimulateOnlyIfNoSeedHasItsProvider(t *testing.T) {
	g := newTestGarden(t)
	elsewhere := newShoot(demoShoot, "")
	elsewhere.Provider = "aws"
	g.PutShoot(elsewhere)
	hint := Step{nil, simulationHint}
	assert.Contains(t, g.explain(demoShoot).Next, hint)

	g.PutSeed(seed.Seed{Meta: metaOf(localSeed), Provider: "aws", Hidden: true})
	e := g.explain(demoShoot)
	assert.True(t, e.Trouble, "it still fits no Seed")
	assert.NotContains(t, e.Next, hint)
}

func TestANamespaceThatHasLostItsLabelsIsToldFromAForeignOne(t *testing.T) {
	g := newTestGarden(t)
	whyBlocked := func(n project.Namespace) string {
		g.PutNamespace(n)
		e := g.explain(devProject)
		require.Len(t, e.Blockers, 1)
		return e.Blockers[0].Message
	}
	n := g.Namespace(namespace)

	n.Labels = nil
	assert.Equal(t, "It has lost the Project's labels.", whyBlocked(n))
	n.Annotations = nil
	assert.Equal(t, "It was there before the Project.", whyBlocked(n))
}
