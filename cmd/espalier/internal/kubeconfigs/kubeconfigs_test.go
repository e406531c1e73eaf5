package kubeconfigs_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/espalier-project/espalier/cmd/espalier/internal/kubeconfigs"
)

func entry(name string) kubeconfigs.Entry {
	return kubeconfigs.Entry{
		Name: name, Cluster: &clientcmdapi.Cluster{Server: "https://" + name}, User: &clientcmdapi.AuthInfo{},
	}
}

func TestMergingKeepsWhatTheFileHasAndMakesItPrivate(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "dotfile"), filepath.Join(dir, "config")
	const own = `{current-context: own,
contexts: [{name: own, context: {user: own}}, {name: a, context: {namespace: mine}}],
users: [{name: own, user: {client-key: relative.key}}]}`
	require.NoError(t, os.WriteFile(path, []byte(own), 0o644))
	require.NoError(t, os.Symlink(path, link))

	var merging sync.WaitGroup
	for _, name := range []string{"a", "b", "c", "a"} {
		merging.Go(func() { assert.NoError(t, entry(name).MergeInto(t.Context(), link)) })
	}
	merging.Wait()

	config, err := clientcmd.LoadFromFile(path)
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b", "c", "own"}, slices.Sorted(maps.Keys(config.Contexts)))
	assert.Equal(t, "own", config.CurrentContext)
	assert.Equal(t, "mine", config.Contexts["a"].Namespace)
	assert.Equal(t, "relative.key", config.AuthInfos["own"].ClientKey)
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, kubeconfigs.Private, info.Mode())
}

func TestAFileThatCannotBeReadIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(path, []byte("contexts: ["), 0o600))

	assert.Error(t, entry("a").MergeInto(t.Context(), path))

	text, _ := os.ReadFile(path)
	assert.Equal(t, "contexts: [", string(text))
	assert.NoFileExists(t, path+".lock")
}
