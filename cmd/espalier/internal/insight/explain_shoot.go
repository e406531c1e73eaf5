package insight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/quota"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

const simulationHint = "For a test, `espalier up --simulate` can stand in for what is missing."

func (x *explainer) shoot(ctx context.Context, e *Explanation) error {
	err := x.shootOperation(ctx, e)
	if isBlocker := len(x.path) > 1; err != nil || isBlocker || !e.meta.Exists() {
		return err
	}
	return x.outlook(ctx, e)
}

// shootOperation explains where the Shoot's operation stands.
func (x *explainer) shootOperation(ctx context.Context, e *Explanation) error {
	refused := x.watchRefusals()
	f, err := x.gatherShoot(ctx, e.key())
	s := f.Shoot
	e.meta = s.Meta
	if err != nil || !s.Exists() {
		return err
	}
	e.shootFacts(s)
	e.machineFacts(f.Objects)
	switch {
	case s.Seed == "":
		return x.placement(ctx, e, f.Facts, refused)
	case !x.isWorkedOn(f.Facts):
		return x.unservedShoot(ctx, e, f.Facts, refused)
	}
	d := x.decideShoot(f)
	x.concludeShoot(e, f.Facts, d)
	if f.Seed.EmergencyStop {
		return x.block(ctx, e, seedRef(s.Seed))
	}
	if err := x.awaitDeletion(ctx, e, d.Verdict.Blockers...); err != nil {
		return err
	}
	return x.extensions(ctx, e, f)
}

// visibleFacts are a Shoot's facts as far as the caller may read them.
type visibleFacts struct {
	shoot.Facts
	// gardenComplete is true if the caller could read all the facts that are in the garden.
	gardenComplete bool
	// complete is true if the caller could also read all those on the Seed.
	complete bool
}

// gatherShoot asks the Seed only if a controller works on the Shoot there.
func (x *explainer) gatherShoot(ctx context.Context, key object.Key) (visibleFacts, error) {
	refused := x.watchRefusals()
	var gardenComplete, reached bool
	siteOf := func(f shoot.Facts) (ports.Site, bool) {
		gardenComplete = !refused()
		var site ports.Site
		if x.isWorkedOn(f) {
			site, reached = x.site(ctx, f.Seed)
		}
		return site, reached
	}
	gatherer := service.ShootGatherer{Shoots: x.Shoots, Site: siteOf, Complete: true}
	facts, err := gatherer.Gather(ctx, key, ports.Cached)
	return visibleFacts{Facts: facts, gardenComplete: gardenComplete, complete: reached && !refused()}, err
}

func (x *explainer) isWorkedOn(f shoot.Facts) bool {
	return f.Shoot.Seed != "" && f.Seed.Status.Ready.Status == object.True && !x.neverTakenUp(f.Shoot)
}

// unservedShoot explains a Shoot that has a Seed, but on which no controller works.
func (x *explainer) unservedShoot(ctx context.Context, e *Explanation, f shoot.Facts, refused refusals) error {
	name := f.Shoot.Seed
	switch {
	case !f.Seed.Exists() && !refused(object.Seed):
		e.because(unserved, seedMissing(name), true)
		e.then("It goes on as soon as that Seed exists and is served.")
		e.remedy("Add the Seed, or create the Shoot again on one of these", x.list("seeds"))
	case f.Seed.Status.Ready.Status != object.True:
		e.because(unserved, seedNotServed(name), true)
		return x.block(ctx, e, seedRef(name))
	default:
		e.because(unserved, notTakenUp, true)
	}
	return nil
}

func seedRef(name seed.Name) object.Ref {
	return object.Ref{Kind: object.Seed, Key: object.Key{Name: string(name)}}
}

func (e *Explanation) shootFacts(s shoot.Shoot) {
	e.fact("Seed", string(s.Seed))
	e.fact("Moving to", string(s.Destination))
	if op := s.Status.Operation; op.Type != "" {
		e.fact("Operation", fmt.Sprintf("%s %s, as of %s", op.Type, op.State, date(op.Updated)))
	}
	e.fact("Error codes", join(codesOf(s)))
	e.sleepFacts(s)
	e.fact("Last upgrade", lastUpgrade(s.Upgrade))
	if s.Maintenance.Failure != "" {
		e.fact("Maintenance", fmt.Sprintf("Failed, as of %s: %s", date(s.Maintenance.Last), s.Maintenance.Failure))
	}
	if s.Status.Operation.State == shoot.Succeeded { // Until then, the conditions only repeat that it has not.
		e.fact("Health", string(s.Summary()))
		for _, c := range slices.Concat(s.Health.Conditions, s.Health.Constraints) {
			shownElsewhere := c.Reason == object.KeepsFailing || c.Type == quota.UnlimitedLifetime
			if c.Status != object.True && !shownElsewhere || c.Type == shoot.Simulated {
				e.condition(c)
			}
		}
	}
}

func (e *Explanation) sleepFacts(s shoot.Shoot) {
	switch h := s.Hibernation; {
	case h.WakesOnRequest():
		e.fact("Hibernated", fmt.Sprintf("since %s, for lack of use; a user's request wakes it", date(h.AsleepSince)))
	case s.Status.Hibernated:
		e.fact("Hibernated", "yes")
	case h.SleepAfter > 0 && s.ObstacleToSleep() != "":
		e.fact("Sleeps when idle", "not now, because "+s.ObstacleToSleep())
	case h.SleepAfter > 0:
		e.fact("Sleeps when idle", "after "+h.SleepAfter.String())
	}
}

func codesOf(s shoot.Shoot) (codes []shoot.ErrorCode) {
	for _, failure := range s.Status.Errors {
		codes = append(codes, failure.Codes...)
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

// placement explains a Shoot that has no Seed yet.
func (x *explainer) placement(ctx context.Context, e *Explanation, f shoot.Facts, refused refusals) error {
	p, err := x.Shoots.Placement(ctx, e.key())
	if err != nil {
		return err
	}
	d := shoot.Schedule(p, x.Now)
	fits := d.Verdict.Reason == shoot.SchedulingSuccessful
	switch {
	case p.Shoot.OwnScheduler:
		e.because(unserved, "It waits for the scheduler that spec.schedulerName names.", true)
	case fits && !refused(object.Shoot):
		e.because(unserved, "It waits for the scheduler.", false)
		e.pending(shootChanges(d))
	default:
		if fits { // The Seed may be full of Shoots that the caller cannot see.
			d = lastReported(f)
		}
		e.setVerdict(d.Verdict, true)
		e.then("It is placed as soon as a Seed fits.")
		hasProvider := func(c shoot.Candidate) bool {
			return c.Seed.Provider == p.Shoot.Provider || c.Seed.Simulates(p.Shoot.Provider)
		}
		if !refused(object.Seed) && !slices.ContainsFunc(p.Candidates, hasProvider) {
			e.then(simulationHint)
		}
		e.remedy("Change the Shoot to fit one of the Seeds, or add one", x.list("seeds"))
	}
	return nil
}

// decideShoot asks the rule as the Seed's process would. If facts are missing, a decision to write a status or to
// back off may rest on their absence, so the status that the process last wrote counts instead.
func (x *explainer) decideShoot(f visibleFacts) shoot.Decision {
	status := f.Shoot.Status
	policy := x.Policy.Shoots
	policy.Self = f.Seed.Status.Operator
	if status.Operation.State == shoot.Processing { // Another process may run the operation than gives the heartbeat.
		policy.Self.ID = status.Operator.ID
	}
	f.Shoot.Destination = "" // Only the Seed knows whether it can move, and says so in a constraint.
	d := shoot.Decide(f.Facts, policy, x.Now)
	backsOff := d.Verdict.Reason == shoot.BackingOff && status.Operation.State == shoot.Error
	if !f.complete && (backsOff || slices.ContainsFunc(d.Changes, setsStatus)) {
		return lastReported(f.Facts)
	}
	return d
}

func setsStatus(c shoot.Change) bool {
	_, sets := c.(shoot.SetStatus)
	return sets
}

var reasonOfState = map[shoot.State]object.Reason{
	shoot.Processing: shoot.UnderWay,
	shoot.Succeeded:  shoot.UpToDate,
	shoot.Error:      shoot.BackingOff,
	shoot.Failed:     shoot.Parked,
	shoot.Aborted:    shoot.Interrupted,
	shoot.Pending:    shoot.Blocked,
}

// lastReported returns the verdict that the Shoot's last operation stands for.
func lastReported(f shoot.Facts) shoot.Decision {
	op := f.Shoot.Status.Operation
	reason := cmp.Or(reasonOfState[op.State], shoot.Accepted)
	if f.NoRoom != "" {
		reason = shoot.NoRoom
	}
	return object.Because[shoot.Change](reason, cmp.Or(op.Description, "No operation has begun."))
}

// concludeShoot adds the verdict, what comes next, and what helps.
func (x *explainer) concludeShoot(e *Explanation, f shoot.Facts, d shoot.Decision) {
	s := f.Shoot
	var again time.Time
	if d.Again > object.AtOnce {
		again = x.Now.Add(d.Again)
	}
	e.setVerdict(d.Verdict, true)
	switch d.Verdict.Reason {
	case shoot.UpToDate:
		e.Trouble, e.settled = false, settledState(s)
		if bad := badCondition(s); bad.Status != "" {
			e.because(unhealthy, bad.Message, true)
		}
		e.expect(again, "It is reconciled again.")
		x.missedSchedules(e, s)
	case shoot.Parked:
		e.then("Nothing, until it is edited or retried.")
		if slices.ContainsFunc(s.Status.Errors, blamesSpec) {
			e.remedy("Correct the spec of "+e.String(), x.kubectl("edit", e.Object))
		}
		e.remedy("Once the cause is put right, retry "+e.String(),
			x.kubectl("annotate", e.Object, "gardener.cloud/operation=retry"))
	case shoot.BackingOff:
		e.expect(again, "The operation is retried.")
	case shoot.Skipped:
		e.then("Nothing, until the annotation is removed.")
		if !f.Seed.EmergencyStop {
			e.remedy("Stop ignoring "+e.String(), x.kubectl("annotate", e.Object, "shoot.gardener.cloud/ignore-"))
		}
	case shoot.NoRoom:
		e.then("It starts as soon as another control plane stops.")
		onSeed := x.list("shoots", "-A", "--field-selector", "spec.seedName="+string(s.Seed))
		e.remedy("Find a Shoot to hibernate or delete", onSeed)
	case shoot.Blocked:
		e.then("It goes on as soon as that has changed.")
	default:
		e.Trouble = len(s.Status.Errors) > 0
		e.then("The operation goes on.")
		x.deadlines(e, f)
	}
	x.dataRemedies(e, s)
	if s.Terminating && !s.Forced && slices.ContainsFunc(codesOf(s), shoot.ErrorCode.AllowsForce) {
		e.remedy("Or delete it by force, which may leave resources at its provider",
			x.kubectl("annotate", e.Object, "confirmation.gardener.cloud/force-deletion=true"))
	}
}

// dataRemedies adds what helps with lost data, with a restore that has failed, and with a move that does not begin.
func (x *explainer) dataRemedies(e *Explanation, s shoot.Shoot) {
	hasBackups := object.Find(s.Health.Conditions, shoot.BackupReady).Type != ""
	op := s.Status.Operation
	switch {
	case s.Terminating:
	case s.Restore.ID != "" && (op.State == shoot.Failed || op.State == shoot.Error):
		e.remedy("See which moments can be restored", x.espalier("backup", "list", s.Key.String()))
		if !s.HasLostData() {
			e.remedy("Or take the restore back", x.kubectl("annotate", e.Object, backup.RestoreAnnotation+"-"))
		}
	case s.HasLostData() && hasBackups && s.Restore.ID == "":
		e.remedy("Restore it from its last backup", x.espalier("restore", "shoot/"+s.Key.Name, "-n", s.Key.Namespace))
	case s.ReportedObstacleToMove() != "":
		patch := fmt.Sprintf(`{"spec":{"seedName":%q}}`, s.Seed)
		e.remedy("Call the move off", x.kubectl("patch", e.Object, "--subresource=binding", "--type=merge", "-p", patch))
	}
}

// missedSchedules adds a maintenance or a scheduled hibernation that was due, and has not happened.
func (x *explainer) missedSchedules(e *Explanation, s shoot.Shoot) {
	if why := s.Maintenance.Failure; why != "" {
		if !e.Trouble {
			e.because(shoot.MaintenanceFailed, why, true)
		}
		e.then("Maintenance is tried again in the next window.")
		e.remedy("Once the cause is put right, run maintenance now",
			x.kubectl("annotate", e.Object, "gardener.cloud/operation=maintain"))
	}
	if skipped := skippedSchedule(s); skipped.Status != "" {
		if !e.Trouble {
			e.because(skipped.Reason, skipped.Message, true)
		}
		e.then("The schedule is tried again when it next rings.")
		patch := fmt.Sprintf(`{"spec":{"hibernation":{"enabled":%t}}}`, !s.Hibernation.Enabled)
		e.remedy("Once the cause is put right, do it now", x.kubectl("patch", e.Object, "--type=merge", "-p", patch))
	}
}

// skippedSchedule returns the constraint that says that a hibernation schedule was not followed, if there is one.
func skippedSchedule(s shoot.Shoot) object.Condition {
	return object.Find(s.Health.Constraints, shoot.ScheduleFollowed)
}

// deadlines asks each open step how long it will wait for its extension.
func (x *explainer) deadlines(e *Explanation, f shoot.Facts) {
	done := f.Attempt.Outcomes()
	for _, step := range shoot.Flow(f) {
		due, outcome := step.Deliver(f, nil, x.Now)
		if done.Permit(step) && len(due) == 0 && !outcome.Until.IsZero() {
			e.expect(outcome.Until, fmt.Sprintf("%s fails, unless it is done by then.", step.Title))
		}
	}
}

func blamesSpec(e shoot.StepError) bool {
	return e.Step == shoot.DeployControlPlane && slices.Contains(e.Codes, shoot.ConfigurationProblem)
}

// badCondition returns the first health condition that is not good, if any. The control
// plane's comes first, because it says why an API server does not answer.
func badCondition(s shoot.Shoot) object.Condition {
	if plane := object.Find(s.Health.Conditions, shoot.ControlPlaneHealthy); plane.Status == object.False {
		return plane
	}
	return object.First(s.Health.Conditions, func(c object.Condition) bool {
		return c.Status == object.False || c.Status == object.Unknown
	})
}

// extensions adds the extension objects that have a problem. If the caller may
// read the ControllerInstallations, it also adds the extensions that are not ready.
func (x *explainer) extensions(ctx context.Context, e *Explanation, f visibleFacts) error {
	for _, o := range f.Objects {
		problem := o.Problem()
		if problem == "" {
			continue
		}
		if o.Error != nil && len(o.Error.Codes) > 0 {
			problem += " (" + join(o.Error.Codes) + ")"
		}
		e.Blockers = append(e.Blockers, &Explanation{
			Object:  objectOf(object.Kind(o.Kind), o.Key),
			Message: problem,
			Trouble: o.Error != nil,
		})
	}
	if !f.gardenComplete || f.Shoot.Status.Operation.State == shoot.Succeeded {
		return nil
	}
	var blockers []object.Ref
	var lacking []extension.Resource
	for _, need := range f.UnreadyNeeds() {
		if i := f.InstallationOf(f.Server(need)); i.Exists() {
			blockers = append(blockers, object.Ref{Kind: object.ControllerInstallation, Key: i.Key})
		} else if !f.Server(need).Exists() {
			lacking = append(lacking, need)
		}
	}
	if len(lacking) > 0 {
		e.then(simulationHint)
		e.remedy(fmt.Sprintf("Register an extension that serves %s; these exist", join(lacking)),
			x.list("controllerregistrations"))
	}
	slices.SortFunc(blockers, func(a, b object.Ref) int { return a.Key.Compare(b.Key) })
	return x.block(ctx, e, slices.Compact(blockers)...)
}
