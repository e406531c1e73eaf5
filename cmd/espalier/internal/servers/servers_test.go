package servers

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/shoot"
)

func TestTheBinaryCanRunEveryComponentAndNothingElse(t *testing.T) {
	for _, name := range shoot.Components() {
		assert.NotNil(t, programs[name], "`espalier child` cannot run %s; add it to programs in servers.go", name)
	}
	for name := range programs {
		assert.Contains(t, shoot.Components(), name, "add %s to Components in domain/shoot/controlplane.go", name)
	}
}
