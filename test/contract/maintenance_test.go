package contract

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
	"github.com/espalier-project/espalier/test/internal/harness"
)

const retiredField = "spec.kubernetes.kubeScheduler.kubeMaxPDVols"

// putShootWithPools creates Shoot demo on 1.34.0, which sets a field that 1.35 forbids.
// Both its pools have version 1.0.0 of an image, whose version 1.1.0 needs Kubernetes 1.35.
func (w world) putShootWithPools(t *testing.T) {
	if user, isReal := w.user.(realUser); isReal {
		user.api.CreateAll(t, w.namespace, `
apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata: {name: NS}
spec:
  type: local
  regions: [{name: local}]
  kubernetes: {versions: [{version: 1.34.0}, {version: 1.35.0}]}
  machineTypes: [{name: small, cpu: "1", gpu: "0", memory: 8Gi}]
  machineImages:
  - name: linux
    updateStrategy: minor
    versions: [{version: 1.0.0}, {version: 1.1.0, kubeletVersionConstraint: ">= 1.35"}]
---
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: demo, namespace: NS}
spec:
  cloudProfile: {name: NS}
  region: local
  networking: {type: calico}
  kubernetes: {version: 1.34.0, kubeScheduler: {kubeMaxPDVols: "3"}}
  provider:
    type: local
    workers:
    - {name: b, minimum: 1, maximum: 2, machine: {type: small, image: {name: linux, version: 1.0.0}}}
    - {name: a, minimum: 1, maximum: 2, machine: {type: small, image: {name: linux, version: 1.0.0}},
       kubernetes: {version: 1.34.0}}`)
		return
	}
	versions := shoot.Offers{{Version: "1.0.0"}, {Version: "1.1.0"}}
	linux := shoot.Image{Strategy: shoot.MinorUpdates, Offers: versions, Fitting: func(_, kubelet string) shoot.Offers {
		return map[string]shoot.Offers{"1.34.0": versions[:1], "1.35.0": versions}[kubelet]
	}}
	w.PutShoot(fake.Shoot{
		Shoot: shoot.Shoot{
			Meta:              at(w.key("demo")),
			KubernetesVersion: "1.34.0",
			Maintenance:       shoot.Maintenance{AutoUpdateImages: true},
			Pools: []shoot.Pool{
				{Name: "b", OperatingSystem: "linux", ImageVersion: "1.0.0"},
				{Name: "a", OperatingSystem: "linux", ImageVersion: "1.0.0", KubernetesVersion: "1.34.0"},
			},
		},
		Offers:  shoot.Offers{{Version: "1.34.0"}, {Version: "1.35.0"}},
		Images:  map[string]shoot.Image{"a": linux, "b": linux},
		Retired: []shoot.RetiredField{{Path: retiredField, Since: "1.35.0"}},
	})
}

func poolVersions(s shoot.Shoot) (versions [][3]string) {
	for _, pool := range s.Pools {
		versions = append(versions, [3]string{pool.Name, pool.ImageVersion, pool.KubernetesVersion})
	}
	return versions
}

func TestMaintenancePort(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		live := func() shoot.MaintenanceFacts {
			return harness.Must(w.maintenance.Facts(t.Context(), w.key("demo"), ports.Live))(t)
		}
		assert.Zero(t, live())
		w.putShootWithPools(t)

		f := live()
		assert.True(t, f.Shoot.Maintenance.AutoUpdateImages)
		assert.Equal(t, shoot.Supported, f.Kubernetes.ClassOf("1.35.0", noon))
		assert.Equal(t, []shoot.RetiredField{{Path: retiredField, Since: "1.35.0"}}, f.Retired)
		image := f.Images["a"]
		assert.Equal(t, shoot.MinorUpdates, image.Strategy)
		assert.Len(t, image.Offers, 2)
		assert.Equal(t, image.Offers[:1], image.Fitting("1.0.0", "1.34.0"))
		assert.Equal(t, image.Offers, image.Fitting("1.0.0", "1.35.0"))
		harness.Eventually(t, func(c *assert.CollectT) {
			listed := harness.Must(w.maintenance.InNamespace(t.Context(), w.namespace))(c)
			require.Len(c, listed, 1)
			assert.Equal(c, f.Kubernetes, listed[0].Kubernetes)
			assert.Equal(c, f.Shoot.Pools, listed[0].Shoot.Pools)
		})

		update := shoot.Update{
			Shoot:             f.Shoot.Meta,
			KubernetesVersion: "1.35.0",
			Pools:             []shoot.Pool{{Name: "a", ImageVersion: "1.1.0", KubernetesVersion: "1.35.0"}},
			Clear:             []shoot.FieldPath{retiredField},
		}
		require.NoError(t, w.shoots.Apply(t.Context(), update))

		after := live()
		assert.Equal(t, "1.35.0", after.Shoot.KubernetesVersion)
		assert.Equal(t, [][3]string{{"b", "1.0.0", ""}, {"a", "1.1.0", "1.35.0"}}, poolVersions(after.Shoot))
		assert.Empty(t, after.Retired)
		assert.ErrorIs(t, w.shoots.Apply(t.Context(), update), ports.ErrConflict)
	})
}
