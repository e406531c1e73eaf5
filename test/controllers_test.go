package test

import (
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (c cluster) readyProject(t testing.TB, members ...gardenv1beta1.ProjectMember) *gardenv1beta1.Project {
	t.Helper()
	p := c.newProject(t, members...)
	c.awaitReady(t, p)
	return p
}

func (c cluster) awaitReady(t testing.TB, p *gardenv1beta1.Project) {
	t.Helper()
	c.await(t, p, func(c *assert.CollectT) {
		assert.Equal(c, gardenv1beta1.ProjectReady, p.Status.Phase)
		assert.Equal(c, p.Generation, p.Status.ObservedGeneration)
	})
}

func TestTheSeedHasAHeartbeat(t *testing.T) {
	g := fullGarden(t)
	seed, lease := &gardenv1beta1.Seed{ObjectMeta: named("local")}, &coordinationv1.Lease{ObjectMeta: in("gardener-system-seed-lease", "local")}
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(seed), seed))
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(lease), lease))
	first := lease.Spec.RenewTime.Time

	g.await(t, lease, func(c *assert.CollectT) { assert.True(c, lease.Spec.RenewTime.After(first)) })

	assert.Equal(t, "local", *lease.Spec.HolderIdentity)
	assert.Equal(t, seed.UID, lease.OwnerReferences[0].UID)
	assert.Equal(t, gardenv1beta1.ConditionTrue, condition(seed.Status.Conditions, "GardenletReady").Status)
	assert.NotEmpty(t, *seed.Status.ClusterIdentity)
}

func TestAShootThatFitsNoSeedIsPendingAndCountsAsActivity(t *testing.T) {
	g := fullGarden(t)
	p := g.readyProject(t)
	require.Nil(t, p.Status.LastActivityTimestamp)
	profile := &gardenv1beta1.CloudProfile{}
	require.NoError(t, g.Get(t.Context(), client.ObjectKey{Name: "local"}, profile))
	profile.ObjectMeta, profile.Spec.Type = named(p.Name), "aws"
	require.NoError(t, g.Create(t.Context(), profile))
	s := minimalShoot(*p.Spec.Namespace, "far")
	s.Spec.CloudProfile.Name, s.Spec.Provider.Type = profile.Name, "aws"

	require.NoError(t, g.Create(t.Context(), s))

	g.await(t, s, func(c *assert.CollectT) { assert.Equal(c, "Create Pending", operation(s)) })
	assert.Contains(t, s.Status.LastOperation.Description, `Seed "local": its provider is "local"`)
	g.await(t, p, func(c *assert.CollectT) { assert.NotNil(c, p.Status.LastActivityTimestamp) })
	g.confirmAndDelete(t, s)
	g.awaitGone(t, s)
}

func TestRequiredFollowsTheSeedsObjects(t *testing.T) {
	g := fullGarden(t)
	name := uniqueName()
	installation := installationOn("local", name)
	required := func(want gardenv1beta1.ConditionStatus) {
		t.Helper()
		g.await(t, installation, func(c *assert.CollectT) {
			assert.Equal(c, want, condition(installation.Status.Conditions, "Required").Status)
		})
	}
	require.NoError(t, g.Create(t.Context(), &gardenv1beta1.ControllerRegistration{ObjectMeta: named(name), Spec: gardenv1beta1.ControllerRegistrationSpec{
		Resources:  []gardenv1beta1.ControllerResource{{Kind: "BackupEntry", Type: name}, {Kind: "Extension", Type: name}},
		Deployment: &gardenv1beta1.ControllerRegistrationDeployment{Policy: new(gardenv1beta1.ControllerDeploymentPolicyAlways)},
	}}))
	required(gardenv1beta1.ConditionFalse)

	object := extensionOf("garden", name)
	require.NoError(t, g.Create(t.Context(), object))
	required(gardenv1beta1.ConditionTrue)

	require.NoError(t, g.Delete(t.Context(), object))
	required(gardenv1beta1.ConditionFalse)

	entry := &extensionsv1alpha1.BackupEntry{ObjectMeta: named(name), Spec: extensionsv1alpha1.BackupEntrySpec{DefaultSpec: object.Spec.DefaultSpec}}
	require.NoError(t, g.Create(t.Context(), entry))
	required(gardenv1beta1.ConditionTrue)
}
