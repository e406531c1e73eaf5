package shoot

import (
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
)

// A provider's rate limit is tried again after this long, and up to half as long again.
const rateLimitPause = 10 * time.Minute

// whyNotDue returns the reason, if there is one, not to start an operation now.
func whyNotDue(f Facts, policy Policy, now time.Time) (Decision, bool) {
	s, op := f.Shoot, f.Shoot.Status.Operation
	var d Decision
	switch {
	case f.Seed.EmergencyStop:
		return skip(s, "The Seed is annotated to stop all reconciliations.", now), true
	case s.Ignored && policy.respects(s):
		return withClusterRefresh(skip(s, "The Shoot is annotated to be ignored.", now), s), true
	case !s.observedBy(policy.Self), f.mayLeave(), s.nextType() == Restore && op.Type != Restore:
		return d, false
	case op.State == Succeeded && f.BackedUp && s.WaitsForFirstSave():
		return d, false
	case op.State == Failed && !slices.ContainsFunc(s.Status.Errors, StepError.rateLimited):
		return withClusterRefresh(object.Because[Change](Parked, op.Description), s), true
	case op.State == Failed:
		earliest := op.Updated.Add(rateLimitPause)
		d = object.Because[Change](BackingOff, op.Description)
		d.Again = opening{earliest, earliest.Add(rateLimitPause / 2)}.moment(s.UID).Sub(now)
		d = withClusterRefresh(d, s)
	case op.State == Succeeded:
		d = object.Because[Change](UpToDate, op.Description)
		d.Again = policy.untilNextSync(s, now)
	case op.State == Error && f.awaitedExtensionsAreReady():
		return d, false
	case op.State == Error && len(s.Status.Errors) > 0:
		d = object.Because[Change](BackingOff, op.Description)
		d.Again = policy.spread(s, op.Updated.Add(f.Attempt.backoff()), retrySpread).Sub(now)
	}
	return d, d.Again > 0
}

// awaitedExtensionsAreReady is true if the last attempt has failed only for extensions that are ready by now.
func (f Facts) awaitedExtensionsAreReady() bool {
	errs := f.Shoot.Status.Errors
	return len(errs) == 1 && errs[0].Step == AwaitExtensions && f.CheckExtensions().done()
}

// withClusterRefresh keeps the Cluster object current, which is how extensions learn to pause.
func withClusterRefresh(d Decision, s Shoot) Decision {
	if s.Status.UID != "" {
		d.Changes = append(d.Changes, RefreshCluster{Shoot: s})
	}
	return d
}

func skip(s Shoot, why string, now time.Time) Decision {
	d := object.Because[Change](Skipped, why)
	if s.Status.Operation.Type == "" {
		d.Changes = report(s, Operation{Type: s.nextType(), State: Pending, Description: why, Updated: now})
	}
	return d
}

// observedBy is true if the last operation was for this spec and this version of Espalier.
func (s Shoot) observedBy(self object.Operator) bool {
	return s.Status.ObservedGeneration == s.Generation && s.Status.Operator.Version == self.Version
}

// respects is true if the Shoot's annotations may hold reconciliation off.
func (p Policy) respects(s Shoot) bool {
	return p.RespectOverrides || s.Key.Namespace == project.GardenNamespace
}

// untilNextSync returns the time until a Shoot that has succeeded is reconciled again; zero or less if it is due.
func (p Policy) untilNextSync(s Shoot, now time.Time) time.Duration {
	succeeded := s.Status.Operation.Updated
	if !p.InMaintenanceOnly && !s.Maintenance.Confined {
		period := p.SyncPeriod
		if p.respects(s) {
			period = max(period, s.SyncPeriod)
		}
		return p.spread(s, succeeded.Add(period), min(period, syncSpread)).Sub(now)
	}
	open := s.Maintenance.Window.pending(succeeded, now)
	restarted := s.Status.Operator.ID != p.Self.ID && p.Started.After(open.begin)
	switch {
	case restarted: // The process has started inside the window, so its Shoots are spread over what is left.
		open.begin = p.Started
	case !now.Before(open.begin): // The Shoot's timer has brought this pass, or an edit that need not wait.
		return 0
	}
	return open.turn(s.UID, now).Sub(now)
}
