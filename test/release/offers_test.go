package release

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/espalier-project/espalier/test/internal/gobuild"
)

// offers lists what one version gives its users. Each item is one fact that they may rely on, such as
// "up --dir VALUE", so a version that only adds has all the items of an earlier one.
type offers func(*testing.T, version) []string

func TestNothingThatAReleaseOfferedHasGone(t *testing.T) {
	for _, c := range []struct {
		name string
		list offers
		// example shows what an item looks like, and keeps a list that is broken from passing for lack of items.
		example string
	}{
		{"commands and flags", commandsAndFlags, "espalier status -n is --namespace"},
		{"controllers", probe("controllers"), "project-stale"},
		{"configuration keys", probe("keys"), "GardenletConfiguration.resources.reserved.shoots"},
		{"metrics", probe("metrics"), "espalier_shoots{health}"},
		{"chart values", chartValues, `.seed.controlPlanes.serviceType may be "NodePort"`},
		{"JSON fields", jsonFields, "status.objects[].progress is a number"},
	} {
		t.Run(c.name, func(t *testing.T) {
			forEachRelease(t, func(t *testing.T, released, today version) {
				promised := c.list(t, released)
				require.Contains(t, promised, c.example)
				assertKept(t, promised, c.list(t, today))
			})
		})
	}
}

// probe lists what only a program that links the version can find out.
func probe(subject string) offers {
	return func(t *testing.T, v version) []string {
		// Given files instead of a package, Go resolves their imports in the module of its working directory.
		dir, err := filepath.Abs(filepath.Join("internal", "probe"))
		require.NoError(t, err)
		files, err := filepath.Glob(filepath.Join(dir, "*.go"))
		require.NoError(t, err)
		binary := filepath.Join(v.cache, "probe")
		run(t, v.source, append([]string{"go", "build", gobuild.NoSymbols, "-o", binary}, files...)...)
		return strings.Fields(run(t, ".", binary, subject))
	}
}

func assertKept(t assert.TestingT, promised, offered []string) {
	if lost := gone(promised, offered); len(lost) > 0 {
		assert.Fail(t, "The release offered these, and this checkout does not:\n"+strings.Join(lost, "\n"))
	}
}

func gone(promised, offered []string) []string {
	return sets.List(sets.New(promised...).Delete(offered...))
}

func TestWhatIsRemovedHasGoneAndWhatIsAddedDoesNotCount(t *testing.T) {
	assert.Equal(t, []string{"a", "c"}, gone([]string{"c", "b", "a"}, []string{"b", "d"}))
	assert.Empty(t, gone([]string{"a"}, []string{"b", "a"}))
}
