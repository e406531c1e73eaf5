package e2e

import (
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

func TestTheSeedHasAHeartbeat(t *testing.T) {
	g := harness.FullGarden(t)
	seed := &gardenv1beta1.Seed{ObjectMeta: harness.Named("local")}
	lease := &coordinationv1.Lease{ObjectMeta: harness.In("gardener-system-seed-lease", "local")}
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(seed), seed))
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(lease), lease))
	first := lease.Spec.RenewTime.Time

	g.Await(t, lease, func(c *assert.CollectT) { assert.True(c, lease.Spec.RenewTime.After(first)) })

	assert.Equal(t, "local", *lease.Spec.HolderIdentity)
	assert.Equal(t, seed.UID, lease.OwnerReferences[0].UID)
	assert.Equal(t, gardenv1beta1.ConditionTrue, harness.Condition(seed.Status.Conditions, "GardenletReady").Status)
	assert.NotEmpty(t, *seed.Status.ClusterIdentity)
}

func TestAShootThatFitsNoSeedIsPendingAndCountsAsActivity(t *testing.T) {
	g := harness.FullGarden(t)
	p := g.ReadyProject(t)
	require.Nil(t, p.Status.LastActivityTimestamp)
	profile := &gardenv1beta1.CloudProfile{}
	require.NoError(t, g.Get(t.Context(), client.ObjectKey{Name: "local"}, profile))
	profile.ObjectMeta, profile.Spec.Type = harness.Named(p.Name), "aws"
	require.NoError(t, g.Create(t.Context(), profile))
	s := harness.MinimalShoot(*p.Spec.Namespace, "far")
	s.Spec.CloudProfile.Name, s.Spec.Provider.Type = profile.Name, "aws"

	require.NoError(t, g.Create(t.Context(), s))

	g.Await(t, s, func(c *assert.CollectT) { assert.Equal(c, "Create Pending", harness.LastOperation(s)) })
	assert.Contains(t, s.Status.LastOperation.Description, `Seed "local": its provider is "local"`)
	g.Await(t, p, func(c *assert.CollectT) { assert.NotNil(c, p.Status.LastActivityTimestamp) })
	g.ConfirmAndDelete(t, s)
	g.AwaitGone(t, s)
}

func TestRequiredFollowsTheSeedsObjects(t *testing.T) {
	g := harness.FullGarden(t)
	name := harness.UniqueName()
	installation := harness.InstallationOn("local", name)
	required := func(want gardenv1beta1.ConditionStatus) {
		t.Helper()
		g.Await(t, installation, func(c *assert.CollectT) {
			assert.Equal(c, want, harness.Condition(installation.Status.Conditions, "Required").Status)
		})
	}
	registration := &gardenv1beta1.ControllerRegistration{
		ObjectMeta: harness.Named(name),
		Spec: gardenv1beta1.ControllerRegistrationSpec{
			Resources: []gardenv1beta1.ControllerResource{{Kind: "BackupEntry", Type: name}, {Kind: "Extension", Type: name}},
			Deployment: &gardenv1beta1.ControllerRegistrationDeployment{
				Policy: new(gardenv1beta1.ControllerDeploymentPolicyAlways),
			},
		},
	}
	require.NoError(t, g.Create(t.Context(), registration))
	required(gardenv1beta1.ConditionFalse)

	object := harness.ExtensionOf("garden", name)
	require.NoError(t, g.Create(t.Context(), object))
	required(gardenv1beta1.ConditionTrue)

	require.NoError(t, g.Delete(t.Context(), object))
	required(gardenv1beta1.ConditionFalse)

	entry := &extensionsv1alpha1.BackupEntry{
		ObjectMeta: harness.Named(name),
		Spec:       extensionsv1alpha1.BackupEntrySpec{DefaultSpec: object.Spec.DefaultSpec},
	}
	require.NoError(t, g.Create(t.Context(), entry))
	required(gardenv1beta1.ConditionTrue)
}
