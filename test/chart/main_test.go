// Package chart installs the Helm chart in a Shoot with real nodes, and lets it host Shoots.
// It is the suite "chart"; see package suite.
package chart

import (
	"runtime"
	"testing"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/nodetest"
	"github.com/espalier-project/espalier/test/internal/suite"
)

func TestMain(m *testing.M) {
	nodetest.Isolate(suite.Chart)
	harness.Main(m, harness.RareGC, "PATH=/usr/bin:/bin")
}

// The files of these suites compile only on Linux, and elsewhere they would pass for lack of tests.
func TestTheSuitesThatNeedLinuxAreAskedForOnlyThere(t *testing.T) {
	for _, name := range []suite.Name{suite.Chart, suite.UserNS, suite.Nodes} {
		if suite.Asked(t, name) && runtime.GOOS != "linux" {
			t.Errorf("suite %s needs Linux", name)
		}
	}
}
