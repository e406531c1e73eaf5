// Package contract runs one suite for each port, on the fake and on the real adapter, and checks what the garden's API
// stores and refuses. The tests share one garden, on which no controller runs. With -short, only the fakes are tested.
package contract

import (
	"testing"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/nodetest"
	"github.com/espalier-project/espalier/test/internal/suite"
)

func TestMain(m *testing.M) {
	nodetest.Isolate(suite.Nodes)
	harness.Main(m, harness.RareGC, "PATH=/usr/bin:/bin")
}
