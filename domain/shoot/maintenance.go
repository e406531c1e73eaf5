package shoot

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/espalier-project/espalier/domain/object"
)

// The reasons of verdicts and events on maintenance.
const (
	Maintained        object.Reason = "KubernetesVersionMaintenance"
	MaintenanceFailed object.Reason = "MaintenanceFailed"
	NothingDue        object.Reason = "NothingDue"
)

// Maintenance is a Shoot's spec.maintenance, with the result of its last maintenance.
type Maintenance struct {
	Window Window
	// Confined holds changes of the spec back until the window.
	Confined   bool
	AutoUpdate bool
	// Requested is true while the operation "maintain" is on the Shoot.
	Requested bool
	// Last is when maintenance last had something to report.
	Last time.Time
	// Failure says why that maintenance has failed, if it has.
	Failure string
}

// Class is a version's classification in a CloudProfile.
type Class string

// The classes of a version.
const (
	Unavailable Class = "unavailable"
	Preview     Class = "preview"
	Supported   Class = "supported"
	Deprecated  Class = "deprecated"
	Expired     Class = "expired"
)

// Offer is a Kubernetes version in a CloudProfile.
type Offer struct {
	Version string
	// Stages are in order. Without any, the version is supported.
	Stages []Stage
}

// Stage is a version's class from some time on.
type Stage struct {
	Class Class
	From  time.Time
}

// Offers are all versions of a CloudProfile.
type Offers []Offer

// ClassOf returns a version's class. One that is not on offer has expired.
func (offers Offers) ClassOf(version string, now time.Time) Class {
	i := slices.IndexFunc(offers, func(o Offer) bool { return o.Version == version })
	if i < 0 {
		return Expired
	}
	for _, stage := range slices.Backward(offers[i].Stages) {
		if !now.Before(stage.From) {
			return stage.Class
		}
	}
	if len(offers[i].Stages) > 0 {
		return Unavailable
	}
	return Supported
}

// Newest returns the highest version that fits, from the first of the classes that has one; or "".
func (offers Offers) Newest(fits func(*semver.Version) bool, now time.Time, classes ...Class) string {
	for _, class := range classes {
		var fitting semver.Collection
		for _, offer := range offers {
			v, err := semver.NewVersion(offer.Version)
			if err == nil && fits(v) && offers.ClassOf(offer.Version, now) == class {
				fitting = append(fitting, v)
			}
		}
		if len(fitting) > 0 {
			return slices.MaxFunc(fitting, (*semver.Version).Compare).Original()
		}
	}
	return ""
}

// Maintain updates a Shoot's Kubernetes version, at its turn in each window or on request.
func Maintain(s Shoot, offers Offers, now time.Time) Decision {
	if !s.Exists() || s.Terminating {
		return object.Because[Change](object.Gone, "The Shoot is gone or going.")
	}
	m := s.Maintenance
	d := object.Because[Change](NothingDue, "No maintenance is due.")
	version, result := nextVersion(s, offers, now)
	if m.Failure != "" && result.State == Succeeded && version == s.KubernetesVersion && !m.Requested {
		// The cause of the last failure is gone. The note keeps its old time, so that this window's maintenance still runs.
		result.Updated = m.Last
		d.Changes = []Change{NoteMaintenance{Shoot: s.Meta, Result: result}}
	}
	wait := m.Window.pending(m.Last, now).turn(s.UID, now).Sub(now)
	if wait > 0 && !m.Requested {
		d.Again = wait
		return d
	}
	note := NoteMaintenance{Shoot: s.Meta, Result: result}
	switch {
	case result.State == Failed:
		note.FailureReason = result.Description
		d = object.Because[Change](MaintenanceFailed, result.Description)
		d.Events = []object.Event{object.Warning(object.Shoot, s.Meta, MaintenanceFailed, result.Description)}
	case version != s.KubernetesVersion || m.Requested:
		d = object.Because[Change](Maintained, result.Description)
		d.Events = []object.Event{object.Normal(object.Shoot, s.Meta, Maintained, result.Description)}
	}
	if version != s.KubernetesVersion || m.Requested {
		d.Changes = []Change{s.update(version)}
	}
	if len(d.Events) > 0 {
		d.Changes = append(d.Changes, note)
	}
	d.Again = m.Window.pending(now, now).turn(s.UID, now).Sub(now)
	return d
}

func (s Shoot) update(version string) Update {
	return Update{
		Shoot:             s.Meta,
		KubernetesVersion: version,
		Retry:             s.Status.Operation.State == Failed,
		Tasks:             s.withTasks(append(DNSTasks(), InfrastructureTask)...),
	}
}

// nextVersion prefers a patch. Only an expired version without one moves to the next minor.
func nextVersion(s Shoot, offers Offers, now time.Time) (string, Operation) {
	result := Operation{State: Succeeded, Updated: now}
	result.Description = "Kubernetes " + s.KubernetesVersion + " needs no update."
	current, err := semver.NewVersion(s.KubernetesVersion)
	expired := offers.ClassOf(s.KubernetesVersion, now) == Expired
	if err != nil || !expired && !s.Maintenance.AutoUpdate {
		return s.KubernetesVersion, result
	}
	above := func(minors uint64) func(*semver.Version) bool {
		return func(v *semver.Version) bool {
			return v.Major() == current.Major() && v.Minor() == current.Minor()+minors && v.GreaterThan(current)
		}
	}
	next, why := offers.Newest(above(0), now, Supported, Deprecated), "automatic updates are on"
	if expired {
		next, why = cmp.Or(next, offers.Newest(above(1), now, Supported, Deprecated, Expired)), "it has expired"
	}
	switch {
	case next != "":
		result.Description = fmt.Sprintf("Updated Kubernetes from %s to %s, because %s.", current, next, why)
		return next, result
	case expired:
		result.State = Failed
		result.Description = fmt.Sprintf("Kubernetes %s has expired, "+
			"and the CloudProfile offers no later patch and no next minor.", current)
	}
	return s.KubernetesVersion, result
}
