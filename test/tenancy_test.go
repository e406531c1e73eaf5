package test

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
)

// awaitAccess waits until kube-apiserver's RBAC has caught up with a Project's members.
func (c cluster) awaitAccess(t *testing.T, p *gardenv1beta1.Project) cluster {
	t.Helper()
	eventually(t, func(collect *assert.CollectT) {
		assert.NoError(collect, c.Get(t.Context(), client.ObjectKeyFromObject(p), &gardenv1beta1.Project{}))
		assert.NoError(collect, c.List(t.Context(), &gardenv1beta1.ShootList{}, client.InNamespace(*p.Spec.Namespace)))
	})
	return c
}

func forbidden(t *testing.T, err error, because string) {
	t.Helper()
	assert.True(t, apierrors.IsForbidden(err), "%v", err)
	assert.ErrorContains(t, err, because)
}

func TestMembersUseAShootWithOnlyTheirProjectRoles(t *testing.T) {
	g := fullGarden(t)
	p := g.readyProject(t, member("an-admin", "admin"), member("a-viewer", "viewer"))
	admin, viewer := g.as(t, "an-admin").awaitAccess(t, p), g.as(t, "a-viewer").awaitAccess(t, p)
	s := minimalShoot(*p.Spec.Namespace, "theirs")
	placed := s.DeepCopy()
	placed.Spec.SeedName = new("local")
	forbidden(t, admin.Create(t.Context(), placed), "spec.seedName")
	forbidden(t, viewer.Create(t.Context(), s), "cannot create")
	require.NoError(t, admin.Create(t.Context(), s))
	admin.awaitHealthy(t, s)

	asAdmin, asViewer := &authenticationv1alpha1.AdminKubeconfigRequest{}, &authenticationv1alpha1.ViewerKubeconfigRequest{}
	forbidden(t, viewer.SubResource("adminkubeconfig").Create(t.Context(), s, asAdmin), "cannot create")
	forbidden(t, admin.SubResource("adminkubeconfig").Create(t.Context(), demoShoot(), asAdmin), "cannot create")
	forbidden(t, g.as(t, "a-stranger").SubResource("viewerkubeconfig").Create(t.Context(), s, asViewer), "cannot create")
	require.NoError(t, admin.SubResource("adminkubeconfig").Create(t.Context(), s, asAdmin))
	require.NoError(t, viewer.SubResource("viewerkubeconfig").Create(t.Context(), s, asViewer))

	inside := connect(t, writeFile(t, string(asAdmin.Status.Kubeconfig)))
	assert.Contains(t, inside.kubectl(t, "auth", "whoami").succeeds(t), "gardener.cloud:project:admins")
	inside.kubectl(t, "create", "secret", "generic", "theirs").succeeds(t)
	looking := connect(t, writeFile(t, string(asViewer.Status.Kubeconfig)))
	looking.kubectl(t, "get", "namespaces").succeeds(t)
	assert.Contains(t, looking.kubectl(t, "get", "secrets").fails(t), "Forbidden")

	forbidden(t, admin.List(t.Context(), &gardenv1beta1.InternalSecretList{}, client.InNamespace(s.Namespace)), "cannot list")
	forbidden(t, admin.patch(t, s, `{"metadata":{"finalizers":null}}`), "only Espalier and cluster admins")
	forbidden(t, admin.DeleteAllOf(t.Context(), s, client.InNamespace(s.Namespace)), "must be confirmed")
	admin.confirmAndDelete(t, s)
	admin.awaitGone(t, s)
}

func TestLandscapePRJ3_RolesGrantWhatTheySayUntilTheyAreTakenAway(t *testing.T) {
	g := landscape(t)
	p := g.readyProject(t, member("an-admin", "admin"), member("a-viewer", "viewer"), member("a-manager", "uam", "serviceaccountmanager"))
	admin, viewer, manager := g.as(t, "an-admin").awaitAccess(t, p), g.as(t, "a-viewer").awaitAccess(t, p), g.as(t, "a-manager")
	here := client.InNamespace(*p.Spec.Namespace)
	secret := admin.create(t, *p.Spec.Namespace, cloudCredentials)[0]
	admin.shootUsing(t, *p.Spec.Namespace, "secretBindingName")

	forbidden(t, viewer.List(t.Context(), &corev1.SecretList{}, here), "cannot list")
	forbidden(t, viewer.Get(t.Context(), client.ObjectKeyFromObject(secret), secret), "cannot get")
	forbidden(t, viewer.patch(t, p, `{"spec":{"purpose":"mine"}}`), "cannot patch")
	robot := &corev1.ServiceAccount{ObjectMeta: in(*p.Spec.Namespace, "robot")}
	forbidden(t, admin.Create(t.Context(), robot), "cannot create")
	manager.mustCreate(t, robot)
	require.NoError(t, manager.SubResource("token").Create(t.Context(), robot, &authenticationv1.TokenRequest{}))

	require.NoError(t, manager.patch(t, p, `{"spec":{"members":[{"kind":"User","name":"a-viewer","role":"admin"}]}}`))
	eventually(t, func(c *assert.CollectT) {
		assert.NoError(c, viewer.List(t.Context(), &corev1.SecretList{}, here))
		assert.True(c, apierrors.IsForbidden(admin.List(t.Context(), &corev1.SecretList{}, here)))
		assert.True(c, apierrors.IsForbidden(admin.Get(t.Context(), client.ObjectKeyFromObject(p), p)))
	})
}

func TestAnAdminCannotRiseOrReachBeyondTheProject(t *testing.T) {
	g := fullGarden(t)
	p := g.readyProject(t, member("an-admin", "admin"))
	namespace, admin := *p.Spec.Namespace, g.as(t, "an-admin").awaitAccess(t, p)
	// refused sends the object as a creation or merge patch, and by server-side apply.
	refused := func(t *testing.T, exists bool, manifest, because string) {
		t.Helper()
		o := parse(t, manifest, "NS", namespace, "PROJECT", p.Name)[0]
		forbidden(t, admin.serverSideApply(t, o.DeepCopy()), because)
		if exists {
			forbidden(t, admin.Patch(t.Context(), o, client.Merge), because)
		} else {
			forbidden(t, admin.Create(t.Context(), o), because)
		}
	}

	t.Run("binding another's credentials", func(t *testing.T) {
		admin.create(t, namespace, cloudSecret)
		refused(t, false, anSB+"secretRef: {name: local, namespace: garden-dev}, provider: {type: a}}", "you may not get secrets garden-dev/local")
		refused(t, false, anSB+"secretRef: {name: absent, namespace: garden-dev}, provider: {type: a}}", "you may not get secrets garden-dev/absent")
		refused(t, false, anSB+"secretRef: {name: cloud}, provider: {type: a}, quotas: [{name: a, namespace: garden-dev}]}", "you may not get quotas")
		refused(t, false, aCB+"credentialsRef: {apiVersion: v1, kind: Secret, name: local, namespace: garden-dev}, provider: {type: a}}", "you may not get secrets")
		refused(t, false, aCB+"credentialsRef: {apiVersion: core.gardener.cloud/v1beta1, kind: InternalSecret, name: a}, provider: {type: a}}", "you may not get internalsecrets")
	})

	t.Run("claiming a namespace", func(t *testing.T) {
		refused(t, false, aProject+"spec: {}}", "cannot ")
		require.NoError(t, g.Create(t.Context(), &rbacv1.ClusterRoleBinding{
			ObjectMeta: named(p.Name), Subjects: []rbacv1.Subject{{Kind: "User", Name: "an-admin"}},
			RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "gardener.cloud:system:project-creation"},
		}))
		claim := func(namespace string) error {
			return admin.Create(t.Context(), &gardenv1beta1.Project{ObjectMeta: named(uniqueName()), Spec: gardenv1beta1.ProjectSpec{Namespace: &namespace}}, client.DryRunAll)
		}
		verdict(t, func() error { return claim("garden-free") }, accepted, "a free namespace")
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
		refused(t, false, "{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: token, namespace: NS, annotations: {kubernetes.io/service-account.name: robot}}}", "serviceaccounts/token")

		// The role alone makes nobody the owner.
		for _, role := range []string{"admin", "owner"} {
			require.NoError(t, admin.Patch(t.Context(), parse(t, fmt.Sprintf(project, people+"{"+robot+", role: "+role+"}]"), "NS", namespace, "PROJECT", p.Name)[0], client.Merge))
			require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(p), p))
			assert.Equal(t, "admin", p.Spec.Owner.Name)
			assert.NotContains(t, append(p.Spec.Members[1].Roles, p.Spec.Members[1].Role), "owner")
		}
	})

	t.Run("stripping a finalizer", func(t *testing.T) {
		objects := admin.create(t, namespace, strings.ReplaceAll(apiFixtures, "name: cloud", "name: shared"))
		identity := objects[6]
		admin.create(t, namespace, aCB+"credentialsRef: {apiVersion: security.gardener.cloud/v1alpha1, kind: WorkloadIdentity, name: shared}, provider: {type: cloud}}")
		for _, o := range []client.Object{objects[0], objects[1], objects[2], objects[3], identity, p} {
			g.await(t, o, func(c *assert.CollectT) { assert.NotEmpty(c, o.GetFinalizers()) })
			forbidden(t, admin.patch(t, o, `{"metadata":{"finalizers":null}}`), "only Espalier and cluster admins")
		}
		require.NoError(t, admin.patch(t, identity, `{"metadata":{"finalizers":["example.com/own","`+cbFinalizer+`"]}}`))
		require.NoError(t, admin.patch(t, identity, `{"metadata":{"finalizers":["`+cbFinalizer+`"]}}`))
	})
}
