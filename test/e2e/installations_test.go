package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

func TestAChartComesFromARegistryAndABadOneLeavesItRunning(t *testing.T) {
	g, name := harness.LocalGarden(t), harness.UniqueName() // A pod could not reach the registry.
	repository := serveCharts(t, map[string][]byte{
		"good":     harness.ChartOf(t, harness.SettingsChart),
		"broken":   harness.ChartOf(t, "{{ .Values.no.such }}"),
		"nameless": harness.ChartOf(t, "{apiVersion: v1, kind: Secret}"),
		"garbage":  []byte("no archive"),
		"heavy":    make([]byte, 8<<20+1),
		"bloated": harness.ChartOf(t, harness.SettingsChart+"\n---\n"+
			`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: {{ repeat 1048576 "a" }} }}`),
	})
	i := g.Register(t, name, "Always", gardenv1.HelmControllerDeployment{
		OCIRepository: &gardenv1.OCIRepository{Ref: new(repository + ":good")},
		Values:        &apiextensionsv1.JSON{Raw: []byte(`{"greeting":"hello"}`)},
	})
	g.AwaitConditions(t, i, "Valid=True", "Installed=True", "Healthy=True", "Progressing=False", "Required=False")
	deployment := &gardenv1.ControllerDeployment{ObjectMeta: harness.Named(name)}
	settings := &corev1.ConfigMap{ObjectMeta: harness.In("extension-"+i.Name, "settings")}
	for tag, cause := range map[string]string{
		"broken":   "nil pointer",
		"nameless": "no metadata.name",
		"garbage":  "gzip",
		"absent":   "not found",
		"heavy":    "the limit is 8388608",
		"bloated":  "the limit is 1048576",
	} {
		require.NoError(t, g.MergePatch(t, deployment,
			fmt.Sprintf(`{"helm":{"ociRepository":{"ref":"%s:%s"},"values":{"greeting":"again"}}}`, repository, tag)))
		g.Await(t, i, func(c *assert.CollectT) {
			assert.Contains(c, harness.Condition(i.Status.Conditions, "Valid").Message, cause)
		})
		g.AwaitConditions(t, i, "Valid=False", "Installed=True", "Healthy=True")
		require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(settings), settings))
		assert.Equal(t, map[string]string{"seed": "local", "greeting": "hello"}, settings.Data)
	}

	require.NoError(t, g.MergePatch(t, deployment, `{"helm":{"ociRepository":{"ref":"`+repository+`:good"}}}`))
	g.Await(t, settings, func(c *assert.CollectT) { assert.Equal(c, "again", settings.Data["greeting"]) })
	g.AwaitConditions(t, i, "Valid=True")
	require.NoError(t, g.Delete(t.Context(), &gardenv1beta1.ControllerRegistration{ObjectMeta: harness.Named(name)}))
	g.AwaitGone(t, settings)
}

// What the charts of Gardener's own extensions have in common.
const stockChart = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: controller, namespace: "{{ .Release.Namespace }}"}
spec:
  selector: {matchLabels: {app: controller}}
  template:
    metadata: {labels: {app: controller}}
    spec:
      priorityClassName: gardener-system-900
      containers: [{name: controller, image: example.invalid/controller}]
---
{apiVersion: autoscaling.k8s.io/v1, kind: VerticalPodAutoscaler, metadata: {name: controller}}
---
{apiVersion: monitoring.coreos.com/v1alpha1, kind: ScrapeConfig, metadata: {name: controller}}
---
{apiVersion: fluentbit.fluent.io/v1alpha2, kind: ClusterFilter, metadata: {name: controller}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: "{{ .Release.Name }}"}, provisioner: example.com/a}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "{{ .Release.Name }}"},
 rules: [{apiGroups: [machine.sapcloud.io], resources: ["*"], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: controller},
 rules: [{apiGroups: [""], resources: [pods], verbs: [get], misspelt: field}]}
`

func TestAShootInstallsAStockChartAndSaysWhyItCannotRun(t *testing.T) {
	t.Parallel()
	g, name := harness.FullGarden(t), harness.UniqueName()
	i := g.Register(t, name, "OnDemand", gardenv1.HelmControllerDeployment{RawChart: harness.ChartOf(t, stockChart)})
	s := harness.ShootWith(t, *g.ReadyProject(t).Spec.Namespace, "spec: {extensions: [{type: "+name+"}, {type: unheard}]}")
	require.NoError(t, g.Create(t.Context(), s))
	g.AwaitConditions(t, i, "Valid=True", "Installed=True", "Healthy=False")
	g.Await(t, s, func(c *assert.CollectT) {
		require.NotNil(c, s.Status.LastOperation)
		if !harness.OnChart() { // That Seed has a node.
			assert.Contains(c, s.Status.LastOperation.Description, "--external-extension "+name)
		}
		assert.Contains(c, s.Status.LastOperation.Description, "no ControllerRegistration serves Extension/unheard")
	})

	g.Kubectl(t, "get", "verticalpodautoscalers,etcds,machines,machinedeployments", "--all-namespaces").Succeeds(t)
	controller := &appsv1.Deployment{ObjectMeta: harness.In("extension-"+i.Name, "controller")}
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(controller), controller))
	pod := &corev1.Pod{ObjectMeta: controller.ObjectMeta, Spec: controller.Spec.Template.Spec}
	assert.Contains(t, pod.Spec.Containers[0].Env, corev1.EnvVar{Name: "SEED_NAME", Value: "local"})
	pod.ObjectMeta = harness.In(controller.Namespace, "trial")
	g.MustCreate(t, pod) // Its priority class exists.

	account := &corev1.ServiceAccount{ObjectMeta: harness.In("seed-local", "extension-"+i.Name)}
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(account), account))
	g.ConfirmAndDelete(t, s)
	g.AwaitGone(t, s, i, account, &corev1.Namespace{ObjectMeta: harness.Named(controller.Namespace)})
}

const dnsProviders = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: dnsproviders.dns.gardener.cloud}
spec:
  group: dns.gardener.cloud
  scope: Namespaced
  names: {kind: DNSProvider, plural: dnsproviders}
  versions: [{name: v1alpha1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

func TestAnObjectKeepsItsExtensionInstalledAcrossARestart(t *testing.T) {
	suite.Need(t, suite.Long)
	t.Parallel()
	dir := t.TempDir()
	g := harness.Up(t, dir)
	i := g.Register(t, "kept", "Always", gardenv1.HelmControllerDeployment{
		RawChart: harness.ChartOf(t, harness.SettingsChart),
	})
	g.AwaitConditions(t, i, "Installed=True", "Required=False")
	settings := &corev1.ConfigMap{ObjectMeta: harness.In("extension-"+i.Name, "settings")}
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(settings), settings))
	installed := settings.UID

	t.Log("A kind counts from when its CRD appears.")
	g.KubectlApply(t, dnsProviders)
	provider := harness.Parse(t, `
apiVersion: dns.gardener.cloud/v1alpha1
kind: DNSProvider
metadata: {name: late, namespace: garden}
spec: {type: kept}`)[0]
	g.MustCreate(t, provider)
	g.AwaitConditions(t, i, "Required=True")
	require.NoError(t, g.Delete(t.Context(), provider))
	g.AwaitConditions(t, i, "Required=False")

	t.Log("While no controller runs, an object appears and everything else is deleted.")
	g.Signal(t, syscall.SIGKILL)
	g = harness.Up(t, dir, "--controllers=")
	object := harness.ExtensionOf("garden", "kept")
	registration := &gardenv1beta1.ControllerRegistration{ObjectMeta: harness.Named("kept")}
	require.NoError(t, g.Create(t.Context(), object))
	require.NoError(t, g.Delete(t.Context(), registration))
	require.NoError(t, g.Delete(t.Context(), i))
	run := g.Espalier(t, "run", "--control-planes", "process", "--dir", t.TempDir(), "--metrics-address", "127.0.0.1:0")
	run.Prints(t, "The controllers are running")
	deployment := &gardenv1.ControllerDeployment{ObjectMeta: harness.Named("kept")}
	require.NoError(t, g.MergePatch(t, deployment, `{"helm":{"values":{"greeting":"still here"}}}`))
	require.NoError(t, g.MergePatch(t, i, `{"metadata":{"annotations":{"example.com/look":"again"}}}`))
	g.AwaitConditions(t, i, "Required=True", "Installed=True")
	g.Await(t, settings, func(c *assert.CollectT) { assert.Equal(c, "still here", settings.Data["greeting"]) })
	assert.Equal(t, installed, settings.UID)

	require.NoError(t, g.Delete(t.Context(), object))
	g.AwaitGone(t, settings, i, registration)
}

func TestAManagedResourceAppliesRepairsAndPrunes(t *testing.T) {
	g, name := harness.FullGarden(t), harness.UniqueName()
	group := name + ".example.com"
	crd := strings.ReplaceAll(dnsProviders, "dns.gardener.cloud", group)
	secret := &corev1.Secret{ObjectMeta: harness.In("garden", name), StringData: map[string]string{
		"crd.yaml": crd,
		"a.yaml":   "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "-a}, data: {keep: it, drop: it}}",
		"b.yaml":   "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "-b}}",
	}}
	resource := &resourcesv1alpha1.ManagedResource{
		ObjectMeta: harness.In("garden", name),
		Spec: resourcesv1alpha1.ManagedResourceSpec{
			Class: new("seed"), SecretRefs: []corev1.LocalObjectReference{{Name: name}},
		},
	}
	a := &corev1.ConfigMap{ObjectMeta: harness.In("default", name+"-a")}
	b := &corev1.ConfigMap{ObjectMeta: harness.In("default", name+"-b")}
	says := func(conditionType, reason string) {
		t.Helper()
		g.Await(t, resource, func(c *assert.CollectT) {
			assert.Equal(c, reason, harness.Condition(resource.Status.Conditions, conditionType).Reason)
		})
	}
	require.NoError(t, g.Create(t.Context(), secret))
	require.NoError(t, g.Create(t.Context(), resource))
	says("ResourcesHealthy", "ResourcesHealthy")
	users := harness.Parse(t,
		"---\n{apiVersion: "+group+"/v1alpha1, kind: DNSProvider, metadata: {name: mine, namespace: default}}")[0]
	g.MustCreate(t, users)
	require.NoError(t, g.MergePatch(t, a, `{"data":{"keep":"edited","theirs":"too"}}`))

	require.NoError(t, g.MergePatch(t, secret, `{"stringData":{"b.yaml":"kind: ["}}`))
	says("ResourcesApplied", "DecodingFailed")
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(b), b), "what cannot be read is not pruned")

	smaller := "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + a.Name + "}, data: {keep: it}}"
	onlyA := `{"data":{"b.yaml":null,"crd.yaml":null},"stringData":{"a.yaml":"` + smaller + `"}}`
	require.NoError(t, g.MergePatch(t, secret, onlyA))
	g.AwaitGone(t, b)
	g.Await(t, a, func(c *assert.CollectT) { assert.Equal(c, map[string]string{"keep": "it", "theirs": "too"}, a.Data) })

	require.NoError(t, g.Delete(t.Context(), resource))
	g.AwaitGone(t, resource, a)
	assert.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(users), users), "a CRD that has objects stays")
}
