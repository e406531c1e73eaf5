// Package harness is what the packages under test/ share: the built programs, gardens, fixtures and waits.
//
// Starting a garden costs as much processor time as dozens of tests. So a test takes a shared garden (FullGarden,
// BareGarden) and keeps apart from others by unique names, unless it has to stop, damage or configure one (Up).
//
// The tests that use this package lie two directories below the root of the checkout.
package harness

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	"k8s.io/klog/v2"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/espalier-project/espalier/test/internal/gobuild"
)

// Root is the root of the checkout, as seen from a test's working directory.
const Root = "../.."

// RareGC is an environment variable with which Go programs take about a third less processor time, and more memory.
const RareGC = "GOGC=400"

// prebuilt, in the environment, says that a parent process has built espalier and kubectl.
const prebuilt = "ESPALIER_TEST_PREBUILT"

const (
	espalierProgram = "cmd/espalier"
	kubectlProgram  = "test/internal/testkubectl"
)

var (
	// programEnv is the whole environment of the programs that tests start, so that none of them can reach the
	// clusters or the garden of whoever runs the tests.
	programEnv []string

	cleanupsMu sync.Mutex
	cleanups   []func()
)

// Main is the body of a package's TestMain. Every program that the tests start gets the variables in env.
func Main(m *testing.M, env ...string) {
	controllerlog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	home, err := os.MkdirTemp("", "espalier-home")
	if err != nil {
		panic(err)
	}
	AfterAll(func() { _ = os.RemoveAll(home) })
	programEnv = append([]string{"HOME=" + home}, env...)
	m.Run()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}

// AfterAll is t.Cleanup for what tests share: it runs when the package's last test has ended.
func AfterAll(cleanup func()) {
	cleanupsMu.Lock()
	defer cleanupsMu.Unlock()
	cleanups = append(cleanups, cleanup)
}

// shared is a value that the first test to ask for makes for all.
type shared[T any] struct {
	once  sync.Once
	value T
	made  bool
}

func (s *shared[T]) get(t testing.TB, create func() T) T {
	t.Helper()
	s.once.Do(func() {
		s.value = create()
		s.made = true
	})
	require.True(t, s.made, "an earlier test has failed to set up what this one shares with it")
	return s.value
}

func needServers(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the binary and real servers")
	}
}

// Build returns the path of a program, such as "examples/extension", built from this checkout.
func Build(t testing.TB, program string) string {
	t.Helper()
	needServers(t)
	return Must(gobuild.InCheckout(context.WithoutCancel(t.Context()), Must(filepath.Abs(Root))(t), program))(t)
}

var espalierBinary, kubectlBinary shared[string]

func buildOnce(t testing.TB, binary *shared[string], program string) string {
	t.Helper()
	needServers(t)
	return binary.get(t, func() string {
		if os.Getenv(prebuilt) != "" {
			return gobuild.Path(Must(filepath.Abs(Root))(t), program)
		}
		return Build(t, program)
	})
}

// Binary returns the path of espalier, built from this checkout. With -short, it skips the test.
func Binary(t testing.TB) string {
	t.Helper()
	return buildOnce(t, &espalierBinary, espalierProgram)
}

// KubectlBinary is Binary for kubectl.
func KubectlBinary(t testing.TB) string {
	t.Helper()
	return buildOnce(t, &kubectlBinary, kubectlProgram)
}

// Prebuild builds espalier and kubectl. It returns an environment variable that has another test process use them.
func Prebuild(t testing.TB) string {
	t.Helper()
	Binary(t)
	KubectlBinary(t)
	return prebuilt + "=true"
}
