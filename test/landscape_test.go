package test

import (
	"os"
	"strings"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/install"
)

// gardenerKubeconfig, in the environment, has the tests named TestLandscape...
// run against Gardener's own API server, on which no controller may be running.
// They leave objects behind, so use a garden that is made for them.
const gardenerKubeconfig = "ESPALIER_TEST_GARDENER_KUBECONFIG"

func onGardener() bool { return os.Getenv(gardenerKubeconfig) != "" }

// Projects labelled tier=trial get a quota.
const landscapeConfig = `
apiVersion: controllermanager.config.gardener.cloud/v1alpha1
kind: ControllerManagerConfiguration
gardenClientConnection: {qps: -1}
controllers:
  project:
    quotas:
    - projectSelector: {matchLabels: {tier: trial}}
      config: {spec: {hard: {count/shoots.core.gardener.cloud: "1", count/secrets: "1"}}}
`

// A provider that no Seed has, with all that Gardener asks of a Shoot that uses credentials.
const landscapeObjects = `
apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata: {name: cloud}
spec:
  type: cloud
  regions: [{name: north}]
  kubernetes: {versions: [{version: 1.33.0}]}
  machineTypes: [{name: small, cpu: "2", gpu: "0", memory: 4Gi, storage: {class: standard, type: disk, size: 50Gi}}]
  machineImages: [{name: linux, versions: [{version: 1.0.0, cri: [{name: containerd}], architectures: [amd64]}]}]
---
apiVersion: core.gardener.cloud/v1beta1
kind: ControllerRegistration
metadata: {name: cloud}
spec:
  resources:
  - {kind: ControlPlane, type: cloud}
  - {kind: Infrastructure, type: cloud}
  - {kind: Worker, type: cloud}
  - {kind: Network, type: cloud}
  - {kind: OperatingSystemConfig, type: linux}
`

const cloudShoot = `
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: demo, namespace: NS}
spec:
  cloudProfile: {name: cloud}
  region: north
  kubernetes: {version: 1.33.0}
  networking: {type: cloud, nodes: 10.250.0.0/16}
  provider:
    type: cloud
    workers: [{name: pool, minimum: 1, maximum: 1, machine: {type: small, image: {name: linux, version: 1.0.0}}}]
`

var sharedLandscape *cluster

// landscape returns a garden whose Projects and bindings `espalier run` looks after.
func landscape(t *testing.T) cluster {
	t.Helper()
	binary(t)
	if sharedLandscape != nil {
		return *sharedLandscape
	}
	var c cluster
	switch {
	case onChart():
		c = fullGarden(t)
	case onGardener():
		c = connect(t, os.Getenv(gardenerKubeconfig))
		for _, o := range install.Garden() {
			require.NoError(t, install.Apply(t.Context(), c, o))
		}
	default:
		c = shared(t, "--controllers=scheduler").cluster
	}
	for _, o := range parse(t, landscapeObjects) {
		require.NoError(t, install.Apply(t.Context(), c, o))
	}
	if !onChart() {
		run := start(t, []string{"KUBECONFIG=" + c.kubeconfig}, binary(t), "run", "--config", writeFile(t, landscapeConfig), "--metrics-address", "127.0.0.1:0")
		afterAll = append(afterAll, run.kill)
		run.prints(t, "The controllers are running")
	}
	sharedLandscape = &c
	return c
}

// parse replaces each of the given words with the one after it first.
func parse(t testing.TB, manifest string, replacements ...string) install.Manifest {
	t.Helper()
	return must(install.Parse(strings.NewReader(strings.NewReplacer(replacements...).Replace(manifest))))(t)
}

// create creates objects, in which NS stands for the namespace.
func (c cluster) create(t *testing.T, namespace, manifest string) install.Manifest {
	t.Helper()
	objects := parse(t, manifest, "NS", namespace)
	for _, o := range objects {
		c.mustCreate(t, o)
	}
	return objects
}

// mustCreate allows for RBAC and for Gardener's admission, which read from caches.
func (c cluster) mustCreate(t testing.TB, o client.Object) {
	t.Helper()
	eventually(t, func(collect *assert.CollectT) { assert.NoError(collect, c.Create(t.Context(), o)) })
}

// shootUsing creates a Shoot whose field, such as secretBindingName, names the binding "cloud".
func (c cluster) shootUsing(t *testing.T, namespace, field string) *unstructured.Unstructured {
	t.Helper()
	return c.create(t, namespace, cloudShoot+"  "+field+": cloud")[0]
}

// as returns the cluster as seen by a user who has no right but what RBAC gives that name.
func (c cluster) as(t *testing.T, user string) cluster {
	t.Helper()
	config := rest.CopyConfig(c.config)
	config.Impersonate.UserName = user
	return cluster{Client: must(client.New(config, client.Options{Scheme: c.Scheme(), Mapper: c.RESTMapper()}))(t), config: config}
}

func member(name string, roles ...string) gardenv1beta1.ProjectMember {
	return gardenv1beta1.ProjectMember{Subject: rbacv1.Subject{Kind: "User", Name: name}, Roles: roles}
}

func (c cluster) awaitEvent(t *testing.T, about client.Object, severity, reason string) {
	t.Helper()
	eventually(t, func(collect *assert.CollectT) {
		events := &corev1.EventList{}
		require.NoError(collect, c.List(t.Context(), events, client.MatchingFields{"involvedObject.uid": string(about.GetUID()), "type": severity, "reason": reason}))
		assert.NotEmpty(collect, events.Items)
	})
}
