package release

import (
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/test/internal/builds"
	"github.com/espalier-project/espalier/test/internal/gobuild"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

// tool runs go or git with the user's own settings and caches, and returns its output.
func tool(t *testing.T, dir string, env []string, name string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), name, args...)
	command.Dir, command.Env = dir, append(os.Environ(), env...)
	out, err := command.CombinedOutput()
	require.NoError(t, err, "%s\n%s", command, out)
	return string(out)
}

// runsTheQuickstart starts a garden as a program in another language would: it reads the line of JSON that `up` prints.
func runsTheQuickstart(t *testing.T, espalier, manifest string) {
	p := harness.Start(t, nil, espalier, "up", "--port", "0", "--apply", manifest)
	t.Cleanup(p.Kill)
	p.Prints(t, `"unready":.*\n`)
	var ready struct {
		Kubeconfig, Dir string
		Unready         []string
	}
	require.NoError(t, json.Unmarshal([]byte(p.Stdout.String()), &ready), "the line is all of its standard output")
	assert.Empty(t, ready.Unready)
	demo := harness.Connect(t, ready.Kubeconfig).ShootCluster(t, "garden-dev/demo")
	demo.Kubectl(t, "create", "namespace", "hello").Succeeds(t)
	assert.Zero(t, p.Signal(t, syscall.SIGTERM))
	assert.NoDirExists(t, ready.Dir)
}

// publish copies the checkout to a git repository, and returns its tag and the variables with which the go command
// fetches from there.
func publish(t *testing.T) (tag string, env []string) {
	// The module cache would answer for a version that it has seen.
	repository, tag := t.TempDir(), fmt.Sprintf("v0.0.%d", time.Now().Unix())
	for _, args := range [][]string{
		{"init", "-q"},
		{"--work-tree", harness.Must(filepath.Abs(harness.Root))(t), "add", "-A"},
		{"commit", "-qm", "Release"},
		{"tag", tag},
	} {
		settings := []string{"-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgSign=false"}
		tool(t, repository, nil, "git", append(settings, args...)...)
	}
	cache := strings.TrimSpace(tool(t, ".", nil, "go", "env", "GOMODCACHE"))
	t.Cleanup(func() {
		unpacked := filepath.Join(cache, module+"@"+tag)
		_ = exec.Command("chmod", "-R", "u+w", unpacked).Run() // It is absent if the download has failed.
		downloads := harness.Must(filepath.Glob(filepath.Join(cache, "cache", "download", module, "@v", tag+".*")))(t)
		for _, path := range append(downloads, unpacked) {
			assert.NoError(t, os.RemoveAll(path))
		}
	})
	usersFlags := strings.TrimSpace(tool(t, ".", nil, "go", "env", "GOFLAGS"))
	return tag, []string{
		"GOPRIVATE=" + module,
		"GONOPROXY=" + module,
		"GOWORK=off",
		"GOFLAGS=" + usersFlags + " " + gobuild.NoSymbols,
		"GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf",
		"GIT_CONFIG_VALUE_0=https://" + module,
	}
}

func TestAnotherModuleCanUseARelease(t *testing.T) {
	suite.Need(t, suite.Release, "git", "tar")
	t.Parallel()
	tag, env := publish(t)
	dir, cache := t.TempDir(), t.TempDir()
	for _, example := range []string{"embed", "test"} {
		require.NoError(t, os.CopyFS(filepath.Join(dir, example), os.DirFS(filepath.Join(harness.Root, "examples", example))))
	}
	for _, args := range [][]string{
		{"mod", "init", "example.com/theirs"}, {"get", module + "@" + tag}, {"mod", "tidy"}, {"list", "-m", "all"},
		{"build", "-o", "service", "./embed"},
	} {
		tool(t, dir, env, "go", args...)
	}
	assert.NotContains(t, harness.ReadFile(t, filepath.Join(dir, "go.mod")), "replace")
	linked := fmt.Sprint(harness.Must(buildinfo.ReadFile(filepath.Join(dir, "service")))(t),
		tool(t, dir, env, "go", "list", "-deps", "-test", "./..."))
	assert.Contains(t, linked, module+"\t"+tag)
	for _, server := range []string{
		"k8s.io/kubernetes",
		"go.etcd.io/etcd/server",
		"k8s.io/apiserver/pkg/server",
		"espalier/adapters/k8s/apiserver",
	} {
		assert.False(t, strings.Contains(linked, server), "it links %s", server)
	}

	t.Log("Without an espalier in PATH, gardentest has `go install` make that of the tag.")
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, "espalier"))
		return err == nil
	})
	if runtime.GOOS == "linux" { // Elsewhere, the user's cache directory cannot be chosen.
		env = append(env, "PATH="+strings.Join(path, ":"),
			"GOCACHE="+strings.TrimSpace(tool(t, ".", nil, "go", "env", "GOCACHE")), "XDG_CACHE_HOME="+cache)
		// Its TestMain launches a garden. The tests that start Shoots there already run in this module.
		tool(t, dir, env, "go", "test", "-count=1", "-run=IdleDays", "./test")
		require.FileExists(t, filepath.Join(cache, "espalier", tag, "espalier"))
	}
	installed := filepath.Join(cache, "espalier", tag)
	tool(t, t.TempDir(), append(env, "GOBIN="+installed), "go", "install", module+"/cmd/espalier@"+tag)
	assert.Contains(t, harness.Start(t, nil, filepath.Join(installed, "espalier"), "version").Succeeds(t), "espalier "+tag)
	runsTheQuickstart(t, filepath.Join(installed, "espalier"), harness.Quickstart)
}

func TestTheReleaseArchiveRunsTheQuickstart(t *testing.T) {
	suite.Need(t, suite.Release, "git", "tar")
	t.Parallel()
	dist := t.TempDir()
	tool(t, dist, nil, "tar", "-xzf", harness.Must(builds.Today())(t).Archive)
	runsTheQuickstart(t, filepath.Join(dist, "espalier"), filepath.Join(dist, "examples", "quickstart.yaml"))
	if runtime.GOOS == "linux" {
		assert.Contains(t, harness.Start(t, nil, filepath.Join(dist, "espalier-node")).Fails(t), "Keep it beside espalier")
	}
}
