// Package test drives the built binary as a user would, and runs one contract
// suite for each port on the fake and on the real adapter. With -short, only
// the suites on the fake run.
package test

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/component-base/cli"
	"k8s.io/component-base/version"
	"k8s.io/klog/v2"
	kubectl "k8s.io/kubectl/pkg/cmd"
	kubectlutil "k8s.io/kubectl/pkg/cmd/util"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"
)

// asKubectl, in the environment, makes the test binary kubectl. So the tests need nothing but Go.
const asKubectl = "ESPALIER_TEST_AS_KUBECTL"

// In the environment of a test process that has a network of its own, isolatedIn names its
// directory, and suiteOnChart has its tests use a garden made of those parts of the chart.
const (
	isolatedIn   = "ESPALIER_TEST_ISOLATED_IN"
	suiteOnChart = "ESPALIER_TEST_ON_CHART"
)

type parts string

const (
	apiAlone        parts = "api"
	withControllers parts = "all"
)

func isIsolated() bool { return os.Getenv(isolatedIn) != "" }
func onChart() bool    { return os.Getenv(suiteOnChart) != "" }

// afterAll stops what tests share.
var afterAll []func()

// home is that of every program that the tests start.
var home string

func TestMain(m *testing.M) {
	if os.Getenv(asKubectl) != "" {
		// kubectl cannot parse the version that it has without linker flags.
		kubectlutil.CheckErr(version.SetDynamicVersion("v0.0.0"))
		kubectlutil.CheckErr(cli.RunNoErrOutput(kubectl.NewDefaultKubectlCommand()))
		return
	}
	// The tests mostly wait for servers, so more of them than cores may run at once.
	utilruntime.Must(flag.Set("test.parallel", "4"))
	controllerlog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	var err error
	if home, err = os.MkdirTemp("", "espalier-home"); err != nil {
		panic(err)
	}
	afterAll = append(afterAll, func() { _ = os.RemoveAll(home) })
	m.Run()
	for _, stop := range slices.Backward(afterAll) {
		stop()
	}
}

// binary returns the path of espalier, built from this checkout.
func binary(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the binary and real servers")
	}
	path, err := build()
	require.NoError(t, err)
	return path
}

var build = sync.OnceValues(func() (string, error) {
	root, err := filepath.Abs("..")
	if err != nil {
		return "", err
	}
	// `go test` reuses a result unless a file that the test looked at has changed.
	for _, dir := range []string{"adapters", "app", "cmd", "domain", "ports"} {
		if err := filepath.WalkDir(filepath.Join(root, dir), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return "", err
		}
	}
	// A fixed path lets the go command skip linking when nothing has changed.
	path := filepath.Join(root, ".bin", "espalier")
	if isIsolated() {
		return path, nil
	}
	if out, err := exec.Command("go", "build", "-o", path, filepath.Join(root, "cmd", "espalier")).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, nil
})
