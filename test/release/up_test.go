package release

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m, harness.RareGC) }

// cluster is a garden or a Shoot, reached with the credentials that it had issued at one time.
type cluster struct {
	client.Client
	config *rest.Config
}

func connect(t *testing.T, config *rest.Config) cluster {
	t.Helper()
	config.QPS = -1
	config.Timeout = time.Minute
	config.WarningHandlerWithContext = rest.NoWarnings{}
	c, err := client.New(config, client.Options{Scheme: k8s.NewScheme()})
	require.NoError(t, err)
	return cluster{c, config}
}

func (c cluster) patch(t *testing.T, o client.Object, patch string) {
	t.Helper()
	require.NoError(t, c.Patch(t.Context(), o, client.RawPatch(types.MergePatchType, []byte(patch))))
}

// garden is one run of `espalier up`.
type garden struct {
	cluster
	ready   struct{ Kubeconfig, Server, Metrics, Dir string }
	version version
	process *os.Process
	wait    func() error
}

func up(t *testing.T, v version, dir string, flags ...string) *garden {
	t.Helper()
	progress, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	require.NoError(t, err)
	defer progress.Close() //nolint:errcheck // The garden writes to a descriptor of its own.
	command := exec.Command(v.binary, "up", "--dir", dir, "--port=0", "--until-stdin-closes", "--simulate=all")
	command.Args = append(command.Args, flags...)
	command.Stderr = progress
	lifeline, err := command.StdinPipe()
	require.NoError(t, err)
	stdout, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())

	g := &garden{version: v, process: command.Process, wait: sync.OnceValue(command.Wait)}
	t.Cleanup(func() {
		_ = lifeline.Close() // It is closed already if the garden has ended.
		_ = g.wait()         // A test may have killed it.
		if t.Failed() {
			t.Logf("%s printed:\n%s", v.binary, lastLines(progress.Name()))
			t.Logf("The garden's log ends with:\n%s", lastLines(filepath.Join(dir, "logs", "espalier.log")))
		}
	})
	giveUp := time.AfterFunc(2*harness.Patience, func() { _ = g.process.Kill() })
	defer giveUp.Stop()
	require.NoError(t, json.NewDecoder(stdout).Decode(&g.ready), "the garden did not become ready")

	config, err := clientcmd.BuildConfigFromFlags("", g.ready.Kubeconfig)
	require.NoError(t, err)
	g.cluster = connect(t, config)
	return g
}

func lastLines(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.SplitAfter(string(text), "\n")
	return strings.Join(lines[max(0, len(lines)-30):], "")
}

// kill gives the garden no time to save anything. Its children notice, and exit.
func (g *garden) kill(t *testing.T) {
	t.Helper()
	require.NoError(t, g.process.Kill())
	require.ErrorContains(t, g.wait(), "killed")
}

func (g *garden) stop(t *testing.T) {
	t.Helper()
	require.NoError(t, g.process.Signal(syscall.SIGTERM))
	require.NoError(t, g.wait())
}

// espalier runs a command of the garden's own version against it.
func (g *garden) espalier(t *testing.T, args ...string) string {
	t.Helper()
	command := append([]string{g.version.binary, "--kubeconfig=" + g.ready.Kubeconfig}, args...)
	return run(t, ".", command...)
}

func shootNamed(namespace, name string) *gardenv1beta1.Shoot {
	return &gardenv1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

// enter returns a Shoot's own cluster, with a new admin kubeconfig.
func (g *garden) enter(t *testing.T, s *gardenv1beta1.Shoot) cluster {
	t.Helper()
	kubeconfig := g.espalier(t, "kubeconfig", s.Namespace+"/"+s.Name)
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig))
	require.NoError(t, err)
	return connect(t, config)
}

// awaitOperation rereads the Shoot until the operation on its latest spec matches a pattern such as "Create Succeeded".
func (g *garden) awaitOperation(t *testing.T, s *gardenv1beta1.Shoot, pattern string) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		current := &gardenv1beta1.Shoot{}
		require.NoError(c, g.Get(t.Context(), client.ObjectKeyFromObject(s), current))
		operation := current.Status.LastOperation
		require.NotNil(c, operation, s.Name)
		require.Regexp(c, pattern, string(operation.Type)+" "+string(operation.State)+": "+operation.Description, s.Name)
		require.Equal(c, current.Generation, current.Status.ObservedGeneration, s.Name)
		*s = *current
	})
}

func (g *garden) confirmAndDelete(t *testing.T, o client.Object) {
	t.Helper()
	g.patch(t, o, `{"metadata":{"annotations":{"confirmation.gardener.cloud/deletion":"true"}}}`)
	require.NoError(t, g.Delete(t.Context(), o))
}

func (g *garden) awaitGone(t *testing.T, o client.Object) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		err := g.Get(t.Context(), client.ObjectKeyFromObject(o), o)
		assert.True(c, apierrors.IsNotFound(err), "%s is still there (%v): %v", o.GetName(), err, o)
	})
}
