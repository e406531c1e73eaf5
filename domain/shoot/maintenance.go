package shoot

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// The reasons of verdicts and events on maintenance.
const (
	Maintained        object.Reason = "KubernetesVersionMaintenance"
	imageMaintained   object.Reason = "MachineImageVersionMaintenance"
	MaintenanceFailed object.Reason = "MaintenanceFailed"
	NothingDue        object.Reason = "NothingDue"
)

// Maintenance is a Shoot's spec.maintenance, with the result of its last maintenance.
type Maintenance struct {
	Window Window
	// Confined holds changes of the spec back until the window.
	Confined bool
	// AutoUpdate is for the versions of Kubernetes, and AutoUpdateImages for those of machine images.
	AutoUpdate, AutoUpdateImages bool
	// Requested is true while the operation "maintain" is on the Shoot.
	Requested bool
	// Last is when maintenance last had something to report.
	Last time.Time
	// Failure says why that maintenance has failed, if it has.
	Failure string
}

// Maintain is DecideMaintenance for a caller who knows only the profile's versions of Kubernetes.
func Maintain(s Shoot, offers Offers, now time.Time) Decision {
	return DecideMaintenance(MaintenanceFacts{Shoot: s, Kubernetes: offers}, now)
}

// DecideMaintenance updates a Shoot's versions of Kubernetes and of machine images,
// at its turn in each window or on request.
func DecideMaintenance(f MaintenanceFacts, now time.Time) Decision {
	s, m := f.Shoot, f.Shoot.Maintenance
	switch {
	case !s.Exists() || s.Terminating:
		return object.Because[Change](object.Gone, "The Shoot is gone or going.")
	case f.ProfileMissing:
		return object.Because[Change](Blocked, f.Profile.String()+" does not exist.")
	}
	turn := s.nextMaintenance(now)
	var updates []VersionUpdate
	if !turn.After(now) || m.Failure != "" {
		updates = f.updatesAt(now)
	}
	if !turn.After(now) && (len(updates) > 0 || m.Requested) {
		return f.maintain(updates, now)
	}
	d := object.Because[Change](NothingDue, "No maintenance is due.")
	if m.Failure != "" && len(updates) == 0 {
		// The cause of the last failure is gone. The note keeps its old time, so that this window's maintenance still runs.
		result := Operation{State: Succeeded, Description: s.needsNoUpdate(), Updated: m.Last}
		d.Changes = []Change{NoteMaintenance{Shoot: s.Meta, Result: result}}
	}
	if !turn.After(now) {
		turn = s.maintenanceAfter(now)
	}
	d.Again = turn.Sub(now)
	return d
}

// nextMaintenance returns the first moment, from now on, at which the Shoot may be maintained.
func (s Shoot) nextMaintenance(now time.Time) time.Time {
	m := s.Maintenance
	if turn := m.Window.pending(m.Last, now).turn(s.UID, now); turn.After(now) && !m.Requested {
		return turn
	}
	return now
}

// maintenanceAfter returns the Shoot's turn in the window that follows a maintenance.
func (s Shoot) maintenanceAfter(done time.Time) time.Time {
	return s.Maintenance.Window.pending(done, done).turn(s.UID, done)
}

func (s Shoot) needsNoUpdate() string {
	return "Kubernetes " + s.KubernetesVersion + " needs no update."
}

// maintain makes the updates that are possible in one write, and reports all of them.
func (f MaintenanceFacts) maintain(updates []VersionUpdate, now time.Time) Decision {
	s := f.Shoot
	write := s.update(s.with(updates))
	write.Upgrade = s.upgradeByMaintenance(now, newVersions(updates))
	said := map[object.Reason][]string{}
	if len(updates) == 0 {
		said[Maintained] = []string{s.needsNoUpdate()}
	}
	for _, u := range updates {
		said[u.reason()] = append(said[u.reason()], u.sentence())
		for _, path := range f.retiredBy(u) {
			write.Clear = append(write.Clear, path)
			said[Maintained] = append(said[Maintained], fmt.Sprintf("Removed %s, which Kubernetes %s forbids.", path, u.To))
		}
	}
	d := reportMaintenance(s, said, now)
	d.Confirm = slices.ContainsFunc(updates, VersionUpdate.moves) // No version can go back.
	if d.Confirm || s.Maintenance.Requested {
		d.Changes = slices.Insert(d.Changes, 0, Change(write))
	}
	d.Again = s.maintenanceAfter(now).Sub(now)
	return d
}

func newVersions(updates []VersionUpdate) (names []string) {
	for _, u := range updates {
		if name := VersionName(u.Image, u.To); u.moves() && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (u VersionUpdate) reason() object.Reason {
	switch {
	case u.failed():
		return MaintenanceFailed
	case u.Image != "":
		return imageMaintained
	}
	return Maintained
}

// reportMaintenance puts sentences into status.lastMaintenance, and into one event for each reason.
func reportMaintenance(s Shoot, said map[object.Reason][]string, now time.Time) Decision {
	text := func(sentences []string) string { return object.Excerpt(strings.Join(sentences, " ")) }
	description := text(slices.Concat(said[Maintained], said[imageMaintained], said[MaintenanceFailed]))
	note := NoteMaintenance{Shoot: s.Meta, Result: Operation{State: Succeeded, Description: description, Updated: now}}
	d := object.Because[Change](Maintained, description)
	for _, reason := range []object.Reason{Maintained, imageMaintained} {
		if len(said[reason]) > 0 {
			d.Events = append(d.Events, object.Normal(object.Shoot, s.Meta, reason, text(said[reason])))
		}
	}
	if why := text(said[MaintenanceFailed]); why != "" {
		note.Result.State, note.FailureReason = Failed, why
		d.Verdict.Reason = MaintenanceFailed
		d.Events = append(d.Events, object.Warning(object.Shoot, s.Meta, MaintenanceFailed, why))
	}
	d.Changes = []Change{note}
	return d
}

// update returns the write that gives the Shoot the versions of after, which has the same pools in the same order.
func (s Shoot) update(after Shoot) Update {
	write := Update{
		Shoot:             s.Meta,
		KubernetesVersion: after.KubernetesVersion,
		Retry:             s.Status.Operation.State == Failed,
		Tasks:             s.withTasks(append(DNSTasks(), InfrastructureTask)...),
	}
	for i, pool := range after.Pools {
		if pool.KubernetesVersion != s.Pools[i].KubernetesVersion || pool.ImageVersion != s.Pools[i].ImageVersion {
			write.Pools = append(write.Pools, pool)
		}
	}
	return write
}
