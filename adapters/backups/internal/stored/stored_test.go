package stored

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestARestoredGardenWithdrawsEachDateOfDeletionAndAsksForItsShootsData(t *testing.T) {
	const date = `"2026-06-01T12:00:00Z"`
	for key, c := range map[string]struct{ stored, kept string }{
		"/espalier/core.gardener.cloud/projects/dev": {
			stored: `{apiVersion: core.gardener.cloud/v1beta1, kind: Project,
				status: {phase: Ready, staleAutoDeleteTimestamp: ` + date + `}}`,
			kept: `"phase":"Ready"`,
		},
		"/espalier/core.gardener.cloud/shoots/garden-dev/demo": {
			stored: `{apiVersion: core.gardener.cloud/v1beta1, kind: Shoot,
				status: {constraints: [{type: UnlimitedLifetime, message: ` + date + `}]}}`,
			kept: `"espalier.dev/restore":"{\"id\":\"new\",\"ifLost\":true}"`,
		},
		"/registry/espalier.dev/shootbackups/garden-dev/demo-1": {
			stored: `{apiVersion: espalier.dev/v1alpha1, kind: ShootBackup, status: {seed: local, expires: ` + date + `}}`,
			kept:   `"seed":"local"`,
		},
	} {
		value, err := yaml.YAMLToJSON([]byte(c.stored))
		require.NoError(t, err)
		restored, err := AfterGardenRestore(key, value, "new")
		require.NoError(t, err, key)
		assert.NotContains(t, string(restored), date, key)
		assert.Contains(t, string(restored), c.kept, key)
	}
}
