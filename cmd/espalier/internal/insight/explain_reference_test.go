package insight

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports/fake"
)

var (
	skyProfile = clusterRef(object.CloudProfile, "sky")
	ownProfile = devRef(object.NamespacedCloudProfile, "own")
)

// putNamed creates an object that the holder names.
func (g *testGarden) putNamed(ref, holder object.Ref) {
	g.PutTarget(binding.Target{Meta: metaOf(ref), Kind: ref.Kind})
	g.Refer(holder, ref)
}

func (g *testGarden) reconcileReference(ref object.Ref) {
	references := service.References{References: g.References(), Events: g}
	g.settle(fake.Over(ref, references.Reconcile))
}

func TestAnObjectThatAShootNamesLeadsToThatShoot(t *testing.T) {
	for _, held := range []object.Ref{
		skyProfile, ownProfile, clusterRef(object.ExposureClass, "private"),
		awsSecret, devRef(object.ConfigMap, "audit"), devRef(object.WorkloadIdentity, "dns"),
	} {
		t.Run(string(held.Kind), func(t *testing.T) {
			g := newTestGarden(t)
			g.createShoot(demoShoot)
			g.putNamed(held, demoShoot)
			g.reconcileReference(held)

			e := g.explain(held)
			assert.Equal(t, "It is held by Shoot garden-dev/demo.", e.Message)
			assert.False(t, e.Trouble)

			g.Delete(held)
			e = g.explain(held)
			assert.Equal(t, binding.ResourceReferenced, e.Reason)
			assert.True(t, e.Trouble)
			require.Len(t, e.Blockers, 1)
			assert.Equal(t, demoShoot, e.Blockers[0].ref())
			assert.NotContains(t, commandsOf(e.Blockers[0]), "kubectl delete shoot/demo -n garden-dev")
		})
	}
}

func TestADeletedSecretListsBothItsBindingsAndTheShootsThatNameIt(t *testing.T) {
	g := newTestGarden(t)
	g.createShoot(demoShoot)
	g.putNamed(awsSecret, demoShoot)
	g.putBinding()
	g.reconcileBinding()
	g.reconcileReference(awsSecret)
	g.Delete(awsSecret)

	e := g.explain(awsSecret)

	require.Len(t, e.Blockers, 2)
	assert.Equal(t, []string{"kubectl delete secretbinding/aws -n garden-dev"}, commandsOf(e.Blockers[0]))
	assert.Equal(t, []string{"kubectl edit shoot/demo -n garden-dev"}, commandsOf(e.Blockers[1]))
}

func TestADeletedCloudProfileLeadsToItsNamespacedCloudProfile(t *testing.T) {
	g := newTestGarden(t)
	g.createShoot(demoShoot)
	g.putNamed(ownProfile, demoShoot)
	g.putNamed(skyProfile, ownProfile)
	g.reconcileReference(skyProfile)
	g.Delete(skyProfile)

	e := g.explain(skyProfile)

	require.Len(t, e.Blockers, 1)
	assert.Equal(t, ownProfile, e.Blockers[0].ref())
	assert.Equal(t, "It is held by Shoot garden-dev/demo.", e.Blockers[0].Message)
}

func TestAPlanShowsTheFinalizerAndTheStatusThatAProfileLacks(t *testing.T) {
	g := newTestGarden(t)
	g.putNamed(ownProfile, demoShoot)
	g.putNamed(skyProfile, ownProfile)
	options := planFor(Controller{"namespacedcloudprofile", []object.Kind{object.NamespacedCloudProfile}})

	assert.Equal(t, []string{
		"namespacedcloudprofile: change NamespacedCloudProfile garden-dev/own: finalizers +gardener",
		"namespacedcloudprofile: change NamespacedCloudProfile garden-dev/own: merge its parent into its status",
	}, changesOf(g.plan(options)))

	g.reconcileReference(ownProfile)
	assert.Empty(t, g.plan(options).Passes)
}
