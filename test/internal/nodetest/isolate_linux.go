package nodetest

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

// isolated, in the environment, tells a test process that it has network and mount namespaces of its own.
const isolated = "ESPALIER_TEST_NODES_ISOLATED"

// Isolate is the first call of a TestMain. If the suite with nodes is asked for, it runs the tests in a process whose
// network has only a loopback interface, and exits.
func Isolate(withNodes suite.Name) {
	if os.Getenv(isolated) != "" {
		loopback, err := netlink.LinkByName("lo")
		utilruntime.Must(err)
		utilruntime.Must(netlink.LinkSetUp(loopback))
		return
	}
	if !suite.Listed(withNodes) || os.Geteuid() != 0 {
		return
	}
	runtime.LockOSThread() // The child is killed when this thread ends.
	command := exec.Command("/proc/self/exe", os.Args[1:]...)
	command.Env = append(os.Environ(), isolated+"=true")
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	command.SysProcAttr = &syscall.SysProcAttr{
		Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS,
		Pdeathsig:    syscall.SIGKILL,
	}
	if err := command.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "The isolated tests have failed:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Need skips a test unless the suite "nodes" is asked for. It builds espalier-node, and returns its path.
func Need(t testing.TB, programs ...string) string {
	t.Helper()
	NeedFor(t, suite.Nodes, programs...)
	return harness.Build(t, "cmd/espalier-node")
}

// NeedFor skips a test unless the suite is asked for, and fails it if nodes cannot run in isolation.
func NeedFor(t testing.TB, name suite.Name, programs ...string) {
	t.Helper()
	suite.Need(t, name, append(programs, "busybox")...)
	require.NotEmpty(t, os.Getenv(isolated), "suite %s needs root, in order to make a network of its own", name)
}
