package harness

import (
	"testing"

	authenticationv1alpha1 "github.com/gardener/gardener/pkg/apis/authentication/v1alpha1"
	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/adapters/k8s/install"
)

// Cluster is a garden or a Shoot as one user sees it.
type Cluster struct {
	client.Client
	Kubeconfig string
	Config     *rest.Config
}

// Connect returns the cluster of a kubeconfig file.
func Connect(t testing.TB, kubeconfig string) Cluster {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	scheme := k8s.NewScheme()
	require.NoError(t, authenticationv1alpha1.AddToScheme(scheme))
	c, err := client.New(config, client.Options{Scheme: scheme})
	require.NoError(t, err)
	return Cluster{c, kubeconfig, config}
}

// Env returns the environment with which a command reaches the cluster.
func (c Cluster) Env() []string { return []string{"KUBECONFIG=" + c.Kubeconfig} }

// Kubectl starts kubectl against the cluster.
func (c Cluster) Kubectl(t testing.TB, args ...string) *Program {
	t.Helper()
	return Start(t, c.Env(), KubectlBinary(t), args...)
}

// Espalier starts a command of espalier against the cluster.
func (c Cluster) Espalier(t testing.TB, args ...string) *Program {
	t.Helper()
	p := Start(t, c.Env(), Binary(t), args...)
	t.Cleanup(p.Kill)
	return p
}

// KubectlApply runs `kubectl apply` on a manifest.
func (c Cluster) KubectlApply(t testing.TB, manifest string) {
	t.Helper()
	c.Kubectl(t, "apply", "-f", WriteFile(t, manifest)).Succeeds(t)
}

// ShootCluster returns a Shoot's own cluster. The arguments are those of `espalier kubeconfig`.
func (c Cluster) ShootCluster(t testing.TB, args ...string) Cluster {
	t.Helper()
	return Connect(t, WriteFile(t, c.Espalier(t, append([]string{"kubeconfig"}, args...)...).Succeeds(t)))
}

// MergePatch sends a merge patch, and leaves the result in the object.
func (c Cluster) MergePatch(t testing.TB, o client.Object, patch string) error {
	return c.Patch(t.Context(), o, client.RawPatch(types.MergePatchType, []byte(patch)))
}

// ServerSideApply applies the object, and takes over the fields of other managers.
func (c Cluster) ServerSideApply(t *testing.T, o *unstructured.Unstructured, options ...client.PatchOption) error {
	patch := client.RawPatch(types.ApplyPatchType, Must(o.MarshalJSON())(t))
	return c.Patch(t.Context(), o, patch, append(options, client.FieldOwner("test"), client.ForceOwnership)...)
}

// ConfirmAndDelete deletes a Project or a Shoot, which needs an annotation first.
func (c Cluster) ConfirmAndDelete(t testing.TB, o client.Object, options ...client.DeleteOption) {
	t.Helper()
	require.NoError(t, c.MergePatch(t, o, ConfirmDeletion))
	// Gardener's API server reads the annotation from a cache.
	Eventually(t, func(collect *assert.CollectT) { assert.NoError(collect, c.Delete(t.Context(), o, options...)) })
}

// CreateAll creates the objects of a manifest, in which NS stands for the namespace.
func (c Cluster) CreateAll(t *testing.T, namespace, manifest string) install.Manifest {
	t.Helper()
	objects := Parse(t, manifest, "NS", namespace)
	for _, o := range objects {
		c.MustCreate(t, o)
	}
	return objects
}

// MustCreate retries, because RBAC and Gardener's admission read from caches that may be behind.
func (c Cluster) MustCreate(t testing.TB, o client.Object) {
	t.Helper()
	Eventually(t, func(collect *assert.CollectT) { assert.NoError(collect, c.Create(t.Context(), o)) })
}

// As returns the cluster as seen by a user who has no right but what RBAC gives that name.
func (c Cluster) As(t *testing.T, user string) Cluster {
	t.Helper()
	config := rest.CopyConfig(c.Config)
	config.Impersonate.UserName = user
	return Cluster{
		Client: Must(client.New(config, client.Options{Scheme: c.Scheme(), Mapper: c.RESTMapper()}))(t),
		Config: config,
	}
}

// ActingAs is like As, but with a kubeconfig, so that commands act as the user too.
func (c Cluster) ActingAs(t *testing.T, user, namespace string) Cluster {
	config := Must(clientcmd.LoadFromFile(c.Kubeconfig))(t)
	current := config.Contexts[config.CurrentContext]
	config.AuthInfos[current.AuthInfo].Impersonate, current.Namespace = user, namespace
	return Connect(t, WriteFile(t, string(Must(clientcmd.Write(*config))(t))))
}

// NewProject creates a Project with a unique name.
func (c Cluster) NewProject(t testing.TB, members ...gardenv1beta1.ProjectMember) *gardenv1beta1.Project {
	t.Helper()
	name := UniqueName()
	p := &gardenv1beta1.Project{
		ObjectMeta: Named(name),
		Spec:       gardenv1beta1.ProjectSpec{Namespace: new("garden-" + name), Members: members},
	}
	require.NoError(t, c.Create(t.Context(), p))
	return p
}

// BareProject returns the namespace of a new Project in a garden without controllers.
func (c Cluster) BareProject(t testing.TB) string {
	t.Helper()
	namespace := *c.NewProject(t).Spec.Namespace
	require.NoError(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: Named(namespace)}))
	return namespace
}

// ReadyProject creates a Project with a unique name, and waits until it is ready.
func (c Cluster) ReadyProject(t testing.TB, members ...gardenv1beta1.ProjectMember) *gardenv1beta1.Project {
	t.Helper()
	p := c.NewProject(t, members...)
	c.AwaitReady(t, p)
	return p
}

// ShootUsing creates a Shoot whose field, such as secretBindingName, names the binding "cloud".
func (c Cluster) ShootUsing(t *testing.T, namespace, field string) *unstructured.Unstructured {
	t.Helper()
	return c.CreateAll(t, namespace, CloudShoot+"  "+field+": cloud")[0]
}

// Change patches a Shoot and waits until that has taken effect.
func (c Cluster) Change(t testing.TB, s *gardenv1beta1.Shoot, patch string) {
	t.Helper()
	require.NoError(t, c.MergePatch(t, s, patch))
	c.AwaitHealthy(t, s)
}

// Register creates a registration for Extensions of its own name, and returns its installation on Seed local.
func (c Cluster) Register(
	t testing.TB,
	name string,
	policy gardenv1beta1.ControllerDeploymentPolicy,
	helm gardenv1.HelmControllerDeployment,
) *gardenv1beta1.ControllerInstallation {
	t.Helper()
	deployment := &gardenv1.ControllerDeployment{ObjectMeta: Named(name), Helm: &helm, InjectGardenKubeconfig: new(true)}
	require.NoError(t, c.Create(t.Context(), deployment))
	registration := &gardenv1beta1.ControllerRegistration{
		ObjectMeta: Named(name),
		Spec: gardenv1beta1.ControllerRegistrationSpec{
			Resources: []gardenv1beta1.ControllerResource{
				{Kind: "Extension", Type: name, WorkerlessSupported: new(true)},
				{Kind: "DNSProvider", Type: name},
			},
			Deployment: &gardenv1beta1.ControllerRegistrationDeployment{
				Policy:         &policy,
				DeploymentRefs: []gardenv1beta1.DeploymentRef{{Name: name}},
			},
		},
	}
	require.NoError(t, c.Create(t.Context(), registration))
	return InstallationOn("local", name)
}
