// Package bench has the benchmarks and the soak test, which run only when a flag asks for them. They read /proc, so
// they need Linux. docs/performance.md and docs/fault-testing.md say how to run them.
package bench

import (
	"testing"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/nodetest"
	"github.com/espalier-project/espalier/test/internal/suite"
)

func TestMain(m *testing.M) {
	nodetest.Isolate(suite.Nodes)
	harness.Main(m)
}
