// Package release holds this checkout to the two promises made to users of each release: all that it offered is
// still there, and the gardens that it made still open. What a release offered is read from its own source and binary.
// It also makes a release of this checkout, and uses it. These tests are the suite "release"; see package suite.
package release

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/test/internal/builds"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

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
	for _, commit := range builds.Releases {
		t.Run(commit[:7], func(t *testing.T) {
			built := harness.Must(builds.Released(commit))(t)
			released := version{commit: commit, source: built.Source, binary: built.Binary, cache: built.Dir}
			root, cache, err := builds.Locate("today")
			require.NoError(t, err)
			check(t, released, version{source: root, binary: harness.Binary(t), cache: cache})
		})
	}
}

// run is builds.Output for a command that must succeed.
func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	stdout, err := builds.Output(t.Context(), dir, args...)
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

	_, err := builds.Released(absent)

	assert.ErrorContains(t, err, absent+" is not in this checkout's history")
	assert.ErrorContains(t, err, "git fetch --unshallow")
}
