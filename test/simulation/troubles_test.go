package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

const (
	// visibleWithin is how soon trouble has to show.
	visibleWithin = 30 * time.Second
	missingSeed   = "nowhere"
)

// subjectKinds has, for the controllers whose keys do not say it, the kind of object that they work on.
var subjectKinds = map[string]object.Kind{
	"project":   object.Project,
	"stale":     object.Project,
	"quota":     object.Quota,
	"planner":   object.Seed,
	"heartbeat": object.Seed,
	"monitor":   object.Seed,
	"required":  object.ControllerInstallation,
	"installer": object.ControllerInstallation,
	"health":    object.ControllerInstallation,
	"scheduler": object.Shoot,
	"shoot":     object.Shoot,
	"care":      object.Shoot,
	"lifetime":  object.Shoot,
}

// reporter is the controller that writes what the others keep failing at.
type reporter struct {
	*service.Troubles
	controller *controller
	woken      map[object.TroubleKey]bool
	// statusRefused makes the API refuse reports in a status.
	statusRefused bool
}

// subjectOf is zero for a controller that has no object in the garden.
func subjectOf[K any](name string, key K) object.TroubleKey {
	switch key := any(key).(type) {
	case object.Ref:
		return object.TroubleKey{About: key, Source: name}
	case object.Key:
		if kind, known := subjectKinds[name]; known {
			return object.TroubleKey{About: object.Ref{Kind: kind, Key: key}, Source: name}
		}
	}
	return object.TroubleKey{}
}

// addReporter comes after the other controllers, and takes over the reports that they left before a restart.
func (w *world) addReporter() {
	kinds := map[string][]object.Kind{}
	for _, c := range w.controllers {
		kinds[c.subject.Source] = append(kinds[c.subject.Source], c.subject.About.Kind)
	}
	r := &reporter{woken: map[object.TroubleKey]bool{}}
	wake := func(key object.TroubleKey) { r.woken[key] = true }
	r.Troubles = &service.Troubles{Troubles: gatedTroubles{w.reports, w}, Events: w, Clock: w, Wake: wake}
	r.controller = &controller{name: "reporter", run: r.reconcileWoken}
	w.reporter, w.controllers = r, append(w.controllers, r.controller)
	w.require(r.Recall(w.ctx, "", kinds) == nil, "the reports could not be recalled")
}

func (r *reporter) reconcileWoken(ctx context.Context) (time.Duration, error) {
	byName := func(a, b object.TroubleKey) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.About.String(), b.About.String()))
	}
	for _, key := range slices.SortedFunc(maps.Keys(r.woken), byName) {
		delete(r.woken, key)
		if again, err := r.Reconcile(ctx, key); again > 0 || err != nil {
			r.woken[key] = true
		}
	}
	return 0, nil
}

// runPass returns, after a failure, the longest that the next pass may wait.
func (w *world) runPass(c *controller) (retry time.Duration) {
	began := w.Now()
	_, err := c.run(w.ctx)
	c.failing = err != nil
	if c.subject == (object.TroubleKey{}) {
		return 0
	}
	return w.reporter.Observe(c.subject, c.name, began, err)
}

// keepRefusing refuses all writes of one controller until that shows on its object.
func (w *world) keepRefusing(d dice) string {
	w.advance(w.reporter.controller, math.MaxInt, nil)
	w.reporter.statusRefused = d.oneIn(2)
	defer func() { w.reporter.statusRefused, w.running = false, nil }()
	first := d.IntN(len(w.controllers))
	for _, c := range slices.Concat(w.controllers[first:], w.controllers[:first]) {
		if c.pending == nil && w.Meta(c.subject.About).Exists() && w.refuseWritesOf(c) {
			return fmt.Sprintf("the API keeps refusing the writes of %s", c.name)
		}
	}
	return ""
}

// refuseWritesOf reports whether the controller had anything to write.
func (w *world) refuseWritesOf(c *controller) (refused bool) {
	for deadline := w.Now().Add(visibleWithin); !w.Now().After(deadline); refused = true {
		w.running, w.wrote = w.begin(c), nil
		w.running.refuseAll = true
		retry := w.runPass(c)
		if len(w.wrote) == 0 {
			return refused
		}
		w.running = w.begin(w.reporter.controller)
		w.runPass(w.reporter.controller)
		if w.isReported(c.subject) {
			return true
		}
		w.Advance(cmp.Or(retry, visibleWithin))
	}
	w.require(false, "9: %s keeps failing, and its object does not say so", c.name)
	return true
}

func (w *world) isReported(key object.TroubleKey) bool {
	subject, err := w.reports.Subject(w.ctx, key.About)
	inEvents, failure := w.reports.InEvents(w.ctx, "")
	w.require(errors.Join(err, failure) == nil, "the reports could not be read")
	return slices.ContainsFunc(slices.Concat(subject.InStatus, inEvents), func(t object.Trouble) bool {
		return t.TroubleKey == key && t.UID == subject.UID
	})
}

// crashLoop has the API servers of one Seed exit again and again.
func (w *world) crashLoop(d dice) string {
	on := pick(d, seedNames...)
	w.finishPasses()
	w.stopLagging()
	w.Serve(on).CrashWith(func(shoot.Settings) string { return "it has exited" })
	defer w.Serve(on).CrashWith(nil)
	crashing := func(s fake.Shoot) bool {
		plane, _ := w.Serve(on).Observe(w.ctx, s.ControlPlaneID()) // The fake's cannot fail.
		return s.Seed == on && plane.Running
	}
	before := w.shootsThat(crashing)
	for range 3 {
		w.Advance(visibleWithin / 3)
		w.round()
	}
	for _, was := range before {
		s := w.Shoot(was.Key)
		w.require(!crashing(s) || s.Label == "unhealthy",
			"10: the API server of Shoot %s keeps exiting, and its label is %q", s.Key, s.Label)
	}
	return fmt.Sprintf("the API servers on Seed %s keep exiting for %v", on, visibleWithin)
}

// checkReports checks, once the world has settled, that exactly the controllers that fail are reported.
func (w *world) checkReports() {
	for _, c := range w.controllers {
		if w.Meta(c.subject.About).Exists() {
			w.require(c.failing || !w.isReported(c.subject), "settling: %s is reported as failing, and succeeds", c.name)
			w.require(!c.failing || w.isReported(c.subject), "9: %s keeps failing, and its object does not say so", c.name)
		}
	}
	for _, s := range w.shootsThat(func(s fake.Shoot) bool { return s.Seed == missingSeed }) {
		told := strings.Contains(s.Status.Operation.Description, `"`+missingSeed+`" does not exist`)
		w.require(told, "10: Shoot %s does not say that its Seed is missing", s.Key)
	}
}

type gatedTroubles struct {
	ports.Troubles
	w *world
}

func (g gatedTroubles) Put(ctx context.Context, t object.Trouble) error {
	if g.w.reporter.statusRefused && !t.InEvent {
		return errRefused
	}
	return g.w.write("PutTrouble", t.About.Kind, func() error { return g.Troubles.Put(ctx, t) })
}

func (g gatedTroubles) Remove(ctx context.Context, t object.Trouble) error {
	return g.w.write("RemoveTrouble", t.About.Kind, func() error { return g.Troubles.Remove(ctx, t) })
}
