package shootspec

import (
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/domain/shoot"
)

func TestClearingRetiredFieldsKeepsTheirNeighboursAndTheDNSCredentials(t *testing.T) {
	s, want := &gardenv1beta1.Shoot{}, &gardenv1beta1.Shoot{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
addons: {kubernetesDashboard: {enabled: true}}
dns: {providers: [{type: a, secretName: dns}, {type: b}]}
kubernetes:
  kubeAPIServer: {enableAnonymousAuthentication: false, watchCacheSizes: {default: 5}, featureGates: {A: true}}
  kubeScheduler: {kubeMaxPDVols: "3", profile: balanced}`), &s.Spec))
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
dns: {providers: [{type: a, credentialsRef: {apiVersion: v1, kind: Secret, name: dns}}, {type: b}]}
kubernetes:
  kubeAPIServer: {watchCacheSizes: {}, featureGates: {A: true}}
  kubeScheduler: {profile: balanced}`), &want.Spec))
	var paths []shoot.FieldPath
	for _, field := range Retired(s) {
		paths = append(paths, field.Path)
	}
	require.Len(t, paths, len(retiredFields))

	Clear(s, paths[1:])
	assert.Len(t, Retired(s), 1)
	Clear(s, paths)

	assert.Equal(t, want, s)
	assert.Empty(t, Retired(&gardenv1beta1.Shoot{}))
}
