package target

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/domain/managed"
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

func TestAnEntryThatWasAppendedToAListIsNoticed(t *testing.T) {
	parse := func(text string) (o map[string]any) {
		require.NoError(t, yaml.Unmarshal([]byte(text), &o))
		return o
	}
	wanted := parse("{rules: [{verbs: [get]}], aggregated: []}")
	for live, want := range map[string]bool{
		"{rules: [{verbs: [get], added: [a]}], aggregated: [a]}": false,
		"{rules: [{verbs: [get, delete]}]}":                      true,
		"{rules: [{verbs: [get]}, {verbs: [delete]}]}":           true,
	} {
		assert.Equal(t, want, hasLongerList(parse(live), wanted), live)
	}
}

func TestAnObjectOfAnAPIThatIsDownIsNotGone(t *testing.T) {
	observe := func(apiServices ...client.Object) error {
		c := fake.NewClientBuilder().WithObjects(apiServices...).Build()
		_, err := New(c, nil).Observe(t.Context(), managed.ID{Group: "example.test", Version: "v1", Kind: "Thing"})
		return err
	}
	apiService := func(available string) client.Object {
		o := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService,
 metadata: {name: v1.example.test}, status: {conditions: [{type: Available, status: "`+available+`"}]}}`), o))
		return o
	}

	require.NoError(t, observe())
	require.NoError(t, observe(apiService("True")))
	assert.EqualError(t, observe(apiService("False")), "APIService v1.example.test is not available")
}
