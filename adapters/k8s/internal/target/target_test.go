package target

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Kubernetes calls a Deployment available without any pod if its maxUnavailable allows that, as in providers' charts.
func TestARolloutIsHealthyOnlyWhileAPodIsAvailable(t *testing.T) {
	unhealthyWith := func(available string) string {
		live := &unstructured.Unstructured{}
		require.NoError(t, live.UnmarshalJSON([]byte(`{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {},
			"spec": {"replicas": 2}, "status": {"conditions": [{"type": "Available", "status": "True"}]`+available+`}}`)))
		unhealthy, rollingOut := healthOf(live)
		assert.NotEmpty(t, rollingOut)
		return unhealthy
	}

	assert.NotEmpty(t, unhealthyWith(""))
	assert.Empty(t, unhealthyWith(`, "availableReplicas": 1`))
}
