// Package e2e drives the built binary as a user would. With -short, nothing here starts a server.
package e2e

import (
	"flag"
	"testing"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

func TestMain(m *testing.M) {
	// The tests wait for servers half of the time, so more of them than a small machine has cores may run at once.
	parallel := "4"
	switch {
	case harness.OnChart(): // More Shoots that start at once would overload the chart's cluster.
		parallel = "2"
	case suite.Listed(suite.Chart): // Its clusters run beside these tests, and would lose their Leases under more load.
		parallel = "3"
	}
	utilruntime.Must(flag.Set("test.parallel", parallel))
	harness.Main(m, harness.RareGC)
}
