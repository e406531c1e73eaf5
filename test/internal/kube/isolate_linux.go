package kube

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/node"
)

// isolatedIn, in the environment, tells a test process that it is isolated, and names its directory.
const isolatedIn = "ESPALIER_TEST_ISOLATED_IN"

// Isolate starts the calling test, which must be a top-level one, again in a process with a network of its own, and
// calls body only there. Body gets a directory that is held in memory.
func Isolate(t *testing.T, body func(dir string)) {
	t.Helper()
	if dir := os.Getenv(isolatedIn); dir != "" {
		require.NoError(t, node.Prepare(dir))
		body(dir)
		return
	}
	t.Parallel()
	self := harness.Must(os.Executable())(t)
	command := exec.CommandContext(t.Context(), self, "-test.v", "-test.timeout=25m", "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), harness.Prebuild(t), isolatedIn+"="+t.TempDir())
	node.Isolate(command)
	output := RunTests(t, command, t.Name())
	require.NotContains(t, output, "--- SKIP: ", "nobody would see that a part of an isolated test was skipped")
}

var passLine = regexp.MustCompile(`(?m)^\s*--- PASS: .*\n`)

// RunTests runs a test binary that has the flag -test.v. Skipping is no failure for that binary, so the caller names a
// test that must pass. It returns the output.
func RunTests(t *testing.T, command *exec.Cmd, mustPass string) string {
	t.Helper()
	var out bytes.Buffer
	command.Stdout = &out
	command.Stderr = &out
	require.NoError(t, command.Start(), "an isolated test needs user namespaces")
	if err := command.Wait(); err != nil || !bytes.Contains(out.Bytes(), []byte("--- PASS: "+mustPass+" ")) {
		t.Fatalf("%s has failed (%v), or has not run %s:\n%s", command.Path, err, mustPass, &out)
	}
	t.Logf("\n%s", bytes.Join(passLine.FindAll(out.Bytes(), -1), nil))
	return out.String()
}
