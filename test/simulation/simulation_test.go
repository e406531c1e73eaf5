package simulation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	firstSeed = flag.Uint64("seed", 1, "that of the first story; each further one takes the next")
	steps     = flag.Int("steps", 40_000, "how many to take in all")
	toTheEnd  = flag.Bool("all", false, "go on after a failure, and report the first of each kind")
)

const storyLength = 200

func storyOf(seed uint64) []step {
	random, story := rand.New(rand.NewPCG(seed, 1)), make([]step, storyLength)
	for i := range story {
		story[i] = step(random.Uint64())
	}
	return story
}

// play stops at the first violation. It returns the world, and what has happened in it.
func play(ctx context.Context, story []step) (w *world, told []string) {
	w = newWorld(ctx)
	defer w.restart() // That ends the passes that are held up.
	for _, s := range story {
		if line := w.take(s); line != "" {
			told = append(told, line)
		}
		if w.violation != "" {
			return w, told
		}
	}
	w.settle()
	return w, append(told, "all faults end, and every controller runs")
}

// shrink leaves out ever shorter runs of steps, for as long as the story ends in the same violation.
func shrink(ctx context.Context, story []step, violation string) []step {
	for before := 0; before != len(story); {
		before = len(story)
		for run := len(story) / 2; run > 0; run /= 2 {
			for i := len(story) - run; i >= 0; i = min(i-run, len(story)-run) {
				shorter := slices.Delete(slices.Clone(story), i, i+run)
				if w, _ := play(ctx, shorter); w.violation == violation {
					story = shorter
				}
			}
		}
	}
	return story
}

func TestRandomStories(t *testing.T) {
	tally, seen := map[string]int{}, map[string]bool{}
	for seed := *firstSeed; seed < *firstSeed+uint64(max(*steps/storyLength, 1)); seed++ {
		w, _ := play(t.Context(), storyOf(seed))
		for what, count := range w.tally {
			tally[what] += count
		}
		if kind := w.violation[:min(len(w.violation), 45)]; kind != "" && !seen[kind] {
			seen[kind] = true
			_, told := play(t.Context(), shrink(t.Context(), storyOf(seed), w.violation))
			t.Errorf("Violation %s\n\n  %s\n\nReplay it with -seed %d -steps %d", w.violation, strings.Join(told, "\n  "), seed, storyLength)
			if !*toTheEnd {
				return
			}
		}
	}
	for _, risky := range []string{"binding.Release", "project.DeleteNamespace", "project.Delete", "project.PutGrant", "Uninstall", "RemoveControlPlane", "sharing.Prune", "PutTrouble"} {
		t.Logf("%s: %d", risky, tally[risky])
		assert.True(t, tally[risky] > 0 || *steps < 40_000, "no story has led to %s", risky)
	}
}

func TestASeedAlwaysGivesTheSameStory(t *testing.T) {
	for seed := range uint64(10) {
		_, first := play(t.Context(), storyOf(seed))
		_, second := play(t.Context(), storyOf(seed))
		assert.Equal(t, first, second)
	}
}

// Each guard is taken out of a copy of its file, which the go command compiles in the original's place.
func TestTheLossOfAGuardIsCaught(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles the domain once for each guard")
	}
	for invariant, guard := range []struct {
		name, file, is, without string
		seed                    int // The search begins here, to save time.
	}{
		{"credentials are released on live facts", "binding/decide.go", "\t}\n\td.Confirm = len(d.Changes) > 0", "}", 1},
		{"a namespace is deleted on live facts", "project/decide.go", "d.Confirm, d.Again = true, recheck", "d.Again = recheck", 1},
		{"a deleted installation waits for its objects", "installation/install.go", "i.Terminating && f.Unused()", "i.Terminating", 1},
		{"a terminating Project grants nothing in a stranger's namespace", "project/decide.go", "if f.Namespace.belongsTo(p) {", "if true {", 1},
		{"a control plane is known by its Shoot's UID", "shoot/controlplane.go", "UID: s.UID, Seed", "Seed", 228},
		{"a first date counts from its announcement", "project/stale.go", "later(byPolicy, now.Add(policy.notice()))", "byPolicy", 1},
		{"only the Shoot's own namespace is pruned", "sharing/decide.go", "c.Key.Namespace == namespace && ", "", 1},
		{"nothing is pruned beside a bad entry", "sharing/decide.go", "if referenceErr == nil {", "if true {", 1},
		{"a failure that lasts is reported", "service/troubles.go", "if c.failures[item].Lasting {", "if false {", 1},
		{"a new Shoot is told that its Seed is missing", "shoot/unserved.go", "if !on.Exists() {", "if false {", 1},
	} {
		t.Run(guard.name, func(t *testing.T) {
			original, err := filepath.Abs(filepath.Join("..", "..", "domain", guard.file))
			require.NoError(t, err)
			source, err := os.ReadFile(original)
			require.NoError(t, err)
			require.Equal(t, 1, bytes.Count(source, []byte(guard.is)))
			mutant, overlay := filepath.Join(t.TempDir(), "mutant.go"), filepath.Join(t.TempDir(), "overlay.json")
			replacements, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{original: mutant}})
			require.NoError(t, errors.Join(err, os.WriteFile(overlay, replacements, 0o600), os.WriteFile(mutant, bytes.Replace(source, []byte(guard.is), []byte(guard.without), 1), 0o600)))

			out, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", overlay, "-run", "TestRandomStories", ".", "-steps", "400000", "-seed", strconv.Itoa(guard.seed)).CombinedOutput()
			t.Logf("%s", out)
			assert.Contains(t, string(out), fmt.Sprintf("Violation %d: ", invariant+1))
		})
	}
}
