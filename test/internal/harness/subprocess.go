package harness

import (
	"bytes"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/test/internal/testlog"
)

var (
	passLine = regexp.MustCompile(`(?m)^\s*--- PASS: .*\n`)
	// figureLine is a line that a test has logged with Report.
	figureLine = regexp.MustCompile(`(?m)^.*` + figurePrefix + `.*\n`)
)

const figurePrefix = "Measured: "

// Report logs a measurement, which RunTests passes on.
func Report(t testing.TB, format string, args ...any) {
	t.Helper()
	t.Logf(figurePrefix+format, args...)
}

// RunTests runs a test binary that has the flag -test.v. Skipping is no failure for that binary, so the caller names a
// test that must pass. It returns the output.
func RunTests(t *testing.T, command *exec.Cmd, mustPass string) string {
	t.Helper()
	var out bytes.Buffer
	command.Stdout, command.Stderr = &out, &out
	require.NoError(t, command.Start(), "an isolated test needs namespaces")
	if err := command.Wait(); err != nil {
		t.Fatalf("%s has failed (%v):\n%s", command.Path, err, testlog.Failures(out.String()))
	}
	if !strings.Contains(out.String(), "--- PASS: "+mustPass+" ") {
		t.Fatalf("%s has not run %s:\n%s", command.Path, mustPass, &out)
	}
	shown := append(figureLine.FindAllString(out.String(), -1), passLine.FindAllString(out.String(), -1)...)
	t.Logf("\n%s", strings.Join(shown, ""))
	return out.String()
}

// RunIsolated is RunTests for a command that runs the calling test again, in other namespaces.
func RunIsolated(t *testing.T, command *exec.Cmd) {
	t.Helper()
	output := RunTests(t, command, t.Name())
	require.NotContains(t, output, "--- SKIP: ", "nobody would see that a part of an isolated test was skipped")
}
