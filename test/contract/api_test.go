package contract

import (
	"fmt"
	"testing"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

func TestEveryKindIsStoredListedAndDeletedInProtobuf(t *testing.T) {
	g := harness.BareGarden(t)
	namespace, name := g.BareProject(t), harness.UniqueName()
	here, everywhere := harness.In(namespace, name), harness.Named(name)
	require.NoError(t, g.Create(t.Context(), &corev1.Secret{ObjectMeta: here}))
	objects := []client.Object{
		&gardenv1beta1.Project{ObjectMeta: everywhere},
		harness.MinimalShoot(namespace, name),
		&gardenv1beta1.SecretBinding{
			ObjectMeta: here,
			SecretRef:  corev1.SecretReference{Name: name},
			Provider:   &gardenv1beta1.SecretBindingProvider{Type: "a"},
		},
		&securityv1alpha1.CredentialsBinding{
			ObjectMeta:     here,
			Provider:       securityv1alpha1.CredentialsBindingProvider{Type: "a"},
			CredentialsRef: corev1.ObjectReference{APIVersion: "v1", Kind: "Secret", Name: name},
		},
		&securityv1alpha1.WorkloadIdentity{ObjectMeta: here, Spec: securityv1alpha1.WorkloadIdentitySpec{
			Audiences: []string{"a"},
			TargetSystem: securityv1alpha1.TargetSystem{
				Type:           "a",
				ProviderConfig: &runtime.RawExtension{Raw: []byte(`{"a":1}`)},
			},
		}},
		&gardenv1beta1.Quota{
			ObjectMeta: here,
			Spec:       gardenv1beta1.QuotaSpec{Scope: corev1.ObjectReference{APIVersion: "v1", Kind: "Secret"}},
		},
		&gardenv1beta1.InternalSecret{ObjectMeta: here},
		&gardenv1beta1.ShootState{ObjectMeta: here},
		&gardenv1beta1.BackupEntry{ObjectMeta: here},
		&gardenv1beta1.NamespacedCloudProfile{ObjectMeta: here, Spec: gardenv1beta1.NamespacedCloudProfileSpec{
			Parent: gardenv1beta1.CloudProfileReference{Kind: "CloudProfile", Name: "local"}}},
		&gardenv1beta1.Seed{
			ObjectMeta: everywhere,
			Spec:       gardenv1beta1.SeedSpec{Provider: gardenv1beta1.SeedProvider{Type: "a", Region: "a"}},
		},
		&gardenv1beta1.CloudProfile{
			ObjectMeta: everywhere,
			Spec: gardenv1beta1.CloudProfileSpec{Type: "a", Regions: []gardenv1beta1.Region{{Name: "a"}},
				Kubernetes:   gardenv1beta1.KubernetesSettings{Versions: []gardenv1beta1.ExpirableVersion{{Version: "1.37.0"}}},
				MachineTypes: []gardenv1beta1.MachineType{{Name: "a"}},
				MachineImages: []gardenv1beta1.MachineImage{{Name: "a", Versions: []gardenv1beta1.MachineImageVersion{
					{ExpirableVersion: gardenv1beta1.ExpirableVersion{Version: "1.0.0"}},
				}}}},
		},
		&gardenv1beta1.ExposureClass{ObjectMeta: everywhere, Handler: "a"},
		&gardenv1beta1.BackupBucket{ObjectMeta: everywhere},
		&gardenv1beta1.ControllerRegistration{ObjectMeta: everywhere},
		&gardenv1beta1.ControllerInstallation{ObjectMeta: everywhere, Spec: gardenv1beta1.ControllerInstallationSpec{
			RegistrationRef: corev1.ObjectReference{Name: "a"}, SeedRef: &corev1.ObjectReference{Name: "a"}}},
		&gardenv1.ControllerDeployment{
			ObjectMeta: everywhere,
			Helm:       &gardenv1.HelmControllerDeployment{RawChart: []byte("chart")},
		},
	}
	for _, o := range objects {
		t.Run(fmt.Sprintf("%T", o), func(t *testing.T) {
			o.SetAnnotations(map[string]string{"confirmation.gardener.cloud/deletion": "true"})
			request, resource := protobufRequests(t, g, o)
			created := o.DeepCopyObject().(client.Object)
			require.NoError(t, request("POST").Body(o).Do(t.Context()).Into(created))

			require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(o), o))
			assert.Equal(t, created, o, "JSON and protobuf agree")
			assert.EqualValues(t, 1, o.GetGeneration())
			assert.Contains(t, g.Kubectl(t, "get", resource, "-n", namespace, "-o", "wide").Succeeds(t), name)

			require.NoError(t, request("DELETE").Name(name).Do(t.Context()).Error())
			g.AwaitGone(t, o)
		})
	}
}

// protobufRequests returns requests for the object's resource that send and accept nothing else.
func protobufRequests(t *testing.T, c harness.Cluster, o client.Object) (func(verb string) *rest.Request, string) {
	gvk, err := c.GroupVersionKindFor(o)
	require.NoError(t, err)
	mapping, err := c.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version)
	require.NoError(t, err)
	config := rest.CopyConfig(c.Config)
	config.APIPath, config.GroupVersion = "/apis", &schema.GroupVersion{Group: gvk.Group, Version: gvk.Version}
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf
	config.NegotiatedSerializer = serializer.NewCodecFactory(c.Scheme()).WithoutConversion()
	api, err := rest.RESTClientFor(config)
	require.NoError(t, err)
	return func(verb string) *rest.Request {
		return api.Verb(verb).NamespaceIfScoped(o.GetNamespace(), o.GetNamespace() != "").Resource(mapping.Resource.Resource)
	}, mapping.Resource.GroupResource().String()
}

func TestGenerationFollowsTheSpecUnderEveryPatchType(t *testing.T) {
	g := harness.BareGarden(t)
	p := g.NewProject(t)
	applied := fmt.Sprintf(`{"apiVersion":"core.gardener.cloud/v1beta1","kind":"Project",
"metadata":{"name":%q},"spec":{"purpose":"applied"}}`, p.Name)
	for i, c := range []struct {
		kind        types.PatchType
		patch, want string
	}{
		{types.MergePatchType, `{"spec":{"purpose":"merged"},"status":{"phase":"Ready"}}`, "merged"},
		{types.StrategicMergePatchType, `{"spec":{"purpose":"strategic"}}`, "strategic"},
		{types.JSONPatchType, `[{"op":"replace","path":"/spec/purpose","value":"json"}]`, "json"},
		{types.ApplyPatchType, applied, "applied"},
	} {
		options := &client.PatchOptions{FieldManager: "test"}
		if c.kind == types.ApplyPatchType {
			options.Force = new(true)
		}
		require.NoError(t, g.Patch(t.Context(), p, client.RawPatch(c.kind, []byte(c.patch)), options))
		assert.Equal(t, c.want, *p.Spec.Purpose)
		assert.EqualValues(t, i+2, p.Generation)
		assert.Empty(t, p.Status.Phase, "the status has its own route")
	}

	require.NoError(t, g.MergePatch(t, p, `{"metadata":{"labels":{"a":"b"}}}`))
	require.NoError(t, g.Status().Patch(t.Context(), p,
		client.RawPatch(types.MergePatchType, []byte(`{"spec":{"purpose":"smuggled"},"status":{"phase":"Ready"}}`))))
	assert.EqualValues(t, 5, p.Generation)
	assert.Equal(t, "applied", *p.Spec.Purpose)
	assert.Equal(t, gardenv1beta1.ProjectReady, p.Status.Phase)
}

func TestOneRefusalListsEveryBadField(t *testing.T) {
	p := &gardenv1beta1.Project{ObjectMeta: harness.Named("far-too-long"), Spec: gardenv1beta1.ProjectSpec{
		Namespace: new("default"), Purpose: new("?"), Members: []gardenv1beta1.ProjectMember{harness.Member("a", "boss")},
	}}

	err := harness.BareGarden(t).Create(t.Context(), p)

	require.True(t, apierrors.IsInvalid(err), "%v", err)
	assert.Regexp(t, `metadata\.name: .* spec\.namespace: .* spec\.purpose: .* spec\.members\[0\]\.roles\[0\]: `,
		err.Error())
}

func TestAdmissionSeesEveryEarlierWriteAtOnce(t *testing.T) {
	g := harness.BareGarden(t)
	namespace := g.BareProject(t)
	s := harness.MinimalShoot(namespace, "demo")
	s.Spec.ExposureClassName = &namespace
	try := func() error { return g.Create(t.Context(), s.DeepCopy(), client.DryRunAll) }
	for range 50 {
		class := &gardenv1beta1.ExposureClass{ObjectMeta: harness.Named(namespace), Handler: "a"}
		require.NoError(t, g.Create(t.Context(), class))
		require.NoError(t, try())

		require.NoError(t, g.MergePatch(t, class, `{"metadata":{"finalizers":["example.com/hold"]}}`))
		require.NoError(t, g.Delete(t.Context(), class))
		require.ErrorContains(t, try(), "is being deleted")

		require.NoError(t, g.MergePatch(t, class, `{"metadata":{"finalizers":null}}`))
		require.ErrorContains(t, try(), "Not found")
	}
}
