package trouble

import (
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// recovered is the reason of the event that follows a report's end.
const recovered object.Reason = "Recovered"

const (
	// Grace is how long a report from before a restart stands while no pass has confirmed it.
	Grace = 15 * time.Second
	// A report is reworded at most this often, since a port number or a time can change its cause in every pass.
	rewordAfter = 20 * time.Second
	// An Event expires, usually an hour after it was last written.
	renewAfter = 10 * time.Minute
)

// Facts is everything that Decide reads.
type Facts struct {
	Key    object.TroubleKey
	Object object.Meta
	// InStatus and InEvent are the reports that stand.
	InStatus, InEvent object.Trouble
	// Failures has one for each part of the work on the object that fails, the oldest first.
	Failures []Failure
	// Inherited is when the reports were found to be there already. It is zero once a pass has succeeded.
	Inherited time.Time
}

// Lasting returns the failure to report, or an absent one.
func (f Facts) Lasting() Failure {
	return object.First(f.Failures, func(failure Failure) bool { return failure.Lasting })
}

// Change writes a report, or removes it.
type Change struct {
	Trouble object.Trouble
	Remove  bool
}

// Decision is the outcome of a rule about a report.
type Decision = object.Decision[Change]

// HasConditions is true for the kinds whose status can carry a report.
func HasConditions(kind object.Kind) bool {
	return slices.Contains([]object.Kind{object.Project, object.Shoot, object.Seed, object.ControllerInstallation}, kind)
}

// Decide keeps a report on an object for as long as a failure lasts.
func Decide(f Facts, now time.Time) Decision {
	switch {
	case !f.Object.Exists():
		return Decision{Changes: removals(f.InEvent)}
	case f.Lasting().Lasting && HasConditions(f.Key.About.Kind):
		return reportInStatus(f, now)
	case f.Lasting().Lasting:
		return ReportInEvent(f, now)
	case f.Inherited.IsZero():
		return removeReports(f)
	case len(f.Failures) > 0: // The next passes will tell whether the report is still true.
		return Decision{}
	case now.Sub(f.Inherited) < Grace:
		return Decision{Again: Grace - now.Sub(f.Inherited)}
	}
	return removeReports(f)
}

func reportInStatus(f Facts, now time.Time) Decision {
	var d Decision
	report := f.report(f.InStatus, now)
	wait := rewordAfter - now.Sub(f.InStatus.Updated)
	switch {
	case report.Message == f.InStatus.Message: // The status is up to date.
	case wait > 0:
		d.Again = wait
	default:
		d.Changes = []Change{{Trouble: report}}
		d.Events = []object.Event{f.Warning()}
	}
	d.Changes = append(d.Changes, removals(f.InEvent)...)
	return d
}

// ReportInEvent is for an object that has no conditions, or whose status cannot be written.
// The report is then the event too.
func ReportInEvent(f Facts, now time.Time) Decision {
	standing := f.InEvent
	if standing.UID != f.Object.UID {
		standing = object.Trouble{}
	}
	report := f.report(standing, now)
	report.InEvent = true
	due := standing.Updated.Add(renewAfter)
	if report.Message != standing.Message {
		due = standing.Updated.Add(rewordAfter)
	}
	if now.Before(due) {
		return Decision{Again: due.Sub(now)}
	}
	return Decision{Changes: []Change{{Trouble: report}}, Again: renewAfter}
}

// Warning is the event about the lasting failure.
func (f Facts) Warning() object.Event {
	return object.Warning(f.Key.About.Kind, f.Object, object.KeepsFailing, f.Lasting().Message)
}

// report returns the report to write. It keeps the Since of the existing one, which may be from before a restart.
func (f Facts) report(standing object.Trouble, now time.Time) object.Trouble {
	return object.Trouble{
		TroubleKey: f.Key,
		UID:        f.Object.UID,
		Message:    object.Excerpt(f.Lasting().Message),
		Since:      object.Earlier(standing.Since, f.Lasting().Since),
		Updated:    now,
	}
}

func removeReports(f Facts) Decision {
	d := Decision{Changes: removals(f.InEvent, f.InStatus)}
	if len(d.Changes) > 0 {
		message := fmt.Sprintf("What %s reported has stopped failing.", f.Key.Source)
		d.Events = []object.Event{object.Normal(f.Key.About.Kind, f.Object, recovered, message)}
	}
	return d
}

func removals(reports ...object.Trouble) []Change {
	var changes []Change
	for _, report := range reports {
		if report.UID != "" {
			changes = append(changes, Change{Trouble: report, Remove: true})
		}
	}
	return changes
}
