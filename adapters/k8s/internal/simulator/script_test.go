package simulator

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/kubelet"
)

func TestTheMostSpecificItemsCount(t *testing.T) {
	script, err := Parse("delay:2s, Worker=delay:1m,Worker=error:ERR_INFRA_UNAUTHORIZED,\nExtension/dns=silence,")
	require.NoError(t, err)
	for resource, want := range map[extension.Resource]Behaviour{
		{Kind: extension.Worker, Type: "aws"}:     {Delay: time.Minute, Fails: true, Code: "ERR_INFRA_UNAUTHORIZED"},
		{Kind: extension.Extension, Type: "dns"}:  {Silent: true},
		{Kind: extension.Extension, Type: "cert"}: {Delay: 2 * time.Second},
	} {
		assert.Equal(t, want, script.For(resource), "%s", resource)
	}
}

func TestNodesAndPodsFollowTheirOwnAnnotationOrTheItemsThatNameThem(t *testing.T) {
	script, err := Parse("silence, Node=delay:1m, Node/gpu=unhealthy, Pod/shop=crash")
	require.NoError(t, err)

	assert.Equal(t, kubelet.Script{Delay: time.Minute}, script.ForKubelet(Node, "general", ""))
	assert.Equal(t, kubelet.Script{Unhealthy: true}, script.ForKubelet(Node, "gpu", ""))
	assert.Equal(t, kubelet.Script{Crashes: true}, script.ForKubelet(Pod, "shop", ""))
	assert.Equal(t, kubelet.Script{Fails: true}, script.ForKubelet(Pod, "shop", "error"))
	assert.Zero(t, script.ForKubelet(Pod, "default", ""), "an item without a subject is for extension objects")
	assert.Contains(t, script.ForKubelet(Node, "gpu", "crash").Invalid, `"crash": the action must be`)
}

func TestABadItemIsNamed(t *testing.T) {
	bad := []string{"worker=silence", "=silence", "Worker=", "delay", "delay:-1s", "error:quota", "silence:1m"}
	bad = append(bad, "crash", "Worker=crash", "Node=crash", "Node=error", "Pod=silence", "Pod=error:ERR_INFRA_QUOTA")
	for _, item := range bad {
		_, err := Parse("unhealthy," + item)
		assert.ErrorContains(t, err, `"`+item+`"`)
	}
}

func FuzzScript(f *testing.F) {
	f.Add("delay:2s, Worker=error:ERR_INFRA_UNAUTHORIZED,\nExtension/dns=silence,unhealthy")
	f.Fuzz(func(t *testing.T, annotation string) {
		script, err := Parse(annotation)
		if err != nil {
			return
		}
		again, err := Parse(shootspec.WithTasks(annotation))
		require.NoError(t, err)
		assert.Equal(t, script, again, "separators do not matter")
		for _, b := range script {
			assert.True(t, b.Delay >= 0 && (b.Fails || b.Code == ""), "%+v", b)
		}
	})
}
