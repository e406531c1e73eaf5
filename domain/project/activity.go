package project

import (
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// Active is the reason of a verdict on a Project's activity.
const Active object.Reason = "Active"

// A watch that starts reports every object as created. Only a creation within this time counts as activity.
const recentCreation = time.Hour

// ActiveKinds returns the kinds of object whose changes can be activity.
func ActiveKinds() []object.Kind {
	return []object.Kind{object.Shoot, object.BackupEntry, object.Secret, object.InternalSecret, object.Quota}
}

// Sighting is a change to an object in a Project's namespace. Before is absent
// for a creation and After for a deletion.
type Sighting struct {
	Kind          object.Kind
	Before, After object.Meta
	// Bound is true if a binding's reference label was on the object before or after.
	Bound bool
}

// IsActivity reports whether the sighting shows that somebody uses p. That is so when a Shoot or a BackupEntry is
// created, deleted or given a new spec, and when a binding's credentials or Quota are created, deleted or written.
func IsActivity(s Sighting, p Project, now time.Time) bool {
	hasSpec := s.Kind == object.Shoot || s.Kind == object.BackupEntry
	switch {
	case !hasSpec && !s.Bound:
		return false
	case !s.After.Exists():
		return true
	case !s.Before.Exists():
		counted := !p.LastActivity.Before(s.After.Created)
		return now.Sub(s.After.Created) <= recentCreation && !counted
	case hasSpec:
		return s.Before.Generation != s.After.Generation
	default:
		return s.Before.Revision != s.After.Revision
	}
}

// NoteActivity moves p's activity timestamp to now, and never back. The API
// stores whole seconds, so a burst of activity costs one write a second.
func NoteActivity(p Project, now time.Time) Decision {
	if !p.Exists() {
		return object.Because[Change](object.Gone, "No Project has this namespace.")
	}
	d := object.Because[Change](Active, "The Project is in use.")
	now = now.Truncate(time.Second)
	if now.After(p.LastActivity) {
		d.Changes = []Change{RecordActivity{Project: p.Meta, At: now}}
	}
	return d
}
