package simulation

import (
	"context"
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	firstSeed = flag.Uint64("seed", 1, "seed of the first story; each further story takes the next")
	steps     = flag.Int("steps", 40_000, "number of steps in all; -short takes a twentieth of them")
	toTheEnd  = flag.Bool("all", false, "go on after a failure, and report the first of each kind")
	shrinking = flag.Bool("shrink", true, "shorten a failing story before it is told")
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
	total := *steps
	if testing.Short() {
		total /= 20
	}
	for seed := *firstSeed; seed < *firstSeed+uint64(max(total/storyLength, 1)); seed++ {
		w, told := play(t.Context(), storyOf(seed))
		for what, count := range w.tally {
			tally[what] += count
		}
		kind := w.violation[:min(len(w.violation), 45)]
		if kind != "" && !seen[kind] {
			seen[kind] = true
			if *shrinking {
				_, told = play(t.Context(), shrink(t.Context(), storyOf(seed), w.violation))
			}
			t.Errorf("Violation %s\n\n  %s\n\nReplay it with -seed %d -steps %d", w.violation, strings.Join(told, "\n  "),
				seed, storyLength)
			if !*toTheEnd {
				return
			}
		}
	}
	for _, risky := range []string{
		"binding.Release", "project.DeleteNamespace", "project.Delete", "project.PutGrant", "Uninstall", "RemoveControlPlane",
		"sharing.Prune", "PutTrouble", "ReleaseNamed", "binding.MergeProfile", "quota.Delete",
	} {
		t.Logf("%s: %d", risky, tally[risky])
		assert.True(t, tally[risky] > 0 || total < 40_000, "no story has led to %s", risky)
	}
}

func TestASeedAlwaysGivesTheSameStory(t *testing.T) {
	for seed := range uint64(10) {
		_, first := play(t.Context(), storyOf(seed))
		_, second := play(t.Context(), storyOf(seed))
		assert.Equal(t, first, second)
	}
}
