package insight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

func (x *explainer) shoot(ctx context.Context, e *Explanation) error {
	refused := x.watchRefusals()
	f, err := x.Shoots.Facts(ctx, e.key(), ports.Cached)
	s := f.Shoot
	if e.meta = s.Meta; err != nil || !s.Exists() {
		return err
	}
	e.shootFacts(s)
	if s.Seed == "" {
		return x.placement(ctx, e, refused)
	}
	if !f.Seed.Exists() && !refused(object.Seed) {
		e.judge(object.Verdict{Reason: unserved, Message: fmt.Sprintf("Seed %q does not exist.", s.Seed)}, true)
		e.then("It goes on as soon as that Seed exists and is served.")
		e.remedy("A Shoot cannot move. Add the Seed, or create the Shoot again on one of these", x.list("seeds"))
		return nil
	}
	if f.Seed.Status.Ready.Status != object.True {
		e.judge(object.Verdict{Reason: unserved, Message: fmt.Sprintf("Nothing works on it while Seed %q is not served.", s.Seed)}, true)
		return x.block(ctx, e, seedRef(s.Seed))
	}
	if x.neverTakenUp(s) {
		e.judge(object.Verdict{Reason: unserved, Message: untouched}, true)
		return nil
	}
	known := !refused()
	site, reached := x.site(ctx, f.Seed)
	if f.NoRoom = s.ReportedNoRoom(); reached {
		if f.Attempt, err = site.Attempts.Attempt(ctx, s.Meta); err != nil {
			return err
		}
		if f.Objects, err = site.ShootObjects.Objects(ctx, s.Status.TechnicalID); err != nil {
			return err
		}
	}
	d := x.decideShoot(f, known && reached && !refused())
	x.concludeShoot(e, f, d)
	if f.Seed.EmergencyStop {
		return x.block(ctx, e, seedRef(s.Seed))
	}
	if err := x.awaitDeletion(ctx, e, d.Verdict.Blockers...); err != nil {
		return err
	}
	return x.extensions(ctx, e, f, known)
}

func seedRef(name seed.Name) object.Ref {
	return object.Ref{Kind: object.Seed, Key: object.Key{Name: string(name)}}
}

func (e *Explanation) shootFacts(s shoot.Shoot) {
	e.fact("Seed", string(s.Seed))
	if op := s.Status.Operation; op.Type != "" {
		e.fact("Operation", fmt.Sprintf("%s %s, as of %s", op.Type, op.State, date(op.Updated)))
	}
	e.fact("Error codes", join(codesOf(s)))
	if s.Status.Hibernated {
		e.fact("Hibernated", "yes")
	}
	if s.Maintenance.Failure != "" {
		e.fact("Maintenance", fmt.Sprintf("Failed, as of %s: %s", date(s.Maintenance.Last), s.Maintenance.Failure))
	}
	if s.Status.Operation.State == shoot.Succeeded { // Until then, they only repeat that it has not.
		e.fact("Health", string(s.Summary()))
		for _, c := range slices.Concat(s.Health.Conditions, s.Health.Constraints) {
			if c.Status != object.True && c.Reason != object.KeepsFailing || c.Type == shoot.Simulated {
				e.condition(c)
			}
		}
	}
}

func codesOf(s shoot.Shoot) (codes []shoot.ErrorCode) {
	for _, failure := range s.Status.Errors {
		codes = append(codes, failure.Codes...)
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

func (x *explainer) placement(ctx context.Context, e *Explanation, refused func(...object.Kind) bool) error {
	p, err := x.Shoots.Placement(ctx, e.key())
	switch d := shoot.Schedule(p, x.Now); {
	case p.Shoot.OwnScheduler:
		e.judge(object.Verdict{Reason: unserved, Message: "It waits for the scheduler that spec.schedulerName names."}, true)
	case d.Verdict.Reason == shoot.SchedulingSuccessful && !refused(object.Shoot):
		e.judge(object.Verdict{Reason: unserved, Message: "It waits for the scheduler."}, false)
		e.pending(shootChanges(d))
	default:
		if e.judge(d.Verdict, true); d.Verdict.Reason == shoot.SchedulingSuccessful {
			e.judge(reported(p.Shoot).Verdict, true)
		}
		e.then("It is placed as soon as a Seed fits.")
		e.remedy("Change the Shoot to fit one of the Seeds, or add one", x.list("seeds"))
	}
	return err
}

// decideShoot asks the rule as the Seed's process would. If facts are missing, a decision
// to write a status proves nothing, and the last one that the process wrote counts.
func (x *explainer) decideShoot(f shoot.Facts, complete bool) shoot.Decision {
	policy := x.Policy.Shoots
	policy.Self = f.Seed.Status.Operator
	if status := f.Shoot.Status; status.Operation.State == shoot.Processing { // It may not be the one that gives the heartbeat.
		policy.Self.ID = status.Operator.ID
	}
	d := shoot.Decide(f, policy, x.Now)
	writes := slices.ContainsFunc(d.Changes, func(c shoot.Change) bool { _, is := c.(shoot.SetStatus); return is })
	if !complete && (writes || d.Verdict.Reason == shoot.BackingOff && f.Shoot.Status.Operation.State == shoot.Error) {
		return reported(f.Shoot)
	}
	return d
}

func reported(s shoot.Shoot) shoot.Decision {
	op := s.Status.Operation
	reason := map[shoot.State]object.Reason{
		shoot.Processing: shoot.UnderWay, shoot.Succeeded: shoot.UpToDate, shoot.Error: shoot.BackingOff,
		shoot.Failed: shoot.Parked, shoot.Aborted: shoot.Interrupted, shoot.Pending: shoot.Blocked,
	}[op.State]
	if s.ReportedNoRoom() != "" {
		reason = shoot.NoRoom
	}
	return object.Because[shoot.Change](cmp.Or(reason, shoot.Accepted), cmp.Or(op.Description, "No operation has begun."))
}

func (x *explainer) concludeShoot(e *Explanation, f shoot.Facts, d shoot.Decision) {
	s, again := f.Shoot, time.Time{}
	if d.Again > object.AtOnce {
		again = x.Now.Add(d.Again)
	}
	e.judge(d.Verdict, true)
	switch d.Verdict.Reason {
	case shoot.UpToDate:
		if e.Trouble = false; ailment(s).Status != "" {
			e.judge(object.Verdict{Reason: unhealthy, Message: ailment(s).Message}, true)
		}
		e.expect(again, "It is reconciled again.")
		x.calendar(e, s)
	case shoot.Parked:
		e.then("Nothing, until it is edited or retried.")
		if slices.ContainsFunc(s.Status.Errors, blamesSpec) {
			e.remedy("Correct the spec of "+e.String(), x.kubectl("edit", e.Object))
		}
		e.remedy("Once the cause is put right, retry "+e.String(), x.kubectl("annotate", e.Object, "gardener.cloud/operation=retry"))
	case shoot.BackingOff:
		e.expect(again, "The operation is retried.")
	case shoot.Skipped:
		if e.then("Nothing, until the annotation is removed."); !f.Seed.EmergencyStop {
			e.remedy("Stop ignoring "+e.String(), x.kubectl("annotate", e.Object, "shoot.gardener.cloud/ignore-"))
		}
	case shoot.NoRoom:
		e.then("It starts as soon as another control plane stops.")
		e.remedy("Find a Shoot to hibernate or delete", x.list("shoots", "-A", "--field-selector", "spec.seedName="+string(s.Seed)))
	case shoot.Blocked:
		e.then("It goes on as soon as that has changed.")
	default:
		e.Trouble = len(s.Status.Errors) > 0
		e.then("The operation goes on.")
		x.deadlines(e, f)
	}
	if s.Terminating && !s.Forced && slices.ContainsFunc(codesOf(s), shoot.ErrorCode.AllowsForce) {
		e.remedy("Or delete it by force, which may leave resources at its provider", x.kubectl("annotate", e.Object, "confirmation.gardener.cloud/force-deletion=true"))
	}
}

// calendar adds what was due at a set time, and has not happened.
func (x *explainer) calendar(e *Explanation, s shoot.Shoot) {
	if why := s.Maintenance.Failure; why != "" {
		if !e.Trouble {
			e.judge(object.Verdict{Reason: shoot.MaintenanceFailed, Message: why}, true)
		}
		e.then("Maintenance is tried again in the next window.")
		e.remedy("Once the cause is put right, run maintenance now", x.kubectl("annotate", e.Object, "gardener.cloud/operation=maintain"))
	}
	if skipped := skippedAlarm(s); skipped.Status != "" {
		if !e.Trouble {
			e.judge(object.Verdict{Reason: skipped.Reason, Message: skipped.Message}, true)
		}
		e.then("The schedule is tried again when it next rings.")
		patch := fmt.Sprintf(`{"spec":{"hibernation":{"enabled":%t}}}`, !s.Hibernation.Enabled)
		e.remedy("Once the cause is put right, do it now", x.kubectl("patch", e.Object, "--type=merge", "-p", patch))
	}
}

func skippedAlarm(s shoot.Shoot) object.Condition {
	return object.Find(s.Health.Constraints, shoot.ScheduleFollowed)
}

// deadlines asks each open step how long it will wait for its extension.
func (x *explainer) deadlines(e *Explanation, f shoot.Facts) {
	done := f.Attempt.Outcomes()
	for _, step := range shoot.Flow(f) {
		if due, outcome := step.Deliver(f, nil, x.Now); done.Permit(step) && len(due) == 0 && !outcome.Until.IsZero() {
			e.expect(outcome.Until, fmt.Sprintf("%s fails, unless it is done by then.", step.Name))
		}
	}
}

func blamesSpec(e shoot.StepError) bool {
	return e.Step == shoot.DeployControlPlane && slices.Contains(e.Codes, shoot.ConfigurationProblem)
}

// ailment is the first condition that care has found to be bad, if any. The control
// plane's comes first, because it has the cause for which an API server does not answer.
func ailment(s shoot.Shoot) object.Condition {
	if plane := object.Find(s.Health.Conditions, shoot.ControlPlaneHealthy); plane.Status == object.False {
		return plane
	}
	return object.First(s.Health.Conditions, func(c object.Condition) bool { return c.Status == object.False || c.Status == object.Unknown })
}

// extensions adds the extension objects that are not well and, if the catalog is known, the extensions that are not ready.
func (x *explainer) extensions(ctx context.Context, e *Explanation, f shoot.Facts, catalogKnown bool) error {
	for _, o := range f.Objects {
		if problem := o.Problem(); problem != "" {
			if o.Error != nil && len(o.Error.Codes) > 0 {
				problem += " (" + join(o.Error.Codes) + ")"
			}
			e.Blockers = append(e.Blockers, &Explanation{Object: objectOf(object.Kind(o.Kind), o.Key), Message: problem, Trouble: o.Error != nil})
		}
	}
	if !catalogKnown || f.Shoot.Status.Operation.State == shoot.Succeeded {
		return nil
	}
	var blockers []object.Ref
	for _, need := range f.UnreadyNeeds() {
		if i := f.InstallationOf(f.Server(need)); i.Exists() {
			blockers = append(blockers, object.Ref{Kind: object.ControllerInstallation, Key: i.Key})
		} else if !f.Server(need).Exists() {
			e.remedy(fmt.Sprintf("Register an extension that serves %s; these exist", need), x.list("controllerregistrations"))
		}
	}
	slices.SortFunc(blockers, func(a, b object.Ref) int { return a.Key.Compare(b.Key) })
	return x.block(ctx, e, slices.Compact(blockers)...)
}
