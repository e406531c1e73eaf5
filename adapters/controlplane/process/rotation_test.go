package process_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/rotation"
)

func TestARotationThatWasCutOffBetweenTwoFilesIsFinished(t *testing.T) {
	path := t.TempDir()
	file := func(name string) string { return filepath.Join(path, "shoots", "shoot--dev--demo", "pki", name) }
	read := func(name string) []byte {
		content, err := os.ReadFile(file(name))
		require.NoError(t, err)
		return content
	}
	host, stop := open(t, path, idle)
	require.NoError(t, host.Ensure(t.Context(), demo))
	oldKey := read("ca.key")
	for _, stage := range []rotation.Stage{rotation.Trust, rotation.Use} {
		waitingFor, err := host.RotateKeys(t.Context(), demo.ID, rotation.Change{Stage: stage, CAs: 7})
		require.NoError(t, err)
		assert.Equal(t, "etcd is restarting", waitingFor)
	}
	stop()
	newKey := read("ca.key")
	journal, err := json.Marshal(map[string][]byte{"ca.crt": read("ca.crt"), "ca.key": newKey, "../stray": nil})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file("new-keys.json"), journal, 0o600))
	require.NoError(t, os.WriteFile(file("ca.key"), oldKey, 0o600))

	host, _ = open(t, path, idle)

	assert.NoError(t, host.Ensure(t.Context(), demo))
	assert.Equal(t, newKey, read("ca.key"))
	assert.NoFileExists(t, file("new-keys.json"))
	assert.NoFileExists(t, file("../stray"))
}
