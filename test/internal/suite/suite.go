// Package suite decides which tests run. Plain `go test ./...` needs only Go and takes a few minutes. Tests that
// need more belong to a suite, which runs when it is asked for:
//
//	ESPALIER_TEST_SUITES=chart,long go test ./... -timeout 60m
//
// The value "all" asks for every suite. A suite that is asked for and cannot run fails; it does not skip.
package suite

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Variable is the environment variable that lists the suites, separated by commas.
const Variable = "ESPALIER_TEST_SUITES"

// Name identifies a suite.
type Name string

const (
	// Long has the tests that restart servers often or wait for timeouts, and every case of those that use Sample.
	Long Name = "long"
	// Chart installs the Helm chart in Shoots with real nodes. It needs what Nodes, S3 and Release need.
	Chart Name = "chart"
	// UserNS fills a disk. It needs Linux with user namespaces.
	UserNS Name = "userns"
	// Nodes runs Shoots with real nodes, and control planes as pods on them. It needs root, busybox, helm, kubelet,
	// and what docs/nodes.md lists.
	Nodes Name = "nodes"
	// Monitoring checks the alerts and the dashboard. It needs prometheus and promtool.
	Monitoring Name = "monitoring"
	// S3 backs up to a real S3-compatible server. It needs weed, which is SeaweedFS.
	S3 Name = "s3"
	// Release compares this checkout with each release, and makes a release of it. It needs a git clone with its history.
	Release Name = "release"

	all Name = "all"
)

var names = []Name{Long, Chart, UserNS, Nodes, Monitoring, S3, Release, all}

// Asked reports whether the suite is to run. With -short, none is.
func Asked(t testing.TB, suite Name) bool {
	t.Helper()
	for _, name := range listed() {
		if !slices.Contains(names, name) {
			t.Fatalf("%s: there is no suite %q; choose from %v", Variable, name, names)
		}
	}
	return Listed(suite) && !testing.Short()
}

// Listed is Asked for a TestMain. It knows nothing of -short.
func Listed(suite Name) bool {
	return slices.Contains(listed(), suite) || slices.Contains(listed(), all)
}

func listed() (suites []Name) {
	for word := range strings.FieldsFuncSeq(os.Getenv(Variable), func(r rune) bool { return r == ',' }) {
		suites = append(suites, Name(strings.TrimSpace(word)))
	}
	return suites
}

// Need skips the test unless its suite is asked for, and fails it if one of the programs is not in PATH.
func Need(t testing.TB, suite Name, programs ...string) {
	t.Helper()
	if !Asked(t, suite) {
		t.Skipf("needs %s=%s, without -short", Variable, suite)
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Fatalf("suite %s cannot run: %v", suite, err)
		}
	}
}

// Sample returns all cases if the suite Long is asked for, and otherwise n of them, evenly spread.
func Sample[T any](t testing.TB, n int, cases []T) []T {
	t.Helper()
	if Asked(t, Long) || len(cases) <= n {
		return cases
	}
	sample := make([]T, n)
	for i := range sample {
		sample[i] = cases[(2*i+1)*len(cases)/(2*n)]
	}
	return sample
}
