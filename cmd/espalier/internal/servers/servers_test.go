package servers

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/shoot"
)

func TestTheBinaryCanRunEveryComponentAndNothingElse(t *testing.T) {
	for _, name := range shoot.AllComponents() {
		assert.NotNil(t, programs[name], "`espalier child` cannot run %s; add it to programs in servers.go", name)
	}
	for name := range programs {
		assert.Contains(t, shoot.AllComponents(), name, "add %s to the components in domain/shoot", name)
	}
}
