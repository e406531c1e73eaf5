package e2e

import (
	"fmt"
	"strings"
	"testing"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

const accessSecrets = `
apiVersion: v1
kind: Secret
metadata:
  name: plain
  namespace: NS
  labels: {resources.gardener.cloud/purpose: token-requestor, resources.gardener.cloud/class: shoot}
  annotations:
    serviceaccount.resources.gardener.cloud/name: agent
    serviceaccount.resources.gardener.cloud/labels: '{"team": "a"}'
    serviceaccount.resources.gardener.cloud/inject-ca-bundle: "true"
---
apiVersion: v1
kind: Secret
metadata:
  name: forwarded
  namespace: NS
  labels: {resources.gardener.cloud/purpose: token-requestor, resources.gardener.cloud/class: shoot}
  annotations:
    serviceaccount.resources.gardener.cloud/name: other
    token-requestor.resources.gardener.cloud/target-secret-name: delivered
    token-requestor.resources.gardener.cloud/target-secret-namespace: default`

func TestAnExtensionGetsTokensThatOpenItsShoot(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	g := harness.FullGarden(t)
	s := harness.MinimalShoot(*g.ReadyProject(t).Spec.Namespace, "demo")
	g.MustCreate(t, s)
	g.AwaitHealthy(t, s)
	inside, namespace := g.ShootCluster(t, s.Namespace+"/demo"), s.Status.TechnicalID
	read := func(name string) *corev1.Secret {
		secret := &corev1.Secret{ObjectMeta: harness.In(namespace, name)}
		g.Await(t, secret, func(c *assert.CollectT) { assert.NotEmpty(c, secret.Data) })
		return secret
	}
	whoIs := func(token []byte) string {
		config := harness.Must(clientcmd.Load(read("generic-token-kubeconfig").Data["kubeconfig"]))(t)
		config.AuthInfos[namespace].TokenFile = harness.WriteFile(t, string(token))
		as := harness.Connect(t, harness.WriteFile(t, string(harness.Must(clientcmd.Write(*config))(t))))
		return as.Kubectl(t, "auth", "whoami", "-ojsonpath={.status.userInfo.username}").Succeeds(t)
	}

	g.CreateAll(t, namespace, accessSecrets)
	plain := read("plain")
	assert.Equal(t, "system:serviceaccount:kube-system:agent", whoIs(plain.Data["token"]))
	for name, key := range map[string]string{"plain": "bundle.crt", "ca": "ca.crt", "ca-bundle": "bundle.crt"} {
		assert.Equal(t, inside.Config.CAData, read(name).Data[key], name)
	}
	account := &corev1.ServiceAccount{ObjectMeta: harness.In("kube-system", "agent")}
	inside.Await(t, account, func(c *assert.CollectT) { assert.Equal(c, "a", account.Labels["team"]) })
	delivered := &corev1.Secret{ObjectMeta: harness.In("default", "delivered")}
	inside.Await(t, delivered, func(*assert.CollectT) {})
	assert.Equal(t, "system:serviceaccount:kube-system:other", whoIs(delivered.Data["token"]))

	t.Log("A token is replaced when its Secret names another account.")
	first := plain.Data["token"]
	const rename = `{"metadata":{"annotations":{"serviceaccount.resources.gardener.cloud/name":"renamed"}}}`
	require.NoError(t, g.MergePatch(t, plain, rename))
	g.Await(t, plain, func(c *assert.CollectT) { assert.NotEqual(c, first, plain.Data["token"]) })
	assert.Equal(t, "system:serviceaccount:kube-system:renamed", whoIs(plain.Data["token"]))
	g.ConfirmAndDelete(t, s)
}

const (
	workload = `
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %s, namespace: NS, annotations: {%s}}
spec:
  replicas: 1
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      nodeSelector: {example.com/absent: "true"}
      containers: [{name: main, image: "example.invalid/main:%[3]d", resources: {requests: {cpu: 10m}}}]`
	autoscaler = `
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: scaled, namespace: NS},
 spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: scaled}}}`
	resource = `
{apiVersion: resources.gardener.cloud/v1alpha1, kind: ManagedResource, metadata: {name: all, namespace: NS},
 spec: {class: seed, secretRefs: [{name: all}]}}`
)

func TestAManagedResourceLeavesAloneWhatOthersScale(t *testing.T) {
	t.Parallel()
	g, namespace := harness.FullGarden(t), harness.UniqueName()
	g.MustCreate(t, &corev1.Namespace{ObjectMeta: harness.Named(namespace)})
	deployments := map[string]struct{ annotation, want string }{
		"plain":     {"", "1 10m"},
		"scaled":    {"", "2 10m"},
		"replicas":  {`resources.gardener.cloud/preserve-replicas: "true"`, "2 10m"},
		"resources": {`resources.gardener.cloud/preserve-resources: "true"`, "1 20m"},
	}
	deploy := func(version int) {
		text := autoscaler
		for name, d := range deployments {
			text += fmt.Sprintf(workload, name, d.annotation, version)
		}
		g.KubectlApply(t, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: all, namespace: %s},
			stringData: {all.yaml: %q}}`, namespace, strings.ReplaceAll(text, "NS", namespace)))
	}
	deploy(1)
	g.CreateAll(t, namespace, resource)
	applied := &resourcesv1alpha1.ManagedResource{ObjectMeta: harness.In(namespace, "all")}
	g.Await(t, applied, func(c *assert.CollectT) {
		assert.EqualValues(c, "True", harness.Condition(applied.Status.Conditions, "ResourcesApplied").Status)
	})

	const scaleUp = `{"spec":{"replicas":2,"template":{"spec":{"containers":[
		{"name":"main","resources":{"requests":{"cpu":"20m"}}}]}}}}`
	for name := range deployments {
		d := &appsv1.Deployment{ObjectMeta: harness.In(namespace, name)}
		require.NoError(t, g.Patch(t.Context(), d, client.RawPatch(types.StrategicMergePatchType, []byte(scaleUp))))
	}
	deploy(2)

	for name, expected := range deployments {
		d := &appsv1.Deployment{ObjectMeta: harness.In(namespace, name)}
		g.Await(t, d, func(c *assert.CollectT) {
			assert.Equal(c, "example.invalid/main:2", d.Spec.Template.Spec.Containers[0].Image)
		})
		requests := d.Spec.Template.Spec.Containers[0].Resources.Requests
		assert.Equal(t, expected.want, fmt.Sprint(*d.Spec.Replicas, " ", requests.Cpu()), name)
	}
	require.NoError(t, g.Delete(t.Context(), applied))
}
