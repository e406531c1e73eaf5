package contract

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/test/internal/harness"
)

func manifestFrom(t *testing.T, text string) managed.Manifest {
	o := harness.Parse(t, text)[0]
	kind, key := o.GroupVersionKind(), object.Key{Namespace: o.GetNamespace(), Name: o.GetName()}
	id := managed.ID{Group: kind.Group, Version: kind.Version, Kind: kind.Kind, Key: key}
	return managed.Manifest{ID: id, JSON: harness.Must(o.MarshalJSON())(t)}
}

const (
	usersService = `
apiVersion: v1
kind: Service
metadata: {namespace: default, name: users}
spec: {ports: [{port: 80}]}`

	extensionsService = `
apiVersion: v1
kind: Service
metadata: {namespace: default, name: extensions, labels: {resources.gardener.cloud/managed-by: gardener}}
spec: {ports: [{port: 80}]}`

	denyingPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: deny, finalizers: [example.test/hold]}
spec:
  matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*"]}]}
  validations: [{expression: "false"}]`

	mutatingPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: deny}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [services]}]}
  reinvocationPolicy: Never
  mutations:
  - patchType: JSONPatch
    jsonPatch: {expression: '[JSONPatch{op: "remove", path: "/absent"}]'}`

	denyingBinding = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: deny}
spec: {policyName: deny, validationActions: [Deny]}`

	attributesClass = `
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: {name: fast}
driverName: example.test
parameters: {a: b}`
)

// cleaningContract needs a cluster that is running.
func cleaningContract(t *testing.T, clusters ports.ShootClusters, access shoot.Access) {
	target := harness.Must(clusters.Target(access))(t)
	defer target.Close()
	users, extensions := manifestFrom(t, usersService), manifestFrom(t, extensionsService)
	harness.Must(target.Put(t.Context(), object.Key{}, users))(t)
	harness.Must(target.Put(t.Context(), object.Key{Namespace: "shoot--dev--demo", Name: "bundle"}, extensions))(t)

	assert.Equal(t, "services default/users", harness.Must(clusters.Clean(t.Context(), access))(t))
	assert.Empty(t, harness.Must(clusters.Clean(t.Context(), access))(t))
	assert.False(t, harness.Must(target.Observe(t.Context(), users.ID))(t).Exists())
	assert.True(t, harness.Must(target.Observe(t.Context(), extensions.ID))(t).Exists())
}

func TestNeitherPoliciesNorFinalizersKeepObjectsInAShoot(t *testing.T) {
	harness.NeedUp(t)
	planes, clusters := harness.NewHost(t, t.TempDir()), k8s.NewShootClusters("test")
	id := shoot.ControlPlaneID{
		Name:  "shoot--dev--demo",
		Shoot: object.Key{Namespace: "garden-dev", Name: "demo"},
		UID:   "1",
	}
	spec := shoot.ControlPlaneSpec{ID: id, KubernetesVersion: controlplane.KubernetesVersion}
	require.NoError(t, planes.Ensure(t.Context(), spec))
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.True(c, harness.Must(planes.Observe(t.Context(), id))(c).Components[shoot.ControllerManager].Ready)
	})
	access := harness.Must(planes.Observe(t.Context(), id))(t).Access
	target := harness.Must(clusters.Target(access))(t)
	defer target.Close()
	put := func(text string) (managed.Object, error) {
		return target.Put(t.Context(), object.Key{}, manifestFrom(t, text))
	}
	awaitGone := func(objects ...managed.Object) {
		harness.Eventually(t, func(c *assert.CollectT) {
			for _, o := range objects {
				assert.Zero(c, harness.Must(target.Observe(t.Context(), o.ID))(c))
			}
		})
	}

	class := harness.Must(put(attributesClass))(t)
	require.NoError(t, target.Delete(t.Context(), class))
	awaitGone(class)

	service := harness.Must(put(usersService))(t)
	mutating := harness.Must(put(mutatingPolicy))(t)
	validating := harness.Must(put(denyingPolicy))(t)
	harness.Must(put(denyingBinding))(t)
	probes := 0
	harness.Eventually(t, func(c *assert.CollectT) {
		probes++
		_, err := put(strings.ReplaceAll(attributesClass, "fast", fmt.Sprint("probe-", probes)))
		assert.ErrorContains(c, err, "denied request")
	})
	assert.Equal(t, "validatingadmissionpolicies deny", harness.Must(clusters.Clean(t.Context(), access))(t))
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Empty(c, harness.Must(clusters.Clean(t.Context(), access))(c))
	})
	awaitGone(service, mutating, validating)
}
