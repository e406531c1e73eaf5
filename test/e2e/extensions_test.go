package e2e

import (
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

const forceDeletion = `{"metadata":{"annotations":{"confirmation.gardener.cloud/force-deletion":"true"}}}`

// simulate returns a merge patch that gives a Shoot's simulated extensions a script, and has it reconciled.
func simulate(script string) string {
	return `{"metadata":{"annotations":{"gardener.cloud/operation":"reconcile","espalier.dev/simulate":"` + script + `"}}}`
}

func TestACloudShootRunsOnSimulatedProviders(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	g := harness.Up(t, t.TempDir(), "--simulate", "all", "--apply", "../../examples/cloud.yaml")
	assert.Contains(t, g.Stdout.String(),
		"Shoot garden-shop/prod: Succeeded (the control plane is real, its extensions are simulated)")
	s := &gardenv1beta1.Shoot{ObjectMeta: harness.In("garden-shop", "prod")}
	g.AwaitHealthy(t, s)
	assert.Equal(t, []string{"10.250.0.0/16"}, s.Status.Networking.Nodes)
	assert.NotContains(t, s.Annotations, "shoot.gardener.cloud/tasks")
	g.AssertCloudShootObjects(t, s)

	t.Log("An extension's report reaches the Shoot.")
	worker := &extensionsv1alpha1.Worker{ObjectMeta: harness.In(s.Status.TechnicalID, "prod")}
	require.NoError(t, g.MergePatch(t, worker, `{"metadata":{"annotations":{"espalier.dev/simulate":"unhealthy"}}}`))
	g.Await(t, s, func(c *assert.CollectT) {
		assert.Equal(c, "WorkerUnhealthyReport", harness.Condition(s.Status.Conditions, "EveryNodeReady").Reason)
	})

	t.Log("An error code fails a Shoot, and force deletes it.")
	assert.ErrorContains(t, g.MergePatch(t, s, simulate("Wroker=silence")), "the kind must be one of")
	poor := &gardenv1beta1.Shoot{ObjectMeta: harness.In(s.Namespace, "poor"), Spec: s.Spec}
	poor.Annotations = map[string]string{"espalier.dev/simulate": "Infrastructure=error:ERR_INFRA_UNAUTHORIZED"}
	require.NoError(t, g.Create(t.Context(), poor))
	g.Await(t, poor, func(c *assert.CollectT) { assert.Equal(c, "Create Failed", harness.LastOperation(poor)) })
	assert.Equal(t, []gardenv1beta1.ErrorCode{"ERR_INFRA_UNAUTHORIZED"}, poor.Status.LastErrors[0].Codes)
	assert.Equal(t, "infrastructure.extensions.gardener.cloud/poor\n",
		g.Kubectl(t, "get", "infrastructures,workers", "-n", poor.Status.TechnicalID, "-o", "name").Succeeds(t))
	g.ConfirmAndDelete(t, s)
	g.ConfirmAndDelete(t, poor)
	g.Await(t, poor, func(c *assert.CollectT) { assert.Equal(c, "Delete Failed", harness.LastOperation(poor)) })
	require.NoError(t, g.MergePatch(t, poor, forceDeletion))
	for _, gone := range []*gardenv1beta1.Shoot{s, poor} {
		g.AwaitGone(t, gone, &corev1.Namespace{ObjectMeta: harness.Named(gone.Status.TechnicalID)},
			&extensionsv1alpha1.Cluster{ObjectMeta: harness.Named(gone.Status.TechnicalID)})
	}
}

func TestTheExampleExtensionDeploysItsBundleToAShoot(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	g := harness.FullGarden(t)
	example := harness.Build(t, "examples/extension")
	running := harness.Start(t, g.Env(), example)
	t.Cleanup(running.Kill)
	for _, o := range harness.ParseFile(t, "../../examples/extension/garden.yaml") {
		g.MustCreate(t, o)
	}
	s := &gardenv1beta1.Shoot{ObjectMeta: harness.In("garden-team", "furnished")}
	g.AwaitHealthy(t, s)
	assert.EqualValues(t, "True", harness.Condition(s.Status.Conditions, "SystemComponentsHealthy").Status)
	inside := g.ShootCluster(t, "garden-team/furnished")
	policy := &networkingv1.NetworkPolicy{ObjectMeta: harness.In("apps", "deny-ingress")}
	require.NoError(t, inside.Get(t.Context(), client.ObjectKeyFromObject(policy), policy))
	g.AwaitConditions(t, harness.InstallationOn("local", "bundle"), "Required=True")

	t.Log("Another bundle replaces it.")
	running.Kill()
	running = harness.Start(t, g.Env(), example,
		"--manifests", harness.WriteFile(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}"))
	t.Cleanup(running.Kill)
	other := &corev1.ConfigMap{ObjectMeta: harness.In("default", "other")}
	inside.Await(t, other, func(*assert.CollectT) {})
	inside.AwaitGone(t, policy)

	t.Log("Disabling it takes the bundle out.")
	g.Change(t, s, `{"spec":{"extensions":[{"type":"bundle","disabled":true}]}}`)
	assert.True(t, apierrors.IsNotFound(inside.Get(t.Context(), client.ObjectKeyFromObject(other), other)))

	t.Log("A Shoot that sleeps is woken so that the extension can clean up.")
	g.Change(t, s, `{"spec":{"extensions":[{"type":"bundle"}]}}`)
	g.Change(t, s, harness.Hibernate)
	g.ConfirmAndDelete(t, s)
	g.AwaitGone(t, s, harness.InstallationOn("local", "bundle"))
}
