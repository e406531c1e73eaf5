package harness

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/k8s/install"
)

// Quickstart is the README's manifest. It has Project dev, a binding and Shoot demo.
const Quickstart = Root + "/examples/quickstart.yaml"

// These environment variables name the kubeconfig of a garden that the tests use in place of those of `espalier up`.
// A test that cannot run on that garden skips.
const (
	// ChartKubeconfig is set by test/chart, for a garden that the chart has made.
	ChartKubeconfig = "ESPALIER_TEST_CHART_KUBECONFIG"
	// gardenerKubeconfig is for Gardener's own API server, on which no controller may be running. The tests that call
	// AnyGarden run there. They leave objects behind, so use a garden that is made for them.
	gardenerKubeconfig = "ESPALIER_TEST_GARDENER_KUBECONFIG"
)

// OnChart reports whether the tests run on a garden that the chart has made.
func OnChart() bool { return os.Getenv(ChartKubeconfig) != "" }

// OnGardener reports whether the tests run on Gardener's own API server.
func OnGardener() bool { return os.Getenv(gardenerKubeconfig) != "" }

// NeedUp skips a test that starts servers of its own, if the tests are to run on a given garden.
func NeedUp(t testing.TB) {
	t.Helper()
	needServers(t)
	if OnChart() || OnGardener() {
		t.Skip("needs `espalier up`")
	}
}

// Garden is a running `espalier up`.
type Garden struct {
	Cluster
	*Program
	Dir, MetricsURL string
}

func launch(t testing.TB, espalier []string, dir string, stopLater func(func()), args ...string) *Garden {
	t.Helper()
	// The flag stops the garden even if the tests are interrupted, and so run no cleanup.
	up := []string{"up", "--dir", dir, "--until-stdin-closes"}
	p := Start(t, nil, espalier[0], slices.Concat(espalier[1:], up, args)...)
	stopLater(p.Kill)
	metricsURL := p.Prints(t, `(?s)Metrics: (\S+)/metrics.*Ctrl-C`)[1]
	return &Garden{Cluster: Connect(t, filepath.Join(dir, "kubeconfig")), Program: p, Dir: dir, MetricsURL: metricsURL}
}

// Up starts a garden for one test.
func Up(t testing.TB, dir string, args ...string) *Garden {
	t.Helper()
	NeedUp(t)
	return UpWith(t, []string{Binary(t)}, dir, args...)
}

// UpWith is Up with another command in place of espalier, such as one that changes the user first.
func UpWith(t testing.TB, espalier []string, dir string, args ...string) *Garden {
	t.Helper()
	return launch(t, espalier, dir, t.Cleanup, args...)
}

// upForAll starts a garden that lasts until the package's last test has ended.
func upForAll(t testing.TB, args ...string) *Garden {
	t.Helper()
	dir := Must(os.MkdirTemp("", "espalier-test"))(t) //nolint:usetesting // It outlives the test.
	AfterAll(func() { _ = os.RemoveAll(dir) })
	return launch(t, []string{Binary(t)}, dir, AfterAll, args...)
}

var (
	localGarden                          shared[*Garden]
	fullGarden, bareGarden, gardenersOwn shared[Cluster]
)

// LocalGarden returns the FullGarden of `espalier up`, for tests that look at its processes or files.
func LocalGarden(t testing.TB) *Garden {
	t.Helper()
	NeedUp(t)
	return localGarden.get(t, func() *Garden {
		config := WriteFile(t, QuotaConfig)
		return upForAll(t, "--apply", Quickstart, "--config", config, "--metrics-address", "127.0.0.1:0")
	})
}

// FullGarden returns a shared garden that runs every controller with QuotaConfig. It has the objects of Quickstart
// and of CloudProvider.
func FullGarden(t testing.TB) Cluster {
	t.Helper()
	if !OnChart() {
		NeedUp(t)
	}
	return fullGarden.get(t, func() Cluster {
		var c Cluster
		if OnChart() {
			c = Connect(t, os.Getenv(ChartKubeconfig))
		} else {
			c = LocalGarden(t).Cluster
		}
		c.ApplyAll(t, Parse(t, CloudProvider))
		return c
	})
}

// BareGarden returns a shared garden that runs no controller.
func BareGarden(t testing.TB) Cluster {
	t.Helper()
	if OnChart() {
		return bareGarden.get(t, func() Cluster { return Connect(t, os.Getenv(ChartKubeconfig)) })
	}
	NeedUp(t)
	return bareGarden.get(t, func() Cluster { return upForAll(t, "--controllers=").Cluster })
}

// AnyGarden is for tests that also hold on Gardener's own API server. It returns that, with Espalier's controllers for
// Projects and bindings, if the environment names one, and otherwise FullGarden.
func AnyGarden(t testing.TB) Cluster {
	t.Helper()
	needServers(t)
	if !OnGardener() {
		return FullGarden(t)
	}
	return gardenersOwn.get(t, func() Cluster {
		c := Connect(t, os.Getenv(gardenerKubeconfig))
		c.ApplyAll(t, install.Garden())
		c.ApplyAll(t, Parse(t, CloudProvider))
		args := []string{"run", "--config", WriteFile(t, QuotaConfig), "--metrics-address", "127.0.0.1:0"}
		controllers := Start(t, c.Env(), Binary(t), args...)
		AfterAll(controllers.Kill)
		controllers.Prints(t, "The controllers are running")
		return c
	})
}

// ApplyAll applies objects as `espalier up` does.
func (c Cluster) ApplyAll(t testing.TB, objects install.Manifest) {
	t.Helper()
	for _, o := range objects {
		require.NoError(t, install.Apply(t.Context(), c, o))
	}
}
