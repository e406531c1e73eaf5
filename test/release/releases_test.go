// Package release holds this checkout to the two promises made to users of each release: all that it offered is
// still there, and the gardens that it made still open. What a release offered is read from its own source and binary.
// It also makes a release of this checkout, and uses it. These tests are the suite "release"; see package suite.
package release

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/test/internal/gobuild"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

// releases are the released commits, oldest first. Add each new one, and never remove any.
var releases = []string{
	"22bcfe5ec949c919ae83b285c12d9ec558a9829c",
}

const module = "github.com/espalier-project/espalier"

// version is Espalier's source at one commit, and the binary made from it.
type version struct {
	// commit is empty for this checkout.
	commit         string
	source, binary string
	// cache is a directory for what is derived from this version, and lasts from one run to the next.
	cache string
}

// forEachRelease runs the check in a subtest for each release.
func forEachRelease(t *testing.T, check func(t *testing.T, released, today version)) {
	suite.Need(t, suite.Release, "git", "tar")
	for _, commit := range releases {
		t.Run(commit[:7], func(t *testing.T) {
			require.NoError(t, findInHistory(commit))
			released, err := buildRelease(commit)
			require.NoError(t, err)
			root, cache, err := locate("today")
			require.NoError(t, err)
			check(t, released, version{source: root, binary: harness.Binary(t), cache: cache})
		})
	}
}

func findInHistory(commit string) error {
	if _, err := output(context.Background(), ".", "git", "cat-file", "-e", commit+"^{commit}"); err != nil {
		return fmt.Errorf("released commit %s is not in this checkout's history; "+
			"use a full git clone, or complete this one with 'git fetch --unshallow' (%w)", commit, err)
	}
	return nil
}

// locate returns the root of the checkout, and the directory below it in which a version is cached.
func locate(name string) (root, cache string, err error) {
	root, err = filepath.Abs(filepath.Join("..", ".."))
	if err != nil {
		return "", "", err
	}
	cache = filepath.Join(root, ".bin", "releases", name)
	return root, cache, os.MkdirAll(cache, 0o755)
}

var releaseBuild sync.Mutex

// buildRelease unpacks and builds a commit, unless an earlier run has done so.
func buildRelease(commit string) (version, error) {
	releaseBuild.Lock()
	defer releaseBuild.Unlock()
	root, cache, err := locate(commit)
	if err != nil {
		return version{}, err
	}
	released := version{
		commit: commit,
		source: filepath.Join(cache, "source"),
		binary: filepath.Join(cache, "espalier"),
		cache:  cache,
	}
	// The binary gets its name last, so a run that is interrupted leaves nothing that passes for complete.
	if _, err := os.Stat(released.binary); err == nil {
		return released, nil
	}
	if err := os.MkdirAll(released.source, 0o755); err != nil {
		return released, err
	}
	archive := filepath.Join(cache, "source.tar")
	partial := released.binary + ".partial"
	for _, command := range [][]string{
		{"git", "archive", "--output", archive, commit},
		{"tar", "-xf", archive, "-C", released.source},
	} {
		if _, err := output(context.Background(), root, command...); err != nil {
			return released, err
		}
	}
	if err := shareDependencies(root, released.source); err != nil {
		return released, err
	}
	// Go would stamp the binary with the commit of the checkout around it. No flag here may
	// change how packages compile, so that the dependencies come from today's build cache.
	_, err = output(context.Background(), released.source,
		"go", "build", "-buildvcs=false", gobuild.NoSymbols, "-o", partial, "./cmd/espalier")
	if err != nil {
		return released, err
	}
	return released, os.Rename(partial, released.binary)
}

// shareDependencies gives a release the checkout's go.mod, as long as the modules that decide what it offers and stores
// are of the same versions. A newer version of any small module would otherwise compile all of Kubernetes again.
func shareDependencies(checkout, release string) error {
	decisive := regexp.MustCompile(
		`(?m)^\t(k8s\.io/kubernetes|go\.etcd\.io/etcd/server/v3|github\.com/gardener/gardener/pkg/apis) \S+`)
	today, todayErr := os.ReadFile(filepath.Join(checkout, "go.mod"))
	sums, sumsErr := os.ReadFile(filepath.Join(checkout, "go.sum"))
	then, thenErr := os.ReadFile(filepath.Join(release, "go.mod"))
	if err := errors.Join(todayErr, sumsErr, thenErr); err != nil {
		return err
	}
	if !slices.EqualFunc(decisive.FindAll(today, -1), decisive.FindAll(then, -1), bytes.Equal) {
		return nil
	}
	return errors.Join(
		os.WriteFile(filepath.Join(release, "go.mod"), today, 0o644),
		os.WriteFile(filepath.Join(release, "go.sum"), sums, 0o644),
	)
}

// output runs a command in a directory, and returns its standard output.
func output(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir = dir
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", command, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(stdout), nil
}

// run is output for a command that must succeed.
func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	stdout, err := output(t.Context(), dir, args...)
	require.NoError(t, err)
	return stdout
}

func TestEachReleaseBuilds(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, _ version) {
		assert.Contains(t, run(t, ".", released.binary, "version"), "espalier v")
	})
}

func TestACommitThatIsNotInTheHistoryIsNamedWithTheCure(t *testing.T) {
	absent := strings.Repeat("1", 40)

	err := findInHistory(absent)

	assert.ErrorContains(t, err, absent+" is not in this checkout's history")
	assert.ErrorContains(t, err, "git fetch --unshallow")
}
