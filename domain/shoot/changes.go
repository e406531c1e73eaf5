package shoot

import (
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// Decision is the outcome of a rule about a Shoot.
type Decision = object.Decision[Change]

// Change is one write that a Shoot needs.
type Change interface{ isChange() }

type (
	// Protect adds the Shoot's finalizer.
	Protect struct{ Shoot object.Meta }
	// Release removes the Shoot's finalizer.
	Release struct{ Shoot object.Meta }
	// SetStatus writes the lifecycle's part of the status and, unless it is nil, the health.
	SetStatus struct {
		Shoot  Shoot
		Status Status
		Health *Health
	}
	// SetHealth writes the conditions and constraints.
	SetHealth struct {
		Shoot  Shoot
		Health Health
	}
	// SetLabel writes the status label.
	SetLabel struct {
		Shoot object.Meta
		Label Label
	}
	// Bind places the Shoot on a Seed.
	Bind struct {
		Shoot object.Meta
		Seed  seed.Name
	}
	// SetHibernation writes spec.hibernation.enabled, and Hibernation.AsleepSince.
	SetHibernation struct {
		Shoot       object.Meta
		Enabled     bool
		AsleepSince time.Time
	}
	// NoteAlarm records that the hibernation schedules have been followed up to a time.
	NoteAlarm struct {
		Shoot object.Meta
		At    time.Time
	}
	// Update sets the versions, and asks for a reconciliation, or a retry, in place of "maintain".
	Update struct {
		Shoot             object.Meta
		KubernetesVersion string
		Retry             bool
		Tasks             []Task
		// Pools are those whose ImageVersion or KubernetesVersion changes. Nothing else of them is written.
		Pools []Pool
		// Clear are the fields to remove from the spec.
		Clear []FieldPath
		// Upgrade is written unless it has no versions.
		Upgrade Upgrade
	}
	// NoteMaintenance writes status.lastMaintenance.
	NoteMaintenance struct {
		Shoot  object.Meta
		Result Operation
		// FailureReason is set if the result is Failed.
		FailureReason string
	}
	// SetTasks writes the tasks that are left.
	SetTasks struct {
		Shoot object.Meta
		Tasks []Task
	}
	// SetNodeRange writes spec.networking.nodes.
	SetNodeRange struct {
		Shoot object.Meta
		CIDR  string
	}
	// RefreshCluster brings the Cluster object on the Seed up to date, unless it is.
	RefreshCluster struct{ Shoot Shoot }
	// Trigger writes an extension object, and asks its extension to act on it.
	Trigger struct {
		Shoot Shoot
		Order Order
		// Seen is the object as the rule saw it.
		Seen    object.Meta
		Request Request
		// WithState gives the object the state that it had on the last Seed, and asks for "restore".
		WithState bool
	}
	// AskToMigrate asks an extension to let go of its object, without destroying anything.
	AskToMigrate struct {
		Object  ExtensionObject
		Request Request
	}
	// RemoveAnnotations takes off the Shoot what it has asked for.
	RemoveAnnotations struct {
		Shoot object.Meta
		Keys  []string
	}
	// Withdraw confirms an extension object's deletion, and deletes it.
	Withdraw struct {
		Object  ExtensionObject
		Request Request
	}
	// SaveAttempt stores the Shoot's attempt on its Seed.
	SaveAttempt struct {
		Shoot   object.Meta
		Attempt Attempt
	}
	// ForgetAttempt removes the Shoot's attempt from its Seed.
	ForgetAttempt struct{ Shoot object.Meta }
)

func (Protect) isChange()           {}
func (Release) isChange()           {}
func (SetStatus) isChange()         {}
func (SetHealth) isChange()         {}
func (SetLabel) isChange()          {}
func (Bind) isChange()              {}
func (SetHibernation) isChange()    {}
func (NoteAlarm) isChange()         {}
func (Update) isChange()            {}
func (NoteMaintenance) isChange()   {}
func (SetTasks) isChange()          {}
func (SetNodeRange) isChange()      {}
func (RefreshCluster) isChange()    {}
func (Trigger) isChange()           {}
func (Withdraw) isChange()          {}
func (SaveAttempt) isChange()       {}
func (ForgetAttempt) isChange()     {}
func (AskToMigrate) isChange()      {}
func (RemoveAnnotations) isChange() {}

// report returns the write that makes op the Shoot's last operation, if it is not already.
func report(s Shoot, op Operation) []Change {
	if op.sameAs(s.Status.Operation) {
		return nil
	}
	status := s.Status
	status.Operation = op
	change := SetStatus{Shoot: s, Status: status}
	if object.Find(s.Health.Constraints, seedHasRoom).Type != "" { // The Shoot now waits for something else.
		change.Health = new(s.Health.without(seedHasRoom))
	}
	return []Change{change}
}
