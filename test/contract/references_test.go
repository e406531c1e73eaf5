package contract

import (
	"log/slog"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"

	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

var localProfile = object.Ref{Kind: object.CloudProfile, Key: object.Key{Name: "local"}}

// startReferences starts the module of that name with the given controllers, and waits until they are ready.
func startReferences(t *testing.T, garden *rest.Config, controllers ...app.Controller) ports.References {
	config := app.DefaultConfig()
	config.Controllers = controllers
	var port ports.References
	var runtime *app.Runtime
	application := fxtest.New(t, fx.NopLogger, app.Core(), app.References(),
		fx.Supply(config, garden, slog.New(slog.DiscardHandler)), fx.Populate(&port, &runtime)).RequireStart()
	t.Cleanup(application.RequireStop)
	require.True(t, runtime.Manager().GetCache().WaitForCacheSync(t.Context()))
	require.NoError(t, runtime.AwaitReady(t.Context()))
	return port
}

// withShootThatNames creates a NamespacedCloudProfile of the CloudProfile "local", and a Shoot that names that
// profile and a Secret. It returns the port.
func (w world) withShootThatNames(t *testing.T, holder, profile, secret object.Ref) ports.References {
	w.PutTarget(binding.Target{Kind: secret.Kind, Meta: at(secret.Key), Finalizers: []string{"example.com/other"}})
	if g, isFake := w.user.(fakeUser); isFake {
		g.PutTarget(binding.Target{Kind: localProfile.Kind, Meta: at(localProfile.Key)})
		g.PutTarget(binding.Target{Kind: profile.Kind, Meta: at(profile.Key)})
		g.Refer(profile, localProfile)
		g.PutShoot(fake.Shoot{Shoot: shoot.Shoot{Meta: at(holder.Key)}})
		g.Refer(holder, profile, secret)
		return g.References()
	}
	r := w.user.(realUser)
	parent := gardenv1beta1.CloudProfileReference{Kind: string(localProfile.Kind), Name: localProfile.Key.Name}
	r.create(profile.Key, &gardenv1beta1.NamespacedCloudProfile{
		Spec: gardenv1beta1.NamespacedCloudProfileSpec{Parent: parent},
	})
	s := harness.MinimalShoot(holder.Key.Namespace, holder.Key.Name)
	s.Spec.CloudProfile = &gardenv1beta1.CloudProfileReference{Kind: string(profile.Kind), Name: profile.Key.Name}
	s.Spec.Resources = []gardenv1beta1.NamedResourceReference{{
		Name:        "extra",
		ResourceRef: autoscalingv1.CrossVersionObjectReference{APIVersion: "v1", Kind: "Secret", Name: secret.Key.Name},
	}}
	r.api.MustCreate(t, s)
	return startReferences(t, r.api.Config)
}

func TestReferencesPort(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		holder := object.Ref{Kind: object.Shoot, Key: w.key("demo")}
		profile := object.Ref{Kind: object.NamespacedCloudProfile, Key: w.key("own")}
		secret := object.Ref{Kind: object.Secret, Key: w.key("extra")}
		port := w.withShootThatNames(t, holder, profile, secret)
		gather := func(ref object.Ref) binding.ReferenceFacts {
			return cachedCatchesUp(t, func(fresh ports.Freshness) (binding.ReferenceFacts, error) {
				return port.Facts(t.Context(), ref, fresh)
			})
		}
		sameName := object.Ref{Kind: object.ConfigMap, Key: secret.Key}
		absent := binding.ReferenceFacts{Object: binding.Target{Kind: sameName.Kind, Meta: at(sameName.Key)}}
		assert.Equal(t, absent, gather(sameName))
		assert.Contains(t, gather(localProfile).Holders, profile)

		for _, ref := range []object.Ref{profile, secret} {
			facts := gather(ref)
			assert.Equal(t, []object.Ref{holder}, facts.Holders)
			marked := facts.Object
			marked.Finalizers = []string{"example.com/new"}
			mark := binding.Mark{From: facts.Object, To: marked}
			require.NoError(t, port.Apply(t.Context(), mark))
			assert.ErrorIs(t, port.Apply(t.Context(), mark), ports.ErrConflict)
			assert.Equal(t, marked.Finalizers, gather(ref).Object.Finalizers)
		}

		unmerged := gather(profile)
		assert.True(t, unmerged.Outdated)
		earlier := object.Meta{Key: profile.Key, UID: "earlier"}
		assert.ErrorIs(t, port.Apply(t.Context(), binding.MergeProfile{Profile: earlier}), ports.ErrConflict)
		require.NoError(t, port.Apply(t.Context(), binding.MergeProfile{Profile: unmerged.Object.Meta}))
		assert.False(t, gather(profile).Outdated)

		w.Delete(secret)
		w.Delete(holder)
		unheld := gather(secret)
		assert.Empty(t, unheld.Holders)
		released := unheld.Object
		released.Finalizers = nil
		require.NoError(t, port.Apply(t.Context(), binding.Mark{From: unheld.Object, To: released}))
		assert.False(t, gather(secret).Object.Exists())
	})
}

func TestControllersWithoutTheirRightsAreReadyAndStartOnceTheyGetThem(t *testing.T) {
	suite.Need(t, suite.Long)
	harness.NeedUp(t)
	g, name := harness.BareGarden(t), harness.UniqueName()
	class := &gardenv1beta1.ExposureClass{ObjectMeta: harness.Named(name), Handler: "private"}
	g.MustCreate(t, class)

	startReferences(t, g.As(t, name).Config, app.ExposureClassController, app.ShootReferenceController)

	g.MustCreate(t, &rbacv1.ClusterRole{ObjectMeta: harness.Named(name), Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{gardenv1beta1.GroupName},
		Resources: []string{"exposureclasses", "shoots"},
		Verbs:     []string{"get", "list", "watch", "patch"},
	}}})
	g.MustCreate(t, &rbacv1.ClusterRoleBinding{
		ObjectMeta: harness.Named(name),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: name}},
	})
	g.Await(t, class, func(c *assert.CollectT) { assert.Equal(c, []string{"gardener"}, class.Finalizers) })
}
