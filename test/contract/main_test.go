// Package contract runs one suite for each port, on the fake and on the real adapter, and checks what the garden's API
// stores and refuses. The tests share one garden, on which no controller runs. With -short, only the fakes are tested.
package contract

import (
	"testing"

	"github.com/espalier-project/espalier/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m, harness.RareGC) }
