package clusterobjects

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/domain/object"
)

func TestABackupHasTheProjectsObjectsAndNoneThatTheChartMakesAgain(t *testing.T) {
	const by = "annotations: {meta.helm.sh/release-namespace: "
	f := follower{encryption: object.Key{Namespace: "garden", Name: "espalier-encryption"}}
	for fields, want := range map[string]bool{
		"kind: Namespace, metadata: {name: garden-dev}":                                              true,
		"kind: Namespace, metadata: {name: gardening}":                                               false,
		"kind: Secret, metadata: {namespace: garden-dev}":                                            true,
		"kind: Secret, metadata: {namespace: default}":                                               false,
		"kind: Secret, metadata: {namespace: garden-dev}, type: kubernetes.io/service-account-token": false,
		"kind: Secret, metadata: {namespace: garden-dev}, type: helm.sh/release.v1":                  true,
		"kind: Secret, metadata: {namespace: garden-dev, " + by + "garden-dev}}":                     true,
		"kind: Secret, metadata: {namespace: garden}, type: helm.sh/release.v1":                      false,
		"kind: Secret, metadata: {namespace: garden, name: espalier-etcd, " + by + "garden}}":        false,
		"kind: Secret, metadata: {namespace: garden, name: espalier-encryption, " + by + "garden}}":  true,
		"kind: ConfigMap, metadata: {namespace: kube-system, name: cluster-identity}":                true,
		"kind: ConfigMap, metadata: {namespace: garden-dev, name: kube-root-ca.crt}":                 false,
	} {
		o := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte("{"+fields+"}"), &o.Object))
		assert.Equal(t, want, f.belongsToGarden(o), fields)
	}
}
