package test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	authenticationv1alpha1 "github.com/gardener/gardener/pkg/apis/authentication/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s"
)

const quickstart = "../examples/quickstart.yaml"

// cluster is a garden or a Shoot as one user sees it.
type cluster struct {
	client.Client
	kubeconfig string
	config     *rest.Config
}

func connect(t testing.TB, kubeconfig string) cluster {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	scheme := k8s.NewScheme()
	require.NoError(t, authenticationv1alpha1.AddToScheme(scheme))
	c, err := client.New(config, client.Options{Scheme: scheme})
	require.NoError(t, err)
	return cluster{c, kubeconfig, config}
}

func (c cluster) kubectl(t testing.TB, args ...string) *program {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	return start(t, []string{asKubectl + "=1", "KUBECONFIG=" + c.kubeconfig}, self, args...)
}

func (c cluster) espalier(t testing.TB, args ...string) *program {
	t.Helper()
	p := start(t, []string{"KUBECONFIG=" + c.kubeconfig}, binary(t), args...)
	t.Cleanup(p.kill)
	return p
}

func (c cluster) apply(t testing.TB, manifest string) {
	t.Helper()
	c.kubectl(t, "apply", "-f", writeFile(t, manifest)).succeeds(t)
}

// shoot returns the Shoot's own cluster.
func (c cluster) shoot(t testing.TB, args ...string) cluster {
	t.Helper()
	return connect(t, writeFile(t, c.espalier(t, append([]string{"kubeconfig"}, args...)...).succeeds(t)))
}

// await rereads the object until the check passes.
func (c cluster) await(t testing.TB, o client.Object, check func(*assert.CollectT)) {
	t.Helper()
	eventually(t, func(collect *assert.CollectT) {
		require.NoError(collect, c.Get(t.Context(), client.ObjectKeyFromObject(o), o))
		check(collect)
	})
}

func (c cluster) awaitGone(t testing.TB, objects ...client.Object) {
	t.Helper()
	eventually(t, func(collect *assert.CollectT) {
		for _, o := range objects {
			err := c.Get(t.Context(), client.ObjectKeyFromObject(o), o)
			assert.True(collect, apierrors.IsNotFound(err), "%T %s is still there (%v)", o, o.GetName(), err)
		}
	})
}

// patch sends a merge patch, and leaves the result in the object.
func (c cluster) patch(t testing.TB, o client.Object, patch string) error {
	return c.Patch(t.Context(), o, client.RawPatch(types.MergePatchType, []byte(patch)))
}

func (c cluster) confirmAndDelete(t testing.TB, o client.Object, options ...client.DeleteOption) {
	t.Helper()
	require.NoError(t, c.patch(t, o, `{"metadata":{"annotations":{"confirmation.gardener.cloud/deletion":"true"}}}`))
	// Gardener's API server reads the annotation from a cache.
	eventually(t, func(collect *assert.CollectT) { assert.NoError(collect, c.Delete(t.Context(), o, options...)) })
}

// garden is a running `espalier up`.
type garden struct {
	cluster
	*program
	dir, metricsURL string
}

func needsUp(t testing.TB) {
	if onChart() {
		t.Skip("needs `espalier up`")
	}
}

func launch(t testing.TB, dir string, stopLater func(func()), args ...string) *garden {
	t.Helper()
	needsUp(t)
	p := start(t, nil, binary(t), append([]string{"up", "--dir", dir}, args...)...)
	stopLater(p.kill)
	metricsURL := p.prints(t, `(?s)Metrics: (\S+)/metrics.*Ctrl-C`)[1]
	return &garden{connect(t, filepath.Join(dir, "kubeconfig")), p, dir, metricsURL}
}

// up starts a garden for one test.
func up(t testing.TB, dir string, args ...string) *garden {
	t.Helper()
	return launch(t, dir, t.Cleanup, args...)
}

var sharedGardens = map[string]*garden{}

// shared returns a garden that tests share. They keep apart by unique names.
func shared(t testing.TB, args ...string) *garden {
	t.Helper()
	binary(t)
	key := strings.Join(args, " ")
	if sharedGardens[key] == nil {
		sharedGardens[key] = launch(t, sharedDir(t), func(stop func()) { afterAll = append(afterAll, stop) }, args...)
	}
	return sharedGardens[key]
}

// localGarden runs every controller, and has the quickstart's objects.
func localGarden(t testing.TB) *garden { return shared(t, "--apply", quickstart) }

// fullGarden is localGarden, or its like from the chart.
func fullGarden(t testing.TB) cluster {
	t.Helper()
	if onChart() {
		return fromChart(t, withControllers)
	}
	return localGarden(t).cluster
}

// bareGarden runs no controller.
func bareGarden(t testing.TB) cluster {
	t.Helper()
	if onChart() {
		return fromChart(t, apiAlone)
	}
	return shared(t, "--controllers=").cluster
}

var (
	installChart func(testing.TB, parts) cluster
	charted      *cluster
)

func fromChart(t testing.TB, wanted parts) cluster {
	t.Helper()
	if parts(os.Getenv(suiteOnChart)) != wanted {
		t.Skip("needs other parts of the chart")
	}
	if charted == nil {
		charted = &cluster{}
		*charted = installChart(t, wanted)
	}
	require.NotNil(t, charted.Client, "the chart could not be installed")
	return *charted
}

// uniqueName is short enough for a Project.
func uniqueName() string { return "t" + strings.ToLower(rand.Text()[:7]) }
