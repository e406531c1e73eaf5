package app

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShootsExpireOnlyIfTheControllerIsNamedAndItsModuleAdded(t *testing.T) {
	usual, named := DefaultConfig(), DefaultConfig()
	require.NoError(t, usual.Select([]string{"*"}))
	require.NoError(t, named.Select([]string{"*", "shoot-quota"}))

	assert.NotContains(t, build(t, usual, All(), ShootQuotas()).Common.Setup.added, ShootQuotaController)
	assert.NotContains(t, build(t, named, All()).Common.Setup.added, ShootQuotaController)
	assert.Contains(t, build(t, named, All(), ShootQuotas()).Common.Setup.added, ShootQuotaController)
}

func TestTheKeysOfShootQuotaDoNotSwitchItOn(t *testing.T) {
	load := func(keys string) (Config, Loaded) {
		path := filepath.Join(t.TempDir(), "config.yaml")
		text := "apiVersion: controllermanager.config.gardener.cloud/v1alpha1\nkind: ControllerManagerConfiguration\n" +
			"controllers: {shootQuota: " + keys + "}"
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		config := DefaultConfig()
		loaded, err := config.Load(path)
		require.NoError(t, err)
		return config, loaded
	}

	config, loaded := load("{concurrentSyncs: 2, syncPeriod: 5m}")
	assert.Empty(t, loaded.Ignored)
	assert.Equal(t, 2, config.Workers[ShootQuotaController])
	assert.Equal(t, 5*time.Minute, config.ShootQuotaSyncPeriod)
	assert.False(t, config.Runs(ShootQuotaController))

	_, loaded = load("{concurrentSyncs: 0}")
	assert.Equal(t, []string{"controllers.shootQuota.concurrentSyncs"}, loaded.Ignored)
}
