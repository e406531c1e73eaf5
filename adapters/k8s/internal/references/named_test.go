package references

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/object"
)

func parse(t *testing.T, kind object.Kind, text string) client.Object {
	o := kube.Blank(kind)
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), o))
	return o
}

func namesIn(t *testing.T, kind object.Kind, text string) []string {
	return convert.Each(namedBy(parse(t, kind, text)), object.Ref.String)
}

func TestEveryReferenceOfAShootCounts(t *testing.T) {
	names := namesIn(t, object.Shoot, `
metadata: {namespace: dev}
spec:
  cloudProfileName: sky
  cloudProfile: {kind: NamespacedCloudProfile, name: own}
  exposureClassName: private
  resources:
  - {resourceRef: {apiVersion: v1, kind: Secret, name: resource}}
  - {resourceRef: {apiVersion: v1, kind: ConfigMap, name: resource}}
  - {resourceRef: {apiVersion: security.gardener.cloud/v1alpha1, kind: WorkloadIdentity, name: resource}}
  dns:
    providers:
    - {secretName: old-dns}
    - {credentialsRef: {apiVersion: v1, kind: Secret, name: dns}}
    - {credentialsRef: {apiVersion: security.gardener.cloud/v1alpha1, kind: WorkloadIdentity, name: dns}}
  kubernetes:
    kubeAPIServer:
      admissionPlugins: [{name: ImagePolicyWebhook, kubeconfigSecretName: plugin}]
      auditConfig: {auditPolicy: {configMapRef: {name: audit}}}
      structuredAuthentication: {configMapName: authentication}
      structuredAuthorization: {configMapName: authorization, kubeconfigs: [{secretName: authorizer}]}
`)

	assert.ElementsMatch(t, []string{
		"CloudProfile sky", "NamespacedCloudProfile dev/own", "ExposureClass private",
		"Secret dev/resource", "ConfigMap dev/resource", "WorkloadIdentity dev/resource",
		"Secret dev/old-dns", "Secret dev/dns", "WorkloadIdentity dev/dns",
		"Secret dev/plugin", "ConfigMap dev/audit", "ConfigMap dev/authentication",
		"ConfigMap dev/authorization", "Secret dev/authorizer",
	}, names)
}

func TestEmptyAndForeignReferencesNameNothing(t *testing.T) {
	assert.Empty(t, namesIn(t, object.Shoot, `
spec:
  cloudProfile: {}
  resources:
  - {resourceRef: {apiVersion: example.com/v1, kind: Secret, name: foreign}}
  - {resourceRef: {apiVersion: core.gardener.cloud/v1beta1, kind: CloudProfile, name: sky}}
  dns: {providers: [{}]}
  kubernetes:
    kubeAPIServer:
      admissionPlugins: [{}]
      auditConfig: {auditPolicy: {}}
      structuredAuthorization: {kubeconfigs: [{}]}
`))
}

func TestSeedsAndControllerDeploymentsNameObjectsInTheNamespaceGarden(t *testing.T) {
	const resources = `resources: [{resourceRef: {apiVersion: v1, kind: ConfigMap, name: values}}]`
	const chart = `helm: {ociRepository: {pullSecretRef: {name: pull}, caBundleSecretRef: {name: ca}}}`

	assert.Equal(t, []string{"ConfigMap garden/values"}, namesIn(t, object.Seed, "spec: {"+resources+"}"))
	assert.Equal(t, []string{"ConfigMap garden/values", "Secret garden/pull", "Secret garden/ca"},
		namesIn(t, object.ControllerDeployment, resources+"\n"+chart))
}
