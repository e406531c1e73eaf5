package test

import (
	"fmt"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	memberRole = "gardener.cloud:system:project-member"
	keep       = "namespace.gardener.cloud/keep-after-project-deletion"
)

func namespaceOf(p *gardenv1beta1.Project) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: named(*p.Spec.Namespace)}
}

func (c cluster) awaitPhase(t *testing.T, p *gardenv1beta1.Project, phase gardenv1beta1.ProjectPhase) {
	t.Helper()
	c.await(t, p, func(c *assert.CollectT) { assert.Equal(c, phase, p.Status.Phase) })
}

func TestLandscapePRJ1And7And9_AProjectsLife(t *testing.T) {
	g := landscape(t)
	p := &gardenv1beta1.Project{ObjectMeta: named(uniqueName())}
	require.NoError(t, g.Create(t.Context(), p))
	g.awaitReady(t, p)
	assert.Regexp(t, "^garden-"+p.Name+"-[0-9a-f]{5}$", *p.Spec.Namespace)
	namespace, role := namespaceOf(p), &rbacv1.ClusterRole{ObjectMeta: named(memberRole + ":" + p.Name)}
	g.await(t, namespace, func(c *assert.CollectT) { assert.True(c, metav1.IsControlledBy(namespace, p)) })
	g.await(t, role, func(c *assert.CollectT) { assert.True(c, metav1.IsControlledBy(role, p)) })
	g.create(t, namespace.Name, cloudCredentials)
	s := g.shootUsing(t, namespace.Name, "secretBindingName")

	assert.True(t, apierrors.IsForbidden(g.Delete(t.Context(), p)), "it is not confirmed")
	assert.Error(t, g.DeleteAllOf(t.Context(), p, client.MatchingFields{"metadata.name": p.Name}))
	assert.ErrorContains(t, g.Delete(t.Context(), namespace), "only Espalier deletes", "not even a cluster admin")

	if onGardener() {
		// Its garbage collector may be a cluster admin, whom the policy cannot tell from Espalier.
		g.confirmAndDelete(t, p)
	} else {
		g.confirmAndDelete(t, p, client.PropagationPolicy(metav1.DeletePropagationForeground))
		g.awaitGone(t, role) // So garbage collection has been at work.
	}
	g.awaitPhase(t, p, gardenv1beta1.ProjectTerminating)
	g.awaitEvent(t, p, "Warning", "NamespaceNotEmpty")
	g.await(t, namespace, func(c *assert.CollectT) { assert.Nil(c, namespace.DeletionTimestamp) })

	g.confirmAndDelete(t, s)
	g.awaitGone(t, namespace, p, role)
}

func TestLandscapePRJ2And8_AdoptedAndKeptNamespacesStay(t *testing.T) {
	g := landscape(t)
	for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan} {
		name := uniqueName()
		adopted := &corev1.Namespace{ObjectMeta: named("garden-" + name)}
		require.NoError(t, g.Create(t.Context(), adopted))
		adopter := &gardenv1beta1.Project{ObjectMeta: named(name), Spec: gardenv1beta1.ProjectSpec{Namespace: &adopted.Name}}
		require.NoError(t, g.Create(t.Context(), adopter))
		g.awaitPhase(t, adopter, gardenv1beta1.ProjectFailed)
		require.NoError(t, g.patch(t, adopted, fmt.Sprintf(`{"metadata":{"labels":{"gardener.cloud/role":"project","project.gardener.cloud/name":%q}}}`, name)))
		g.awaitReady(t, adopter)
		keeper := g.readyProject(t)
		kept := namespaceOf(keeper)
		require.NoError(t, g.patch(t, kept, `{"metadata":{"annotations":{"`+keep+`":"true"}}}`))
		g.await(t, kept, func(c *assert.CollectT) { assert.Empty(c, kept.OwnerReferences) })

		for p, namespace := range map[*gardenv1beta1.Project]*corev1.Namespace{adopter: adopted, keeper: kept} {
			g.confirmAndDelete(t, p, client.PropagationPolicy(policy))
			g.awaitGone(t, p, &rbacv1.RoleBinding{ObjectMeta: in(namespace.Name, memberRole)}, &rbacv1.ClusterRoleBinding{ObjectMeta: named(memberRole + ":" + p.Name)})

			left := &corev1.Namespace{}
			require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(namespace), left))
			assert.Nil(t, left.DeletionTimestamp)
			assert.Equal(t, map[string]string{"kubernetes.io/metadata.name": left.Name}, left.Labels)
			assert.Empty(t, left.Annotations)
			assert.Empty(t, left.OwnerReferences)
		}
	}
}

func TestLandscapePRJ4_AnExtensionRoleGrantsWhatIsAggregatedIntoIt(t *testing.T) {
	g := landscape(t)
	extension := uniqueName()
	require.NoError(t, g.Create(t.Context(), &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: extension, Labels: map[string]string{"rbac.gardener.cloud/aggregate-to-extension-role": extension}},
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"list"}}},
	}))
	p := g.readyProject(t, member("holder", "extension:"+extension))
	eventually(t, func(c *assert.CollectT) {
		assert.NoError(c, g.as(t, "holder").List(t.Context(), &corev1.PodList{}, client.InNamespace(*p.Spec.Namespace)))
	})

	require.NoError(t, g.patch(t, p, `{"spec":{"members":null}}`))

	name := "gardener.cloud:extension:project:" + p.Name + ":" + extension
	g.awaitGone(t, &rbacv1.ClusterRole{ObjectMeta: named(name)}, &rbacv1.RoleBinding{ObjectMeta: in(*p.Spec.Namespace, name)})
}

func TestLandscapePRJ5_EveryRBACObjectIsRepaired(t *testing.T) {
	g := landscape(t)
	p := g.readyProject(t)
	role, wide := &rbacv1.ClusterRole{ObjectMeta: named(memberRole + ":" + p.Name)}, &rbacv1.ClusterRoleBinding{ObjectMeta: named(memberRole + ":" + p.Name)}
	local := &rbacv1.RoleBinding{ObjectMeta: in(*p.Spec.Namespace, memberRole)}
	intruder := `{"subjects":[{"kind":"User","name":"intruder"}],"metadata":{"ownerReferences":null}}`

	for o, edit := range map[client.Object]string{role: `{"rules":[{"apiGroups":["*"],"resources":["*"],"verbs":["get"]}]}`, wide: intruder, local: intruder} {
		for _, damage := range []func() error{func() error { return g.patch(t, o, edit) }, func() error { return g.Delete(t.Context(), o) }} {
			require.NoError(t, damage())
			g.await(t, o, func(c *assert.CollectT) {
				assert.True(c, metav1.IsControlledBy(o, p))
				assert.NotRegexp(c, `intruder|\[\*\]`, fmt.Sprint(o))
			})
		}
	}
}

func TestLandscapePRJ6_TheQuotaIsSizedKeptAndEnforced(t *testing.T) {
	g := landscape(t)
	p := g.readyProject(t)
	quota := &corev1.ResourceQuota{ObjectMeta: in(*p.Spec.Namespace, "gardener")}
	limit := func(name corev1.ResourceName) int64 { return quota.Spec.Hard.Name(name, "").Value() }

	require.NoError(t, g.patch(t, p, `{"metadata":{"labels":{"tier":"trial"}}}`))
	g.await(t, quota, func(c *assert.CollectT) { assert.EqualValues(c, 4, limit("count/secrets")) })
	require.NoError(t, g.patch(t, quota, `{"spec":{"hard":{"count/secrets":"9","count/pods":"1"}}}`))
	g.await(t, quota, func(c *assert.CollectT) { assert.Len(c, quota.Spec.Hard, 2) })
	assert.EqualValues(t, 9, limit("count/secrets"))

	if onGardener() {
		return // Counting is up to that cluster's kube-controller-manager.
	}
	g.create(t, quota.Namespace, cloudCredentials)
	first := g.shootUsing(t, quota.Namespace, "secretBindingName")
	second := parse(t, cloudShoot+"  secretBindingName: cloud", "NS", quota.Namespace, "demo", "second")[0]
	assert.ErrorContains(t, g.Create(t.Context(), second), "exceeded quota")
	g.confirmAndDelete(t, first)
	g.mustCreate(t, second)
}

// The policy has no patience, so that real time will do.
func TestAStaleProjectIsAnnouncedReprievedAndDeleted(t *testing.T) {
	t.Parallel()
	g := up(t, t.TempDir(), "--config", writeFile(t, `
apiVersion: controllermanager.config.gardener.cloud/v1alpha1
kind: ControllerManagerConfiguration
controllers: {project: {minimumLifetimeDays: 0, staleGracePeriodDays: 0, staleExpirationTimeDays: 1}}
`), "--metrics-address", "127.0.0.1:0")
	p := g.readyProject(t)
	announced := func(c *assert.CollectT) {
		require.NotNil(c, p.Status.StaleAutoDeleteTimestamp)
		assert.Equal(c, 24*time.Hour, p.Status.StaleAutoDeleteTimestamp.Sub(p.Status.StaleSinceTimestamp.Time))
	}
	g.await(t, p, announced)
	g.awaitEvent(t, p, "Warning", "StaleDeletionScheduled")

	backup := &gardenv1beta1.BackupEntry{ObjectMeta: in(*p.Spec.Namespace, "backup")}
	require.NoError(t, g.Create(t.Context(), backup))
	g.await(t, p, func(c *assert.CollectT) { assert.Nil(c, p.Status.StaleSinceTimestamp) })
	require.NoError(t, g.Delete(t.Context(), backup))
	g.await(t, p, announced)

	backdate := `{"status":{"staleSinceTimestamp":"2020-01-01T00:00:00Z","staleAutoDeleteTimestamp":"2020-01-02T00:00:00Z"}}`
	require.NoError(t, g.Status().Patch(t.Context(), p, client.RawPatch(types.MergePatchType, []byte(backdate))))
	g.awaitGone(t, namespaceOf(p), p)
}

func TestLandscapeACT2And4_EditingABoundSecretIsActivity(t *testing.T) {
	g := landscape(t)
	p := g.readyProject(t)
	secret := g.create(t, *p.Spec.Namespace, cloudCredentials)[0]
	g.await(t, p, func(c *assert.CollectT) { assert.NotNil(c, p.Status.LastActivityTimestamp) })
	backdate := `{"status":{"lastActivityTimestamp":"2020-01-01T00:00:00Z","staleSinceTimestamp":"2020-02-01T00:00:00Z"}}`
	require.NoError(t, g.Status().Patch(t.Context(), p, client.RawPatch(types.MergePatchType, []byte(backdate))))

	require.NoError(t, g.patch(t, secret, `{"stringData":{"token":"rotated"}}`))

	g.await(t, p, func(c *assert.CollectT) {
		assert.False(c, p.Status.LastActivityTimestamp.Before(&p.CreationTimestamp))
		assert.Nil(c, p.Status.StaleSinceTimestamp)
	})
}
