package shoot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// A waiting step fails once the attempt has finished no step for this long, unless its Outcome sets another limit.
const stepTimeout = 5 * time.Minute

// Errors count as lasting, and can make an operation Failed, only from this attempt on.
const minAttemptsToFail = 3

// Outcome is how a step ended in one pass. The zero value is success.
type Outcome struct {
	// WaitingFor says what the step cannot finish without.
	WaitingFor string
	// Failing is true if WaitingFor is a failure that keeps coming back. It is reported while the step waits on.
	Failing bool
	// Until, if set, is when the step wants another pass; it then sees to its own timeout.
	Until time.Time
	// Timeout replaces the usual one, and Code classifies running into it.
	Timeout time.Duration
	Code    ErrorCode
	// Poll is set if no watch will tell when the wait is over.
	Poll time.Duration
	// Write is a change to the Shoot that the step needs before it is done.
	Write Change
	Err   error
}

func (o Outcome) done() bool { return o.WaitingFor == "" && o.Err == nil && o.Write == nil }

// Outcomes has the outcome of each step that has run, by its ID.
type Outcomes map[StepName]Outcome

// Outcomes returns a successful outcome for each step that earlier passes have finished.
func (a Attempt) Outcomes() Outcomes {
	outcomes := Outcomes{}
	for _, step := range a.Done {
		outcomes[step] = Outcome{}
	}
	return outcomes
}

// Permit reports whether the step is to run: every need is met, and it is not done.
func (o Outcomes) Permit(step Step) bool {
	isUnmet := func(need StepName) bool { return !o.done(need) }
	return (step.Repeats || !o.done(step.Name)) && !slices.ContainsFunc(step.Needs, isUnmet)
}

func (o Outcomes) done(step StepName) bool {
	outcome, ran := o[step]
	return ran && outcome.done()
}

// Pass is the result of running a flow once.
type Pass struct {
	Outcomes Outcomes
	// Plane is the control plane as the pass left it.
	Plane ControlPlane
}

// Conclude turns a pass over an open attempt into status, events and the time
// of the next pass. Errors end the attempt only once no other step can progress.
func Conclude(f Facts, pass Pass, policy Policy, now time.Time) Decision {
	return concludeFlow(Flow(f), f, pass, policy, now)
}

func concludeFlow(flow []Step, f Facts, pass Pass, policy Policy, now time.Time) Decision {
	s := f.Shoot
	if errors.Is(pass.Outcomes[DeployControlPlane].Err, ErrNoRoom) { // Another Shoot has taken the last place.
		d := awaitRoom(s, pass.Plane.NoRoom, now)
		d.Again = object.AtOnce
		return d
	}
	t := tally{attempt: f.Attempt.after(flow, pass.Outcomes, now), now: now}
	for _, step := range flow {
		if outcome, ran := pass.Outcomes[step.Name]; ran {
			t.count(step, outcome)
		}
	}
	status := s.Status
	status.Operation.Progress, status.Operation.Updated = 100*len(t.attempt.Done)/len(flow), now
	isResolved := func(e StepError) bool { return pass.Outcomes.done(e.Step) }
	status.Errors = slices.DeleteFunc(slices.Clone(status.Errors), isResolved)
	access := pass.Plane.Access
	if access.URL != "" && !s.Terminating && s.nextType() != Migrate {
		status.URL, status.InternalURL = s.addresses(f.Seed.DNS, cmp.Or(access.SharedURL, access.URL))
		status.Issuer = access.Issuer
	}
	switch {
	case t.write != nil || len(t.waiting) > 0:
		return t.keepOpen(f, status)
	case len(t.failures) > 0:
		status.Errors = t.failures
		return fail(f, status, policy, now)
	}
	return succeed(f, status, policy, now)
}

// after returns the attempt with the steps that are done by now.
func (a Attempt) after(flow []Step, outcomes Outcomes, now time.Time) Attempt {
	before := len(a.Done)
	a.Done = nil
	for _, step := range flow {
		if outcomes.done(step.Name) {
			a.Done = append(a.Done, step.Name)
		}
	}
	if len(a.Done) > before {
		a.Advanced = now
	}
	return a
}

// tally sorts the outcomes of one pass into waits, failures and a write to the Shoot.
type tally struct {
	attempt   Attempt
	now, next time.Time
	waiting   []string
	failures  []StepError
	// failing are the errors of steps that keep waiting, such as for a component that is crash-looping.
	failing []StepError
	write   Change
}

func (t *tally) count(step Step, o Outcome) {
	timeout := cmp.Or(o.Timeout, stepTimeout)
	deadline := cmp.Or(o.Until, t.attempt.lastProgress().Add(timeout))
	switch {
	case o.done():
	case o.Err != nil:
		t.failures = append(t.failures, stepError(step, o.Err, t.now))
	case o.Write != nil:
		if t.write == nil {
			t.write = o.Write
		}
	case !t.now.Before(deadline):
		why := fmt.Sprintf("timed out after %v: %s", timeout, o.WaitingFor)
		t.failures = append(t.failures, o.stepError(step, why, t.now))
	default:
		t.waiting = append(t.waiting, step.Title+": "+o.WaitingFor)
		t.next = object.Earlier(t.next, deadline)
		if o.Poll > 0 {
			t.next = object.Earlier(t.next, t.now.Add(o.Poll))
		}
		if o.Failing {
			t.failing = append(t.failing, o.stepError(step, o.WaitingFor, t.now))
		}
	}
}

// stepError returns the error of a waiting step, with the outcome's code.
func (o Outcome) stepError(step Step, why string, now time.Time) StepError {
	failure := stepError(step, errors.New(why), now)
	if o.Code != "" {
		failure.Codes = []ErrorCode{o.Code}
	}
	return failure
}

// reportEarly adds this pass's errors to the status, though other steps keep the attempt open.
// It returns an event for each step that had no error before.
func (t *tally) reportEarly(s Shoot, status *Status) []object.Event {
	var events []object.Event
	for _, failure := range slices.Concat(t.failures, t.failing) {
		i := slices.IndexFunc(status.Errors, func(e StepError) bool { return e.Step == failure.Step })
		switch {
		case i < 0:
			status.Errors = append(status.Errors, failure)
			reason := textFor(status.Operation.Type).failed
			events = append(events, object.Warning(object.Shoot, s.Meta, reason, failure.Description))
		case status.Errors[i].Description != failure.Description:
			status.Errors[i] = failure
		}
	}
	return events
}

// keepOpen keeps the attempt open. It writes the Shoot at most once, so a step's own write goes first.
func (t *tally) keepOpen(f Facts, status Status) Decision {
	s, old := f.Shoot, f.Shoot.Status
	status.Operation.Description = strings.Join(t.waiting, "; ")
	d := object.Because[Change](UnderWay, status.Operation.Description)
	d.Again = t.next.Sub(t.now)
	if !slices.Equal(t.attempt.Done, f.Attempt.Done) {
		d.Changes = []Change{SaveAttempt{Shoot: s.Meta, Attempt: t.attempt}}
	}
	if t.write != nil {
		d.Changes, d.Again = append(d.Changes, t.write), object.AtOnce
		return d
	}
	d.Events = t.reportEarly(s, &status)
	sameErrors := slices.EqualFunc(status.Errors, old.Errors, func(a, b StepError) bool {
		return a.Description == b.Description
	})
	sameAddresses := status.URL == old.URL && status.InternalURL == old.InternalURL
	if !status.Operation.sameAs(old.Operation) || !sameErrors || !sameAddresses {
		d.Changes = append(d.Changes, SetStatus{Shoot: s, Status: status})
	}
	return d
}

// fail ends the attempt. The operation becomes Failed if a person must act or the retries are used up, and
// otherwise Error, which is retried.
func fail(f Facts, status Status, policy Policy, now time.Time) Decision {
	s := f.Shoot
	var descriptions []string
	for _, e := range status.Errors {
		descriptions = append(descriptions, strings.TrimSuffix(e.Description, "."))
	}
	message := strings.Join(descriptions, "; ") + "."
	outOfRetries := errorsPersist(f, status.Errors) && now.Sub(status.RetryCycleStart) > policy.RetryDuration
	var d Decision
	if slices.ContainsFunc(status.Errors, StepError.needsPerson) || outOfRetries {
		d = object.Because[Change](Parked, message)
		d.Again = object.AtOnce // The next pass knows whether a timer applies.
		status.Operation.State, status.RetryCycleStart = Failed, time.Time{}
	} else {
		d = object.Because[Change](BackingOff, message+" Operation will be retried.")
		status.Operation.State, d.Again = Error, f.Attempt.backoff()
	}
	status.Operation.Description = d.Verdict.Message
	d.Changes = []Change{SetStatus{Shoot: s, Status: status}}
	d.Events = []object.Event{object.Warning(object.Shoot, s.Meta, textFor(status.Operation.Type).failed, message)}
	// Extensions learn of the failure from the Cluster, unless writing that is what has failed.
	if !slices.ContainsFunc(status.Errors, func(e StepError) bool { return e.Step == DescribeCluster }) {
		s.Status = status
		d = withClusterRefresh(d, s)
	}
	return d
}

// errorsPersist is true if several attempts have been made, and a step that has failed now had failed before.
// The age of the retry cycle does not show that, because Espalier may have been down for most of it.
func errorsPersist(f Facts, failures []StepError) bool {
	return f.Attempt.Number >= minAttemptsToFail && slices.ContainsFunc(failures, func(e StepError) bool {
		return slices.ContainsFunc(f.Shoot.Status.Errors, func(earlier StepError) bool { return earlier.Step == e.Step })
	})
}

func succeed(f Facts, status Status, policy Policy, now time.Time) Decision {
	s, text := f.Shoot, textFor(status.Operation.Type)
	status.Operation.State, status.Operation.Description = Succeeded, text.success
	status.Errors = nil
	status.RetryCycleStart = time.Time{}
	status.Rotation = s.rotationAfterSuccess(now)
	if status.Operation.Type == Migrate {
		status.Seed = "" // This hands the Shoot to the Seed that its spec names.
	} else {
		status.Hibernated = s.Hibernation.Enabled
	}
	d := object.Because[Change](UpToDate, text.success)
	health := f.healthWithSimulated(now).awaitingCheck(now)
	d.Changes = []Change{SetStatus{Shoot: s, Status: status, Health: &health}, ForgetAttempt{Shoot: s.Meta}}
	d.Events = []object.Event{object.Normal(object.Shoot, s.Meta, text.succeeded, text.success)}
	s.Status = status
	if s.Terminating || s.isMoving() || s.waitsToLeave() {
		d.Again = object.AtOnce
	} else {
		d.Changes, d.Again = append(d.Changes, RefreshCluster{Shoot: s}), policy.untilNextSync(s, now)
	}
	return d
}
