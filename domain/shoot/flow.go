package shoot

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// StepName is what users read about a step in descriptions and errors.
type StepName string

// The steps of the flows.
const (
	CreateNamespace        StepName = "Creating the namespace on the Seed"
	DeployControlPlane     StepName = "Deploying the control plane"
	PublishCAs             StepName = "Publishing the certificate authorities"
	AwaitEtcd              StepName = "Waiting for etcd"
	AwaitAPIServer         StepName = "Waiting for kube-apiserver"
	AwaitControllerManager StepName = "Waiting for kube-controller-manager"
	AwaitStop              StepName = "Stopping the control plane"
	GrantAccess            StepName = "Granting access to admins and viewers"

	WithdrawCAs        StepName = "Withdrawing the certificate authorities"
	RemoveControlPlane StepName = "Removing the control plane"
	DeleteNamespace    StepName = "Deleting the namespace on the Seed"
)

// Step is one row of a flow. Every pass runs each step whose needs are met, so
// running one twice must do no harm.
type Step struct {
	Name  StepName
	Needs []StepName
}

// An attempt whose steps are still waiting after this long has failed.
const attemptTimeout = 5 * time.Minute

// Errors count as lasting, and can make an operation Failed, only from this attempt on.
const lastingFrom = 3

// Flow returns the steps of the Shoot's operation, each after those that it needs.
func Flow(s Shoot) []Step {
	if s.Terminating {
		return []Step{
			{Name: WithdrawCAs},
			{Name: RemoveControlPlane},
			{Name: DeleteNamespace, Needs: []StepName{RemoveControlPlane}},
		}
	}
	deploy := []Step{
		{Name: CreateNamespace},
		{Name: DeployControlPlane, Needs: []StepName{CreateNamespace}},
		{Name: PublishCAs, Needs: []StepName{DeployControlPlane}},
	}
	if s.Hibernation.Enabled {
		return append(deploy, Step{Name: AwaitStop, Needs: []StepName{DeployControlPlane}})
	}
	return append(deploy,
		Step{Name: AwaitEtcd, Needs: []StepName{DeployControlPlane}},
		Step{Name: AwaitAPIServer, Needs: []StepName{AwaitEtcd}},
		Step{Name: AwaitControllerManager, Needs: []StepName{AwaitAPIServer}},
		Step{Name: GrantAccess, Needs: []StepName{AwaitAPIServer}},
	)
}

// Outcome is how a step ended in one pass. The zero value is success.
type Outcome struct {
	// WaitingFor says what the step cannot finish without.
	WaitingFor string
	Err        error
}

func (o Outcome) done() bool { return o.WaitingFor == "" && o.Err == nil }

// Outcomes are those of the steps that ran in one pass.
type Outcomes map[StepName]Outcome

// Permit reports whether every need of the step is met.
func (o Outcomes) Permit(step Step) bool {
	return !slices.ContainsFunc(step.Needs, func(need StepName) bool { return !o.done(need) })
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
	s := f.Shoot
	if errors.Is(pass.Outcomes[DeployControlPlane].Err, ErrNoRoom) { // Another Shoot has taken the last place.
		d := awaitRoom(s, pass.Plane.NoRoom, now)
		d.Again = object.AtOnce
		return d
	}
	flow := Flow(s)
	left := f.Attempt.Started.Add(attemptTimeout).Sub(now)
	var done int
	var waiting []string
	var failures []StepError
	for _, step := range flow {
		switch outcome, ran := pass.Outcomes[step.Name]; {
		case !ran:
		case outcome.done():
			done++
		case outcome.Err != nil:
			failures = append(failures, stepError(step.Name, outcome.Err, now))
		case left <= 0:
			failures = append(failures, stepError(step.Name, fmt.Errorf("timed out after %v: %s", attemptTimeout, outcome.WaitingFor), now))
		default:
			waiting = append(waiting, fmt.Sprintf("%s: %s", step.Name, outcome.WaitingFor))
		}
	}

	status := s.Status
	status.Operation.Progress, status.Operation.Updated = 100*done/len(flow), now
	status.Errors = slices.DeleteFunc(slices.Clone(status.Errors), func(e StepError) bool { return pass.Outcomes.done(e.Step) })
	if pass.Plane.Exists {
		status.URL, status.Issuer = pass.Plane.Access.URL, pass.Plane.Access.Issuer
	}
	switch {
	case len(waiting) > 0:
		status.Operation.Description = strings.Join(waiting, "; ")
		return keepWaiting(s, status, left)
	case len(failures) > 0:
		status.Errors = failures
		return fail(f, status, policy, now)
	}
	return succeed(s, status, policy, now)
}

func keepWaiting(s Shoot, status Status, left time.Duration) Decision {
	d := object.Because[Change](UnderWay, status.Operation.Description)
	d.Again = left
	old := s.Status
	if !status.Operation.sameAs(old.Operation) || len(status.Errors) != len(old.Errors) || status.URL != old.URL {
		d.Changes = []Change{SetStatus{Shoot: s, Status: status}}
	}
	return d
}

func fail(f Facts, status Status, policy Policy, now time.Time) Decision {
	s := f.Shoot
	var descriptions []string
	for _, e := range status.Errors {
		descriptions = append(descriptions, e.Description)
	}
	message := strings.Join(descriptions, "; ") + "."
	var d Decision
	if slices.ContainsFunc(status.Errors, StepError.needsPerson) || lasting(f, status.Errors) && now.Sub(status.RetryCycleStart) > policy.RetryDuration {
		d = object.Because[Change](Parked, message)
		d.Again = object.AtOnce // The next pass knows whether a timer applies.
		status.Operation.State, status.RetryCycleStart = Failed, time.Time{}
	} else {
		d = object.Because[Change](BackingOff, message+" Operation will be retried.")
		status.Operation.State, d.Again = Error, f.Attempt.backoff()
	}
	status.Operation.Description = d.Verdict.Message
	d.Changes = []Change{SetStatus{Shoot: s, Status: status}}
	d.Events = []object.Event{object.Warning(object.Shoot, s.Meta, wordsFor(status.Operation.Type).failed, message)}
	return d
}

// lasting tells an error that stays from one that passes. An old cycle alone
// does not: Espalier may have been down for most of it.
func lasting(f Facts, failures []StepError) bool {
	return f.Attempt.Number >= lastingFrom && slices.ContainsFunc(failures, func(e StepError) bool {
		return slices.ContainsFunc(f.Shoot.Status.Errors, func(earlier StepError) bool { return earlier.Step == e.Step })
	})
}

func succeed(s Shoot, status Status, policy Policy, now time.Time) Decision {
	words := wordsFor(status.Operation.Type)
	status.Operation.State, status.Operation.Description = Succeeded, words.success
	status.Errors, status.RetryCycleStart, status.Hibernated = nil, time.Time{}, s.Hibernation.Enabled
	d := object.Because[Change](UpToDate, words.success)
	d.Changes = []Change{SetStatus{Shoot: s, Status: status, Health: new(s.Health.inDoubt(now))}, ForgetAttempt{Shoot: s.Meta}}
	d.Events = []object.Event{object.Normal(object.Shoot, s.Meta, words.succeeded, words.success)}
	if s.Status = status; s.Terminating {
		d.Again = object.AtOnce
	} else {
		d.Again = policy.untilNextSync(s, now)
	}
	return d
}
