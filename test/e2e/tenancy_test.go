package e2e

import (
	"fmt"
	"strings"
	"testing"

	authenticationv1alpha1 "github.com/gardener/gardener/pkg/apis/authentication/v1alpha1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

func TestAProjectsRulesApplyToItsShoots(t *testing.T) {
	g := harness.FullGarden(t)
	p := g.ReadyProject(t, harness.Member("first", "admin"), harness.Member("second", "admin"))
	namespace := *p.Spec.Namespace
	require.NoError(t, g.Patch(t.Context(), p, harness.YAMLPatch(t, `
spec:
  dualApprovalForDeletion: [{resource: shoots, selector: {}}]
  tolerations: {whitelist: [{key: a}], defaults: [{key: a}]}`)))
	first, second := g.As(t, "first").AwaitAccess(t, p), g.As(t, "second").AwaitAccess(t, p)
	g.CreateAll(t, namespace, sharedCredentials)
	g.CreateAll(t, namespace, credentialsBindingHead+toSecret+", provider: {type: cloud}}")
	foreign := g.CreateAll(t, "garden", strings.ReplaceAll(harness.CloudSecret, "cloud", p.Name))[0]
	toForeign := "credentialsRef: {apiVersion: v1, kind: Secret, namespace: garden, name: " + foreign.GetName() + "}"
	foreignHead := strings.Replace(credentialsBindingHead, "fresh", "foreign", 1)
	g.CreateAll(t, namespace, foreignHead+toForeign+", provider: {type: cloud}}")
	s := first.ShootUsing(t, namespace, "credentialsBindingName")
	assert.Contains(t, fmt.Sprint(s.Object["spec"]), "tolerations:[map[key:a]]")

	edit := func(patch string) error { return first.Patch(t.Context(), s, harness.YAMLPatch(t, patch)) }
	const dns = "spec: {dns: {domain: a.example, providers: [" +
		"{type: a, primary: true, credentialsRef: {apiVersion: %s, kind: %s, name: cloud}}]}}"
	forbidden(t, edit("spec: {credentialsBindingName: foreign}"), "you may not get secrets")
	assert.ErrorContains(t, edit(fmt.Sprintf(dns, "core.gardener.cloud/v1beta1", "InternalSecret")), "Unsupported value")
	require.NoError(t, edit(fmt.Sprintf(dns, "v1", "Secret")))
	require.NoError(t, edit("spec: {credentialsBindingName: fresh}"))

	require.NoError(t, edit("metadata: {annotations: {confirmation.gardener.cloud/deletion: 'true'}}"))
	require.NoError(t, edit("metadata: {annotations: {deletion.gardener.cloud/confirmed-by: second}}"))
	forbidden(t, first.Delete(t.Context(), s), "dual approval")
	forbidden(t, first.DeleteAllOf(t.Context(), s, client.InNamespace(namespace)), "dual approval")
	assert.NoError(t, second.Delete(t.Context(), s))
}

func forbidden(t *testing.T, err error, because string) {
	t.Helper()
	assert.True(t, apierrors.IsForbidden(err), "%v", err)
	assert.ErrorContains(t, err, because)
}

func TestMembersUseAShootWithOnlyTheirProjectRoles(t *testing.T) {
	t.Parallel()
	g := harness.FullGarden(t)
	p := g.ReadyProject(t, harness.Member("an-admin", "admin"), harness.Member("a-viewer", "viewer"))
	admin, viewer := g.As(t, "an-admin").AwaitAccess(t, p), g.As(t, "a-viewer").AwaitAccess(t, p)
	s := harness.MinimalShoot(*p.Spec.Namespace, "theirs")
	placed := s.DeepCopy()
	placed.Spec.SeedName = new("local")
	forbidden(t, admin.Create(t.Context(), placed), "spec.seedName")
	forbidden(t, viewer.Create(t.Context(), s), "cannot create")
	require.NoError(t, admin.Create(t.Context(), s))
	admin.AwaitHealthy(t, s)

	asAdmin := &authenticationv1alpha1.AdminKubeconfigRequest{}
	asViewer := &authenticationv1alpha1.ViewerKubeconfigRequest{}
	forbidden(t, viewer.SubResource("adminkubeconfig").Create(t.Context(), s, asAdmin), "cannot create")
	forbidden(t, admin.SubResource("adminkubeconfig").Create(t.Context(), harness.DemoShoot(), asAdmin), "cannot create")
	forbidden(t, g.As(t, "a-stranger").SubResource("viewerkubeconfig").Create(t.Context(), s, asViewer), "cannot create")
	require.NoError(t, admin.SubResource("adminkubeconfig").Create(t.Context(), s, asAdmin))
	require.NoError(t, viewer.SubResource("viewerkubeconfig").Create(t.Context(), s, asViewer))

	inside := harness.Connect(t, harness.WriteFile(t, string(asAdmin.Status.Kubeconfig)))
	assert.Contains(t, inside.Kubectl(t, "auth", "whoami").Succeeds(t), "gardener.cloud:project:admins")
	inside.Kubectl(t, "create", "secret", "generic", "theirs").Succeeds(t)
	looking := harness.Connect(t, harness.WriteFile(t, string(asViewer.Status.Kubeconfig)))
	looking.Kubectl(t, "get", "namespaces").Succeeds(t)
	assert.Contains(t, looking.Kubectl(t, "get", "secrets").Fails(t), "Forbidden")

	forbidden(t, admin.List(t.Context(), &gardenv1beta1.InternalSecretList{}, client.InNamespace(s.Namespace)),
		"cannot list")
	forbidden(t, admin.MergePatch(t, s, `{"metadata":{"finalizers":null}}`), "only Espalier and cluster admins")
	forbidden(t, admin.DeleteAllOf(t.Context(), s, client.InNamespace(s.Namespace)), "must be confirmed")
	admin.ConfirmAndDelete(t, s)
	admin.AwaitGone(t, s)
}

func TestRolesGrantWhatTheySayUntilTheyAreTakenAway(t *testing.T) {
	g := harness.AnyGarden(t)
	p := g.ReadyProject(t, harness.Member("an-admin", "admin"), harness.Member("a-viewer", "viewer"),
		harness.Member("a-manager", "uam", "serviceaccountmanager"))
	admin := g.As(t, "an-admin").AwaitAccess(t, p)
	viewer := g.As(t, "a-viewer").AwaitAccess(t, p)
	manager := g.As(t, "a-manager")
	here := client.InNamespace(*p.Spec.Namespace)
	secret := admin.CreateAll(t, *p.Spec.Namespace, harness.CloudCredentials)[0]
	admin.ShootUsing(t, *p.Spec.Namespace, "secretBindingName")

	forbidden(t, viewer.List(t.Context(), &corev1.SecretList{}, here), "cannot list")
	forbidden(t, viewer.Get(t.Context(), client.ObjectKeyFromObject(secret), secret), "cannot get")
	forbidden(t, viewer.MergePatch(t, p, `{"spec":{"purpose":"mine"}}`), "cannot patch")
	robot := &corev1.ServiceAccount{ObjectMeta: harness.In(*p.Spec.Namespace, "robot")}
	forbidden(t, admin.Create(t.Context(), robot), "cannot create")
	manager.MustCreate(t, robot)
	require.NoError(t, manager.SubResource("token").Create(t.Context(), robot, &authenticationv1.TokenRequest{}))

	require.NoError(t, manager.MergePatch(t, p, `{"spec":{"members":[{"kind":"User","name":"a-viewer","role":"admin"}]}}`))
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.NoError(c, viewer.List(t.Context(), &corev1.SecretList{}, here))
		assert.True(c, apierrors.IsForbidden(admin.List(t.Context(), &corev1.SecretList{}, here)))
		assert.True(c, apierrors.IsForbidden(admin.Get(t.Context(), client.ObjectKeyFromObject(p), p)))
	})
}

func TestAnAdminCannotRiseOrReachBeyondTheProject(t *testing.T) {
	g := harness.FullGarden(t)
	p := g.ReadyProject(t, harness.Member("an-admin", "admin"))
	namespace, admin := *p.Spec.Namespace, g.As(t, "an-admin").AwaitAccess(t, p)
	// refused sends the object as a creation or merge patch, and by server-side apply.
	refused := func(t *testing.T, exists bool, manifest, because string) {
		t.Helper()
		o := harness.Parse(t, manifest, "NS", namespace, "PROJECT", p.Name)[0]
		forbidden(t, admin.ServerSideApply(t, o.DeepCopy()), because)
		if exists {
			forbidden(t, admin.Patch(t.Context(), o, client.Merge), because)
		} else {
			forbidden(t, admin.Create(t.Context(), o), because)
		}
	}

	t.Run("binding another's credentials", func(t *testing.T) {
		admin.CreateAll(t, namespace, harness.CloudSecret)
		refused(t, false, secretBindingHead+"secretRef: {name: local, namespace: garden-dev}, provider: {type: a}}",
			"you may not get secrets garden-dev/local")
		refused(t, false, secretBindingHead+"secretRef: {name: absent, namespace: garden-dev}, provider: {type: a}}",
			"you may not get secrets garden-dev/absent")
		refused(t, false, secretBindingHead+
			"secretRef: {name: cloud}, provider: {type: a}, quotas: [{name: a, namespace: garden-dev}]}",
			"you may not get quotas")
		refused(t, false, credentialsBindingHead+
			"credentialsRef: {apiVersion: v1, kind: Secret, name: local, namespace: garden-dev}, provider: {type: a}}",
			"you may not get secrets")
		refused(t, false, credentialsBindingHead+
			"credentialsRef: {apiVersion: core.gardener.cloud/v1beta1, kind: InternalSecret, name: a}, provider: {type: a}}",
			"you may not get internalsecrets")
	})

	t.Run("claiming a namespace", func(t *testing.T) {
		refused(t, false, projectHead+"spec: {}}", "cannot ")
		require.NoError(t, g.Create(t.Context(), &rbacv1.ClusterRoleBinding{
			ObjectMeta: harness.Named(p.Name), Subjects: []rbacv1.Subject{{Kind: "User", Name: "an-admin"}},
			RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "gardener.cloud:system:project-creation"},
		}))
		claim := func(namespace string) error {
			claimant := &gardenv1beta1.Project{
				ObjectMeta: harness.Named(harness.UniqueName()),
				Spec:       gardenv1beta1.ProjectSpec{Namespace: &namespace},
			}
			return admin.Create(t.Context(), claimant, client.DryRunAll)
		}
		assertVerdict(t, func() error { return claim("garden-free") }, accepted, "a free namespace")
		forbidden(t, claim("garden"), `only cluster admins may name "garden"`)
		forbidden(t, claim("garden-dev"), "belongs to another Project")
		assert.True(t, apierrors.IsInvalid(claim("kube-system")))
	})

	t.Run("becoming owner", func(t *testing.T) {
		const (
			project = "{apiVersion: core.gardener.cloud/v1beta1, kind: Project, metadata: {name: PROJECT}, spec: {%s}}"
			people  = "members: [{kind: User, name: an-admin, role: admin}, "
			robot   = "kind: ServiceAccount, apiGroup: '', namespace: NS, name: robot"
		)
		for _, spec := range []string{
			"owner: {kind: User, name: an-admin}",
			"owner: {" + robot + "}",
			"members: [{kind: User, name: an-admin, roles: [admin, uam]}]",
			people + "{kind: User, name: friend}]",
			people + "{" + robot + ", role: uam}]",
			people + "{kind: User, name: 'system:serviceaccount:NS:robot', role: 'extension:x'}]",
		} {
			refused(t, true, fmt.Sprintf(project, spec), "manage-members")
		}
		refused(t, true, fmt.Sprintf(project, "tolerations: {whitelist: [{key: a}]}"), "modify-spec-tolerations-whitelist")
		const token = `
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata: {name: token, namespace: NS, annotations: {kubernetes.io/service-account.name: robot}}`
		refused(t, false, token, "serviceaccounts/token")

		// The role alone makes nobody the owner.
		for _, role := range []string{"admin", "owner"} {
			manifest := fmt.Sprintf(project, people+"{"+robot+", role: "+role+"}]")
			edited := harness.Parse(t, manifest, "NS", namespace, "PROJECT", p.Name)[0]
			require.NoError(t, admin.Patch(t.Context(), edited, client.Merge))
			require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(p), p))
			assert.Equal(t, "admin", p.Spec.Owner.Name)
			assert.NotContains(t, append(p.Spec.Members[1].Roles, p.Spec.Members[1].Role), "owner")
		}
	})

	t.Run("stripping a finalizer", func(t *testing.T) {
		objects := admin.CreateAll(t, namespace, strings.ReplaceAll(apiFixtures, "name: cloud", "name: shared"))
		identity := objects[6]
		toShared := strings.Replace(toIdentity, "name: cloud", "name: shared", 1)
		admin.CreateAll(t, namespace, credentialsBindingHead+toShared+", provider: {type: cloud}}")
		for _, o := range []client.Object{objects[0], objects[1], objects[2], objects[3], identity, p} {
			g.Await(t, o, func(c *assert.CollectT) { assert.NotEmpty(c, o.GetFinalizers()) })
			forbidden(t, admin.MergePatch(t, o, `{"metadata":{"finalizers":null}}`), "only Espalier and cluster admins")
		}
		require.NoError(t, admin.MergePatch(t, identity, `{"metadata":{"finalizers":["example.com/own","`+cbFinalizer+`"]}}`))
		require.NoError(t, admin.MergePatch(t, identity, `{"metadata":{"finalizers":["`+cbFinalizer+`"]}}`))
	})
}
