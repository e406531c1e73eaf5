package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// checkCopies is guarantee 13: one copy serves at most, and that has every write which has been promised.
func (w *dataWorld) checkCopies() {
	var serving []*dataSeed
	for _, name := range seedNames {
		s := w.seeds[name]
		if p := s.plane; p != nil && p.isAskedFor && (p.copy == w.record.Made || p.runsEtcd()) {
			w.promised, p.isAskedFor = slices.Clone(p.data), false
		}
		if s.serves() {
			serving = append(serving, s)
			w.require(s.plane.data.includes(w.promised), "13: Seed %s serves %v, and %v were promised",
				name, s.plane.data, w.promised)
		}
	}
	w.require(len(serving) < 2, "13: two copies serve at once")
}

// keptMoments describes what guarantee 12 lets nobody take from a store: the latest moment and those of the last day,
// for as long as the Shoot lives, also in a store that it has left, and the latest for 72 hours after its deletion.
func (w *dataWorld) keptMoments(s *dataStore) string {
	isLeftBehind := w.record.Copy.Epoch > s.series.LastCopy().Epoch
	isRecent := func(o backup.Object) bool { return o.Kind == backup.Changes && w.Now().Sub(o.At) <= 24*time.Hour }
	if isLeftBehind && (!w.stored.Exists() || !slices.ContainsFunc(s.series, isRecent)) {
		return ""
	}
	moments := []time.Time{{}}
	if !w.stored.Exists() && w.Now().Sub(w.deleted) >= 72*time.Hour {
		moments = nil
	}
	for ago := time.Duration(0); w.stored.Exists() && ago <= 24*time.Hour; ago += 3 * time.Hour {
		moments = append(moments, w.Now().Add(-ago))
	}
	var text strings.Builder
	for _, moment := range moments {
		data, err := s.at(moment)
		fmt.Fprintln(&text, data, err == nil)
	}
	return text.String()
}

// edit is a write of a user that raises the generation.
func (w *dataWorld) edit(change func(*shoot.Shoot)) {
	change(&w.stored)
	w.stored.Generation++
	w.touch()
}

// keepOnlyBackedUp is for a loss, after which the Shoot comes back with what the garden knows to be in a store.
func (w *dataWorld) keepOnlyBackedUp() {
	saved, _ := w.stores[w.seeds[w.record.Seed].store].at(time.Time{})
	w.promised = slices.DeleteFunc(w.promised, func(n int) bool { return !slices.Contains(saved, n) })
}

func (s *dataSeed) passes() []func(context.Context) {
	return []func(context.Context){
		func(ctx context.Context) { _, _ = s.heartbeat.Reconcile(ctx, object.Key{Name: string(s.name)}) },
		func(ctx context.Context) { _, _ = s.lifecycle.Reconcile(ctx, movable) },
		func(context.Context) { s.work() },
		func(ctx context.Context) { _, _ = s.backups.Reconcile(ctx, s.name, movable) },
		func(ctx context.Context) { _, _ = s.backups.Tidy(ctx, s.name, s.w.record.Owner) },
	}
}

// switchOn lets a Seed return. Its copy runs before its controllers do, but their first pass must stop it.
func (s *dataSeed) switchOn() {
	s.restart()
	if s.plane != nil && !s.w.stored.Exists() { // The host of processes starts no control plane that lacks a Shoot.
		s.plane.spec.Hibernated = true
	}
	_, _ = s.backups.Reconcile(s.w.ctx, s.name, movable)
	s.off = false
	s.w.checkCopies()
}

// act takes one random step, and tells it unless nothing has happened.
func (w *dataWorld) act(random *rand.Rand) string {
	s := w.seeds[seedNames[random.IntN(len(seedNames))]]
	switch n := random.IntN(100); {
	case s.off && n < 5:
		s.switchOn()
		return fmt.Sprintf("Seed %s returns", s.name)
	case s.off, n >= 88:
		return w.actAsUser(random, s)
	case n < 40:
		for _, pass := range s.passes() {
			pass(w.ctx)
		}
		return ""
	case n < 72:
		s.passes()[random.IntN(len(s.passes()))](w.ctx)
		return ""
	case n < 74:
		w.untilKill = random.IntN(3)
		s.passes()[1+random.IntN(4)](w.ctx)
		w.untilKill = -1
		if n == 73 {
			return fmt.Sprintf("a write of Seed %s fails during a pass", s.name)
		}
		s.restart()
		return fmt.Sprintf("the process of Seed %s is killed during a pass", s.name)
	case n < 76:
		w.stores[s.store].down = random.IntN(3) == 0
		return fmt.Sprintf("the store of Seed %s is down: %t", s.name, w.stores[s.store].down)
	case n < 78:
		w.Advance(time.Duration(random.IntN(30)) * time.Hour)
		return "hours pass"
	case s.serves():
		w.written++
		s.plane.data, s.plane.revision = append(s.plane.data, w.written), s.plane.revision+1
		w.promised = append(w.promised, w.written)
		return fmt.Sprintf("Seed %s acknowledges write %d", s.name, w.written)
	}
	return ""
}

// actAsUser does only what the API lets through.
func (w *dataWorld) actAsUser(random *rand.Rand, s *dataSeed) string {
	stored, isOnRecord := w.stored, w.record.Seed != ""
	switch n := random.IntN(100); {
	case !stored.Exists() || stored.Terminating || stored.Status.UID == "":
	case n < 12 && stored.ObjectionToMove() == "" && w.bound != s.name:
		if stored.SeedIsOff == s.name {
			w.stored.SeedIsOff = ""
		}
		w.edit(func(*shoot.Shoot) { w.bound = s.name })
		return fmt.Sprintf("the Shoot is bound to Seed %s", s.name)
	case n < 16:
		w.edit(func(s *shoot.Shoot) { s.Hibernation.Enabled = !s.Hibernation.Enabled })
		return fmt.Sprintf("hibernation is set to %t", w.stored.Hibernation.Enabled)
	case n < 20 && isOnRecord:
		request := backup.Restore{ID: fmt.Sprint("restore-", random.Uint32())}
		if random.IntN(2) == 0 {
			spans := w.record.AllSpans()
			request.To = spans[max(0, len(spans)-1-random.IntN(2))].From
		}
		w.edit(func(s *shoot.Shoot) { s.Restore = request })
		return "a restore is asked for: " + request.String()
	case n >= 90 && n < 99 && stored.Restore.ID != "":
		w.stored.Restore = backup.Restore{}
		if (shoot.Edit{Before: stored, After: w.stored}).RaisesGeneration() {
			w.stored.Generation++
		}
		w.touch()
		w.tally["TakenBack"]++
		return "the request for a restore is taken back"
	case n < 25 && !s.off:
		s.off = true
		return fmt.Sprintf("Seed %s is switched off", s.name)
	case n < 60 && s.off && stored.Seed == s.name && stored.Destination != "" && isOnRecord:
		w.stored.SeedIsOff = s.name
		w.touch()
		w.keepOnlyBackedUp()
		w.tally["SeedIsOff"]++
		return fmt.Sprintf("the operator confirms that Seed %s is off", s.name)
	case n == 99 && stored.ObjectionToDeletion() == "" && stored.Status.Operation.State != shoot.Failed:
		w.edit(func(s *shoot.Shoot) { s.Terminating = true })
		w.deleted = w.Now()
		return "the Shoot is deleted"
	}
	return ""
}

// settle ends all faults. The Shoot must then get where it was asked to be, with its writes.
func (w *dataWorld) settle() {
	for _, name := range seedNames {
		s := w.seeds[name]
		w.stores[s.store].down = false
		if s.off {
			s.switchOn()
		}
	}
	for round := range 150 { // A hibernated Shoot that could not be saved tries again after an hour.
		if op := w.stored.Status.Operation; op.State == shoot.Failed && round%20 == 0 {
			// The moment that it asks for is no longer kept.
			w.edit(func(s *shoot.Shoot) { s.Restore.To, s.Hibernation.Enabled = time.Time{}, false })
		}
		w.Advance(time.Minute)
		for _, name := range seedNames {
			for _, pass := range w.seeds[name].passes() {
				pass(w.ctx)
			}
		}
		if w.isSettled() {
			return
		}
	}
	w.require(false, "the Shoot does not settle: %+v, %+v", w.stored.Status.Operation, w.stored.Health)
}

func (w *dataWorld) isSettled() bool {
	s := w.stored
	if !s.Exists() {
		return true
	}
	isDone := s.Status.Operation.State == shoot.Succeeded && s.Status.ObservedGeneration == s.Generation
	plane := w.seeds[w.bound].plane
	return isDone && s.Status.Seed == w.bound && !s.WantsData() && plane != nil && plane.data.includes(w.promised) &&
		w.seeds[w.bound].serves() != s.Hibernation.Enabled
}

func playBackups(ctx context.Context, seed uint64) (w *dataWorld, told []string) {
	random := rand.New(rand.NewPCG(seed, 2))
	w = newDataWorld(ctx, seed%2 == 0)
	for range 5 * storyLength {
		before := w.stored.Status.Operation
		if line := w.act(random); line != "" {
			told = append(told, line)
		}
		if op := w.stored.Status.Operation; op.State != before.State || op.Description != before.Description {
			told = append(told, fmt.Sprintf("  on Seed %s: %s %s: %s", w.stored.Seed, op.Type, op.State, op.Description))
		}
		if w.violation != "" {
			return w, told
		}
	}
	w.settle()
	return w, append(told, "all faults end")
}

func TestStoriesOfBackupsAndMoves(t *testing.T) {
	tally, stories := map[string]int{}, *steps/storyLength
	if testing.Short() {
		stories /= 20
	}
	for seed := *firstSeed; seed < *firstSeed+uint64(max(stories, 1)); seed++ {
		w, told := playBackups(t.Context(), seed)
		if w.violation != "" {
			t.Fatalf("Violation %s\n\n  %s\n\nReplay it with -run Backups -seed %d -steps %d",
				w.violation, strings.Join(told, "\n  "), seed, storyLength)
		}
		for what, count := range w.tally {
			tally[what] += count
		}
	}
	riskyEvents := []string{"Replace", "TakenBack", "Remove", "SeedIsOff", "Migrate Succeeded", "Delete Succeeded"}
	for _, risky := range riskyEvents {
		t.Logf("%s: %d", risky, tally[risky])
		assert.True(t, tally[risky] > 0 || stories < 200, "no story has led to %s", risky)
	}
}

// Random stories hardly ever have these three faults in a row.
func TestAFailedReplacementIsNotRepeatedOnAClusterThatServesAgain(t *testing.T) {
	w := newDataWorld(t.Context(), true)
	s := w.seeds[w.bound]
	w.settle()
	w.tally["Replace begun"] = replacesPerFailure - 1
	w.edit(func(s *shoot.Shoot) { s.Restore = backup.Restore{ID: "a"} })
	reconcile := func() error {
		_, err := s.lifecycle.Reconcile(w.ctx, movable)
		return err
	}
	for pass := 0; w.tally["Replace begun"] < replacesPerFailure; pass++ {
		require.Less(t, pass, 20)
		require.NoError(t, reconcile())
		s.work()
	}

	w.untilKill = 1 // The cluster is started again, but the failure cannot be reported.
	require.Error(t, reconcile())
	w.untilKill = -1
	require.True(t, s.serves())

	w.settle()
	assert.Empty(t, w.violation)
	assert.Equal(t, 1, w.tally["Replace"])
}

func TestACopyDoesNotServeWhileItsShootIsOnlyBoundToItsSeedAgain(t *testing.T) {
	w := newDataWorld(t.Context(), true)
	w.settle()
	s, other := w.seeds[w.bound], seedNames[1]
	require.True(t, s.serves())
	w.stored.Status.Seed, w.stored.SeedIsOff = other, other
	w.touch()

	s.switchOn()

	assert.False(t, s.serves())
}

func TestAShootDoesNotLeaveForASeedThatCanRestoreNothing(t *testing.T) {
	w := newDataWorld(t.Context(), true)
	w.settle()
	s, other := w.seeds[w.bound], w.seeds[seedNames[1]]
	other.noRestores = "it has no image"

	w.edit(func(*shoot.Shoot) { w.bound = other.name })
	w.settle()

	assert.Contains(t, w.violation, "does not settle")
	assert.Contains(t, w.record.Arrival.Obstacle, "it has no image")
	assert.True(t, s.serves())
}
