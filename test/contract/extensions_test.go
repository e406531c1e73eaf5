package contract

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/test/internal/harness"
)

func TestShootObjectsPort(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		s := w.newShoot(t, "demo", "")
		s.Status.TechnicalID = shoot.TechnicalID(w.namespace)
		objects := func() []shoot.ExtensionObject {
			return harness.Must(w.ShootObjects.Objects(t.Context(), s.Status.TechnicalID))(t)
		}
		order := shoot.Order{Resource: extension.Resource{Kind: extension.Extension, Type: w.name}, Name: w.name}
		assert.Empty(t, objects())

		create := shoot.Trigger{Shoot: s, Order: order, Request: shoot.Request{Attempt: "first", At: noon}}
		require.NoError(t, w.ShootObjects.Trigger(t.Context(), create))
		assert.ErrorIs(t, w.ShootObjects.Trigger(t.Context(), create), ports.ErrConflict)
		first := objects()[0]
		assert.Equal(t, []any{order.Resource, create.Request, true}, []any{first.Resource, first.Request, first.Pending})
		assert.False(t, harness.Must(w.ShootObjects.Differs(t.Context(), s, order))(t))

		again := shoot.Trigger{Shoot: s, Order: order, Seen: first.Meta, Request: shoot.Request{Attempt: "second", At: noon}}
		require.NoError(t, w.ShootObjects.Trigger(t.Context(), again))
		assert.Equal(t, again.Request, objects()[0].Request)
		assert.ErrorIs(t, w.ShootObjects.Trigger(t.Context(), again), ports.ErrConflict)

		require.NoError(t, w.ShootObjects.Withdraw(t.Context(), shoot.Withdraw{Object: first}))
		assert.Empty(t, objects())
		for range 2 {
			require.NoError(t, w.ShootObjects.RefreshCluster(t.Context(), s))
			require.NoError(t, w.ShootObjects.RemoveCluster(t.Context(), s.Status.TechnicalID))
		}
	})
}

func TestCatalogsReleasesAndManagedResourcesPorts(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		i := extension.Installation{Meta: at(object.Key{Name: w.name}), Seed: seed.Name(w.name), Registration: w.name}
		w.PutInstallation(i)
		harness.Eventually(t, func(c *assert.CollectT) {
			assert.Len(c, harness.Must(w.catalogs.Catalog(t.Context(), i.Seed))(c).Installations, 1)
		})
		release := func() installation.Release {
			return cachedCatchesUp(t, func(fresh ports.Freshness) (installation.Release, error) {
				return w.Releases.Release(t.Context(), i, fresh)
			})
		}
		assert.Contains(t, harness.Must(w.Releases.Capabilities(t.Context()))(t).APIVersions, "v1/ConfigMap")
		assert.Zero(t, release())

		rendering := installation.Rendering{
			Files: map[string]string{"a": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"},
		}
		require.NoError(t, w.Releases.Deploy(t.Context(), i, rendering))
		first := release()
		require.NoError(t, w.Releases.Deploy(t.Context(), i, rendering))
		assert.Equal(t, first, release(), "nothing is written twice")
		require.NoError(t, w.Managed.Apply(t.Context(), managed.Protect{Resource: first.Managed}))
		assert.ErrorIs(t, w.Managed.Apply(t.Context(), managed.SetStatus{Resource: first.Managed}), ports.ErrConflict)

		facts, target := harness.Must(w.Managed.Facts(t.Context(), first.Managed.Key, ports.Live))(t), w.Managed.Seed()
		id := managed.ID{Version: "v1", Kind: "ConfigMap", Key: object.Key{Namespace: i.Namespace(), Name: "a"}}
		require.Equal(t, id, facts.Manifests[0].ID)
		put := harness.Must(target.Put(t.Context(), first.Managed.Key, facts.Manifests[0]))(t)
		assert.Equal(t, first.Managed.Key, put.Owner)
		assert.Equal(t, put, harness.Must(target.Put(t.Context(), first.Managed.Key, facts.Manifests[0]))(t))
		assert.Equal(t, put, harness.Must(target.Observe(t.Context(), id))(t))
		require.NoError(t, target.Delete(t.Context(), put))
		assert.Zero(t, harness.Must(target.Observe(t.Context(), id))(t))

		require.NoError(t, w.Releases.Uninstall(t.Context(), i))
		assert.True(t, release().Managed.Terminating && release().HasNamespace)
		require.NoError(t, w.Managed.Apply(t.Context(), managed.Release{Resource: release().Managed}))
		require.NoError(t, w.Releases.Uninstall(t.Context(), i))
		harness.Eventually(t, func(c *assert.CollectT) {
			assert.Zero(c, harness.Must(w.Releases.Release(t.Context(), i, ports.Live))(c))
		})
	})
}
