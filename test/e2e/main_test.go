// Package e2e drives the built binary as a user would. With -short, nothing here starts a server.
package e2e

import (
	"flag"
	"testing"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/espalier-project/espalier/test/internal/harness"
)

func TestMain(m *testing.M) {
	// The tests wait for servers half of the time, so more of them than a small machine has cores may run at once.
	utilruntime.Must(flag.Set("test.parallel", "4"))
	harness.Main(m, harness.RareGC)
}
