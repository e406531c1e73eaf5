package simulation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/test/internal/suite"
)

// guard is a piece of the domain's source that one invariant depends on.
type guard struct {
	invariant int
	name      string
	// pkg is a directory under domain. The text is occurs there once, and without takes its place in the mutant.
	pkg, is, without string
	// seed is where the search begins, if the first story that fails comes late.
	seed int
	// stories is the test that checks the invariant, unless that is TestRandomStories.
	stories string
}

var guards = []guard{
	{
		invariant: 1,
		name:      "credentials are released on live facts",
		pkg:       "binding",
		is:        "\t}\n\td.Confirm = len(d.Changes) > 0",
		without:   "}",
	},
	{
		invariant: 1,
		name:      "what a Shoot names is released on live facts",
		pkg:       "binding",
		is:        "d.Confirm = slices.Contains(o.Finalizers, finalizer)",
		without:   "",
	},
	{
		invariant: 2,
		name:      "a namespace is deleted on live facts",
		pkg:       "project",
		is:        "d.Confirm, d.Again = true, recheck",
		without:   "d.Again = recheck",
	},
	{
		invariant: 3,
		name:      "a deleted installation waits for its objects",
		pkg:       "installation",
		is:        "i.Terminating && f.Unused()",
		without:   "i.Terminating",
	},
	{
		invariant: 4,
		name:      "a terminating Project grants nothing in a stranger's namespace",
		pkg:       "project",
		is:        "if f.Namespace.belongsTo(p) {",
		without:   "if true {",
	},
	{
		invariant: 5,
		name:      "a control plane is known by its Shoot's UID",
		pkg:       "shoot",
		is:        "UID: s.UID, Seed",
		without:   "Seed",
		seed:      228,
	},
	{
		invariant: 6,
		name:      "a first date counts from its announcement",
		pkg:       "project",
		is:        "later(byPolicy, now.Add(policy.notice()))",
		without:   "byPolicy",
	},
	{
		invariant: 7,
		name:      "only the Shoot's own namespace is pruned",
		pkg:       "sharing",
		is:        "c.Key.Namespace == namespace && ",
		without:   "",
	},
	{
		invariant: 8,
		name:      "nothing is pruned beside a bad entry",
		pkg:       "sharing",
		is:        "if referenceErr == nil {",
		without:   "if true {",
	},
	{
		invariant: 9,
		name:      "a failure that lasts is reported",
		pkg:       "service",
		is:        "if r.failures[item].Lasting {",
		without:   "if false {",
	},
	{
		invariant: 10,
		name:      "a new Shoot is told that its Seed is missing",
		pkg:       "shoot",
		is:        "if !on.Exists() {",
		without:   "if false {",
	},
	{
		invariant: 11,
		name:      "an old Shoot's first date counts from its announcement",
		pkg:       "quota",
		is:        "if start.Sub(f.Shoot.Created) <= newShootAge {",
		without:   "if true {",
	},
	{
		invariant: 11,
		name:      "an expired Shoot is deleted on live facts",
		pkg:       "quota",
		is:        "d.Confirm, d.Again = true, object.AtOnce",
		without:   "d.Again = object.AtOnce",
	},
	{
		invariant: 12,
		name:      "the snapshot before the oldest kept moment stays",
		pkg:       "backup",
		is:        ", snapshots.upTo(oldest).last()}",
		without:   "}",
		stories:   "TestStoriesOfBackupsAndMoves",
	},
	{
		invariant: 13,
		name:      "a Seed stops its copy of a Shoot that has left it",
		pkg:       "shoot",
		is:        `return ensuredOn != "" && shootOn != "" && ensuredOn != shootOn`,
		without:   "return false",
		stories:   "TestStoriesOfBackupsAndMoves",
	},
}

// locate returns the path of the file that has the guard.
func (g guard) locate(t *testing.T) string {
	t.Helper()
	dir, err := filepath.Abs(filepath.Join("..", "..", "domain", g.pkg))
	require.NoError(t, err)
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	require.NoError(t, err)
	var found []string
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		found = append(found, slices.Repeat([]string{path}, strings.Count(string(source), g.is))...)
	}
	require.Len(t, found, 1, "domain/%s must have %q once; if it was reworded, update the table of guards", g.pkg, g.is)
	return found[0]
}

// overlay returns a file that has the go command compile the domain without the guard.
func (g guard) overlay(t *testing.T) string {
	t.Helper()
	original := g.locate(t)
	source, err := os.ReadFile(original)
	require.NoError(t, err)
	mutant := filepath.Join(t.TempDir(), "mutant.go")
	require.NoError(t, os.WriteFile(mutant, []byte(strings.Replace(string(source), g.is, g.without, 1)), 0o600))

	replacements, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{original: mutant}})
	require.NoError(t, err)
	overlay := filepath.Join(t.TempDir(), "overlay.json")
	require.NoError(t, os.WriteFile(overlay, replacements, 0o600))
	return overlay
}

func TestEachGuardIsInTheDomainsSource(t *testing.T) {
	for _, g := range guards {
		t.Run(g.name, func(t *testing.T) { g.locate(t) })
	}
}

func TestTheLossOfAGuardIsCaught(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles the domain once for each guard")
	}
	for _, g := range suite.Sample(t, 1, guards) {
		t.Run(g.name, func(t *testing.T) {
			search := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", g.overlay(t), ".",
				"-run="+cmp.Or(g.stories, "TestRandomStories"), "-steps=400000", "-shrink=false",
				fmt.Sprint("-seed=", max(g.seed, 1)))

			out, _ := search.CombinedOutput() // It is meant to fail.

			assert.Contains(t, string(out), fmt.Sprintf("Violation %d: ", g.invariant))
			t.Logf("%s", regexp.MustCompile(`Replay it.*`).Find(out))
		})
	}
}
