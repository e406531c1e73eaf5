package e2e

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

	"github.com/espalier-project/espalier/test/internal/harness"
)

const (
	memberRole = "gardener.cloud:system:project-member"
	keep       = "namespace.gardener.cloud/keep-after-project-deletion"
)

func namespaceOf(p *gardenv1beta1.Project) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: harness.Named(*p.Spec.Namespace)}
}

func TestAProjectGetsANamespaceAndKeepsItUntilItsShootsAreGone(t *testing.T) {
	t.Parallel()
	g := harness.AnyGarden(t)
	p := &gardenv1beta1.Project{ObjectMeta: harness.Named(harness.UniqueName())}
	require.NoError(t, g.Create(t.Context(), p))
	g.AwaitReady(t, p)
	assert.Regexp(t, "^garden-"+p.Name+"-[0-9a-f]{5}$", *p.Spec.Namespace)
	namespace, role := namespaceOf(p), &rbacv1.ClusterRole{ObjectMeta: harness.Named(memberRole + ":" + p.Name)}
	g.Await(t, namespace, func(c *assert.CollectT) { assert.True(c, metav1.IsControlledBy(namespace, p)) })
	g.Await(t, role, func(c *assert.CollectT) { assert.True(c, metav1.IsControlledBy(role, p)) })
	g.CreateAll(t, namespace.Name, harness.CloudCredentials)
	s := g.ShootUsing(t, namespace.Name, "secretBindingName")

	assert.True(t, apierrors.IsForbidden(g.Delete(t.Context(), p)), "it is not confirmed")
	assert.Error(t, g.DeleteAllOf(t.Context(), p, client.MatchingFields{"metadata.name": p.Name}))
	assert.ErrorContains(t, g.Delete(t.Context(), namespace), "only Espalier deletes", "not even a cluster admin")

	if harness.OnGardener() {
		// Its garbage collector may be a cluster admin, whom the policy cannot tell from Espalier.
		g.ConfirmAndDelete(t, p)
	} else {
		g.ConfirmAndDelete(t, p, client.PropagationPolicy(metav1.DeletePropagationForeground))
		g.AwaitGone(t, role) // So garbage collection has been at work.
	}
	g.AwaitPhase(t, p, gardenv1beta1.ProjectTerminating)
	g.AwaitEvent(t, p, "Warning", "NamespaceNotEmpty")
	g.Await(t, namespace, func(c *assert.CollectT) { assert.Nil(c, namespace.DeletionTimestamp) })

	g.ConfirmAndDelete(t, s)
	g.AwaitGone(t, namespace, p, role)
}

func TestAdoptedAndKeptNamespacesOutliveTheirProjects(t *testing.T) {
	g := harness.AnyGarden(t)
	for _, policy := range []metav1.DeletionPropagation{
		metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan,
	} {
		name := harness.UniqueName()
		adopted := &corev1.Namespace{ObjectMeta: harness.Named("garden-" + name)}
		require.NoError(t, g.Create(t.Context(), adopted))
		adopter := &gardenv1beta1.Project{
			ObjectMeta: harness.Named(name),
			Spec:       gardenv1beta1.ProjectSpec{Namespace: &adopted.Name},
		}
		require.NoError(t, g.Create(t.Context(), adopter))
		g.AwaitPhase(t, adopter, gardenv1beta1.ProjectFailed)
		require.NoError(t, g.MergePatch(t, adopted,
			fmt.Sprintf(`{"metadata":{"labels":{"gardener.cloud/role":"project","project.gardener.cloud/name":%q}}}`, name)))
		g.AwaitReady(t, adopter)
		keeper := g.ReadyProject(t)
		kept := namespaceOf(keeper)
		require.NoError(t, g.MergePatch(t, kept, `{"metadata":{"annotations":{"`+keep+`":"true"}}}`))
		g.Await(t, kept, func(c *assert.CollectT) { assert.Empty(c, kept.OwnerReferences) })

		for p, namespace := range map[*gardenv1beta1.Project]*corev1.Namespace{adopter: adopted, keeper: kept} {
			g.ConfirmAndDelete(t, p, client.PropagationPolicy(policy))
			g.AwaitGone(t, p, &rbacv1.RoleBinding{ObjectMeta: harness.In(namespace.Name, memberRole)},
				&rbacv1.ClusterRoleBinding{ObjectMeta: harness.Named(memberRole + ":" + p.Name)})

			left := &corev1.Namespace{}
			require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(namespace), left))
			assert.Nil(t, left.DeletionTimestamp)
			assert.Equal(t, map[string]string{"kubernetes.io/metadata.name": left.Name}, left.Labels)
			assert.Empty(t, left.Annotations)
			assert.Empty(t, left.OwnerReferences)
		}
	}
}

func TestAnExtensionRoleGrantsWhatIsAggregatedIntoIt(t *testing.T) {
	g := harness.AnyGarden(t)
	extension := harness.UniqueName()
	require.NoError(t, g.Create(t.Context(), &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{
			Name:   extension,
			Labels: map[string]string{"rbac.gardener.cloud/aggregate-to-extension-role": extension},
		},
		Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"list"}}},
	}))
	p := g.ReadyProject(t, harness.Member("holder", "extension:"+extension))
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.NoError(c, g.As(t, "holder").List(t.Context(), &corev1.PodList{}, client.InNamespace(*p.Spec.Namespace)))
	})

	require.NoError(t, g.MergePatch(t, p, `{"spec":{"members":null}}`))

	name := "gardener.cloud:extension:project:" + p.Name + ":" + extension
	g.AwaitGone(t, &rbacv1.ClusterRole{ObjectMeta: harness.Named(name)}, &rbacv1.RoleBinding{
		ObjectMeta: harness.In(*p.Spec.Namespace, name),
	})
}

func TestEveryRBACObjectOfAProjectIsRepaired(t *testing.T) {
	g := harness.AnyGarden(t)
	p := g.ReadyProject(t)
	role := &rbacv1.ClusterRole{ObjectMeta: harness.Named(memberRole + ":" + p.Name)}
	wide := &rbacv1.ClusterRoleBinding{ObjectMeta: harness.Named(memberRole + ":" + p.Name)}
	local := &rbacv1.RoleBinding{ObjectMeta: harness.In(*p.Spec.Namespace, memberRole)}
	intruder := `{"subjects":[{"kind":"User","name":"intruder"}],"metadata":{"ownerReferences":null}}`

	for o, edit := range map[client.Object]string{
		role:  `{"rules":[{"apiGroups":["*"],"resources":["*"],"verbs":["get"]}]}`,
		wide:  intruder,
		local: intruder,
	} {
		for _, damage := range []func() error{
			func() error { return g.MergePatch(t, o, edit) },
			func() error { return g.Delete(t.Context(), o) },
		} {
			require.NoError(t, damage())
			g.Await(t, o, func(c *assert.CollectT) {
				assert.True(c, metav1.IsControlledBy(o, p))
				assert.NotRegexp(c, `intruder|\[\*\]`, fmt.Sprint(o))
			})
		}
	}
}

func TestAProjectsQuotaIsSizedKeptAndEnforced(t *testing.T) {
	g := harness.AnyGarden(t)
	p := g.ReadyProject(t)
	quota := &corev1.ResourceQuota{ObjectMeta: harness.In(*p.Spec.Namespace, "gardener")}
	limit := func(name corev1.ResourceName) int64 { return quota.Spec.Hard.Name(name, "").Value() }

	require.NoError(t, g.MergePatch(t, p, `{"metadata":{"labels":{"tier":"trial"}}}`))
	g.Await(t, quota, func(c *assert.CollectT) { assert.EqualValues(c, 4, limit("count/secrets")) })
	require.NoError(t, g.MergePatch(t, quota, `{"spec":{"hard":{"count/secrets":"9","count/pods":"1"}}}`))
	g.Await(t, quota, func(c *assert.CollectT) { assert.Len(c, quota.Spec.Hard, 2) })
	assert.EqualValues(t, 9, limit("count/secrets"))

	if harness.OnGardener() {
		return // Counting is up to that cluster's kube-controller-manager.
	}
	g.CreateAll(t, quota.Namespace, harness.CloudCredentials)
	first := g.ShootUsing(t, quota.Namespace, "secretBindingName")
	second := harness.Parse(t, harness.CloudShoot+"  secretBindingName: cloud", "NS", quota.Namespace, "demo", "second")[0]
	assert.ErrorContains(t, g.Create(t.Context(), second), "exceeded quota")
	g.ConfirmAndDelete(t, first)
	g.MustCreate(t, second)
}

// The policy calls a Project stale at once, so that the test needs no fake clock.
func TestAStaleProjectIsAnnouncedKeptWhileInUseAndThenDeleted(t *testing.T) {
	t.Parallel()
	g := harness.Up(t, t.TempDir(), "--config", harness.WriteFile(t, `
apiVersion: controllermanager.config.gardener.cloud/v1alpha1
kind: ControllerManagerConfiguration
controllers: {project: {minimumLifetimeDays: 0, staleGracePeriodDays: 0, staleExpirationTimeDays: 1}}
`), "--metrics-address", "127.0.0.1:0")
	p := g.ReadyProject(t)
	announced := func(c *assert.CollectT) {
		require.NotNil(c, p.Status.StaleAutoDeleteTimestamp)
		assert.Equal(c, 24*time.Hour, p.Status.StaleAutoDeleteTimestamp.Sub(p.Status.StaleSinceTimestamp.Time))
	}
	g.Await(t, p, announced)
	g.AwaitEvent(t, p, "Warning", "StaleDeletionScheduled")

	backup := &gardenv1beta1.BackupEntry{ObjectMeta: harness.In(*p.Spec.Namespace, "backup")}
	require.NoError(t, g.Create(t.Context(), backup))
	g.Await(t, p, func(c *assert.CollectT) { assert.Nil(c, p.Status.StaleSinceTimestamp) })
	require.NoError(t, g.Delete(t.Context(), backup))
	g.Await(t, p, announced)

	backdate := `{"status":{
"staleSinceTimestamp":"2020-01-01T00:00:00Z","staleAutoDeleteTimestamp":"2020-01-02T00:00:00Z"}}`
	require.NoError(t, g.Status().Patch(t.Context(), p, client.RawPatch(types.MergePatchType, []byte(backdate))))
	g.AwaitGone(t, namespaceOf(p), p)
}

func TestEditingABoundSecretCountsAsActivity(t *testing.T) {
	g := harness.AnyGarden(t)
	p := g.ReadyProject(t)
	secret := g.CreateAll(t, *p.Spec.Namespace, harness.CloudCredentials)[0]
	g.Await(t, p, func(c *assert.CollectT) { assert.NotNil(c, p.Status.LastActivityTimestamp) })
	backdate := `{"status":{"lastActivityTimestamp":"2020-01-01T00:00:00Z","staleSinceTimestamp":"2020-02-01T00:00:00Z"}}`
	require.NoError(t, g.Status().Patch(t.Context(), p, client.RawPatch(types.MergePatchType, []byte(backdate))))

	require.NoError(t, g.MergePatch(t, secret, `{"stringData":{"token":"rotated"}}`))

	g.Await(t, p, func(c *assert.CollectT) {
		assert.False(c, p.Status.LastActivityTimestamp.Before(&p.CreationTimestamp))
		assert.Nil(c, p.Status.StaleSinceTimestamp)
	})
}
