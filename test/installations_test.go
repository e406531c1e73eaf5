package test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/seed"
)

const settingsChart = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {seed: "{{ .Values.gardener.seed.name }}", greeting: "{{ .Values.greeting }}"}}`

// register creates a registration for Extensions of its own name, and returns its installation on Seed local.
func (c cluster) register(t testing.TB, name string, policy gardenv1beta1.ControllerDeploymentPolicy, helm gardenv1.HelmControllerDeployment) *gardenv1beta1.ControllerInstallation {
	t.Helper()
	require.NoError(t, c.Create(t.Context(), &gardenv1.ControllerDeployment{ObjectMeta: named(name), Helm: &helm, InjectGardenKubeconfig: new(true)}))
	require.NoError(t, c.Create(t.Context(), &gardenv1beta1.ControllerRegistration{ObjectMeta: named(name), Spec: gardenv1beta1.ControllerRegistrationSpec{
		Resources:  []gardenv1beta1.ControllerResource{{Kind: "Extension", Type: name, WorkerlessSupported: new(true)}, {Kind: "DNSProvider", Type: name}},
		Deployment: &gardenv1beta1.ControllerRegistrationDeployment{Policy: &policy, DeploymentRefs: []gardenv1beta1.DeploymentRef{{Name: name}}},
	}}))
	return installationOn("local", name)
}

func installationOn(on seed.Name, registration string) *gardenv1beta1.ControllerInstallation {
	return &gardenv1beta1.ControllerInstallation{ObjectMeta: named(installation.Name(registration, on))}
}

// awaitConditions takes pairs such as "Valid=True".
func (c cluster) awaitConditions(t *testing.T, i *gardenv1beta1.ControllerInstallation, want ...string) {
	t.Helper()
	c.await(t, i, func(c *assert.CollectT) {
		for _, pair := range want {
			name, status, _ := strings.Cut(pair, "=")
			assert.EqualValues(c, status, condition(i.Status.Conditions, name).Status, "%s in %v", name, i.Status.Conditions)
		}
	})
}

func extensionOf(namespace, extensionType string) *extensionsv1alpha1.Extension {
	return &extensionsv1alpha1.Extension{ObjectMeta: in(namespace, extensionType), Spec: extensionsv1alpha1.ExtensionSpec{DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: extensionType}}}
}

func TestAChartComesFromARegistryAndABadOneLeavesItRunning(t *testing.T) {
	g, name := fullGarden(t), uniqueName()
	repository := serveCharts(t, map[string][]byte{
		"good": chartOf(t, settingsChart), "broken": chartOf(t, "{{ .Values.no.such }}"), "nameless": chartOf(t, "{apiVersion: v1, kind: Secret}"),
		"garbage": []byte("no archive"), "heavy": make([]byte, 8<<20+1), "bloated": chartOf(t, settingsChart+"\n---\n"+`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: {{ repeat 1048576 "a" }} }}`),
	})
	i := g.register(t, name, "Always", gardenv1.HelmControllerDeployment{
		OCIRepository: &gardenv1.OCIRepository{Ref: new(repository + ":good")}, Values: &apiextensionsv1.JSON{Raw: []byte(`{"greeting":"hello"}`)},
	})
	g.awaitConditions(t, i, "Valid=True", "Installed=True", "Healthy=True", "Progressing=False", "Required=False")
	deployment, settings := &gardenv1.ControllerDeployment{ObjectMeta: named(name)}, &corev1.ConfigMap{ObjectMeta: in("extension-"+i.Name, "settings")}
	for tag, cause := range map[string]string{
		"broken": "nil pointer", "nameless": "no metadata.name", "garbage": "gzip", "absent": "not found", "heavy": "the limit is 8388608", "bloated": "the limit is 1048576",
	} {
		require.NoError(t, g.patch(t, deployment, fmt.Sprintf(`{"helm":{"ociRepository":{"ref":"%s:%s"},"values":{"greeting":"again"}}}`, repository, tag)))
		g.await(t, i, func(c *assert.CollectT) { assert.Contains(c, condition(i.Status.Conditions, "Valid").Message, cause) })
		g.awaitConditions(t, i, "Valid=False", "Installed=True", "Healthy=True")
		require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(settings), settings))
		assert.Equal(t, map[string]string{"seed": "local", "greeting": "hello"}, settings.Data)
	}

	require.NoError(t, g.patch(t, deployment, `{"helm":{"ociRepository":{"ref":"`+repository+`:good"}}}`))
	g.await(t, settings, func(c *assert.CollectT) { assert.Equal(c, "again", settings.Data["greeting"]) })
	g.awaitConditions(t, i, "Valid=True")
	require.NoError(t, g.Delete(t.Context(), &gardenv1beta1.ControllerRegistration{ObjectMeta: named(name)}))
	g.awaitGone(t, settings)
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
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: controller}, rules: [{apiGroups: [""], resources: [pods], verbs: [get], misspelt: field}]}
`

func TestINST1_AShootInstallsAStockChartAndSaysWhyItCannotRun(t *testing.T) {
	g, name := fullGarden(t), uniqueName()
	i := g.register(t, name, "OnDemand", gardenv1.HelmControllerDeployment{RawChart: chartOf(t, stockChart)})
	s := shootWith(t, *g.readyProject(t).Spec.Namespace, "spec: {extensions: [{type: "+name+"}, {type: unheard}]}")
	require.NoError(t, g.Create(t.Context(), s))
	g.awaitConditions(t, i, "Valid=True", "Installed=True", "Healthy=False")
	g.await(t, s, func(c *assert.CollectT) {
		require.NotNil(c, s.Status.LastOperation)
		if !onChart() { // That Seed has a node.
			assert.Contains(c, s.Status.LastOperation.Description, "--external-extension "+name)
		}
		assert.Contains(c, s.Status.LastOperation.Description, "no ControllerRegistration serves Extension/unheard")
	})

	controller := &appsv1.Deployment{ObjectMeta: in("extension-"+i.Name, "controller")}
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(controller), controller))
	pod := &corev1.Pod{ObjectMeta: controller.ObjectMeta, Spec: controller.Spec.Template.Spec}
	assert.Contains(t, pod.Spec.Containers[0].Env, corev1.EnvVar{Name: "SEED_NAME", Value: "local"})
	pod.ObjectMeta = in(controller.Namespace, "trial")
	g.mustCreate(t, pod) // Its priority class exists.

	account := &corev1.ServiceAccount{ObjectMeta: in("seed-local", "extension-"+i.Name)}
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(account), account))
	g.confirmAndDelete(t, s)
	g.awaitGone(t, s, i, account, &corev1.Namespace{ObjectMeta: named(controller.Namespace)})
}

const dnsProviders = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: dnsproviders.dns.gardener.cloud}
spec:
  group: dns.gardener.cloud
  scope: Namespaced
  names: {kind: DNSProvider, plural: dnsproviders}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

func TestINST2_AnObjectKeepsItsExtensionInstalledAcrossARestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	g := up(t, dir)
	i := g.register(t, "kept", "Always", gardenv1.HelmControllerDeployment{RawChart: chartOf(t, settingsChart)})
	g.awaitConditions(t, i, "Installed=True", "Required=False")
	settings := &corev1.ConfigMap{ObjectMeta: in("extension-"+i.Name, "settings")}
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(settings), settings))
	installed := settings.UID

	t.Log("A kind counts from when its CRD appears.")
	g.apply(t, dnsProviders)
	provider := parse(t, "---\n{apiVersion: dns.gardener.cloud/v1alpha1, kind: DNSProvider, metadata: {name: late, namespace: garden}, spec: {type: kept}}")[0]
	g.mustCreate(t, provider)
	g.awaitConditions(t, i, "Required=True")
	require.NoError(t, g.Delete(t.Context(), provider))
	g.awaitConditions(t, i, "Required=False")

	t.Log("While no controller runs, an object appears and everything else is deleted.")
	g.signal(t, syscall.SIGKILL)
	g = up(t, dir, "--controllers=")
	object, registration := extensionOf("garden", "kept"), &gardenv1beta1.ControllerRegistration{ObjectMeta: named("kept")}
	require.NoError(t, g.Create(t.Context(), object))
	require.NoError(t, g.Delete(t.Context(), registration))
	require.NoError(t, g.Delete(t.Context(), i))
	g.espalier(t, "run", "--control-planes", "process", "--dir", t.TempDir(), "--metrics-address", "127.0.0.1:0").prints(t, "The controllers are running")
	require.NoError(t, g.patch(t, &gardenv1.ControllerDeployment{ObjectMeta: named("kept")}, `{"helm":{"values":{"greeting":"still here"}}}`))
	require.NoError(t, g.patch(t, i, `{"metadata":{"annotations":{"example.com/look":"again"}}}`))
	g.awaitConditions(t, i, "Required=True", "Installed=True")
	g.await(t, settings, func(c *assert.CollectT) { assert.Equal(c, "still here", settings.Data["greeting"]) })
	assert.Equal(t, installed, settings.UID)

	require.NoError(t, g.Delete(t.Context(), object))
	g.awaitGone(t, settings, i, registration)
}

func TestAManagedResourceAppliesRepairsAndPrunes(t *testing.T) {
	g, name := fullGarden(t), uniqueName()
	group := name + ".example.com"
	crd := strings.ReplaceAll(dnsProviders, "dns.gardener.cloud", group)
	secret := &corev1.Secret{ObjectMeta: in("garden", name), StringData: map[string]string{
		"crd.yaml": crd, "a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "-a}, data: {keep: it, drop: it}}",
		"b.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "-b}}",
	}}
	resource := &resourcesv1alpha1.ManagedResource{ObjectMeta: in("garden", name), Spec: resourcesv1alpha1.ManagedResourceSpec{
		Class: new("seed"), SecretRefs: []corev1.LocalObjectReference{{Name: name}},
	}}
	a, b := &corev1.ConfigMap{ObjectMeta: in("default", name+"-a")}, &corev1.ConfigMap{ObjectMeta: in("default", name+"-b")}
	says := func(conditionType, reason string) {
		t.Helper()
		g.await(t, resource, func(c *assert.CollectT) {
			assert.Equal(c, reason, condition(resource.Status.Conditions, conditionType).Reason)
		})
	}
	require.NoError(t, g.Create(t.Context(), secret))
	require.NoError(t, g.Create(t.Context(), resource))
	says("ResourcesHealthy", "ResourcesHealthy")
	users := parse(t, "---\n{apiVersion: "+group+"/v1alpha1, kind: DNSProvider, metadata: {name: mine, namespace: default}}")[0]
	g.mustCreate(t, users)
	require.NoError(t, g.patch(t, a, `{"data":{"keep":"edited","theirs":"too"}}`))

	require.NoError(t, g.patch(t, secret, `{"stringData":{"b.yaml":"kind: ["}}`))
	says("ResourcesApplied", "DecodingFailed")
	require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(b), b), "what cannot be read is not pruned")

	require.NoError(t, g.patch(t, secret, `{"data":{"b.yaml":null,"crd.yaml":null},"stringData":{"a.yaml":"{apiVersion: v1, kind: ConfigMap, metadata: {name: `+a.Name+`}, data: {keep: it}}"}}`))
	g.awaitGone(t, b)
	g.await(t, a, func(c *assert.CollectT) { assert.Equal(c, map[string]string{"keep": "it", "theirs": "too"}, a.Data) })

	require.NoError(t, g.Delete(t.Context(), resource))
	g.awaitGone(t, resource, a)
	assert.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(users), users), "a CRD that has objects stays")
}
