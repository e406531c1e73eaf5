package shoot

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// ConfirmSeedIsOff is the annotation with which an operator names the Seed that a Shoot is to leave, and confirms that
// it runs nothing. The Shoot then moves without it, from its last backup.
const ConfirmSeedIsOff = "confirmation.espalier.dev/seed-is-off"

// readyForMigration is the constraint that is False while a Shoot waits to move, and absent otherwise.
const readyForMigration object.ConditionType = "ReadyForMigration"

// The answer of the Seed to which a Shoot is to move is polled, because no watch reports it.
const recheckArrival = time.Second

// Whereabouts returns the Seed that works on a Shoot, and the one to which it is to move, if any. It takes the Seeds
// in the spec, in the status and in ConfirmSeedIsOff. A Shoot is on one Seed at a time: it gets to the next only once
// the last has cleared the status, or is off.
func Whereabouts(inSpec, inStatus, off seed.Name) (on, destination seed.Name) {
	if inStatus == "" || inSpec == "" || inStatus == inSpec || inStatus == off {
		return inSpec, ""
	}
	return inStatus, inSpec
}

// IsLeftBehind is true for a control plane that was last ensured on another Seed than its Shoot is on. It must not run.
func IsLeftBehind(ensuredOn, shootOn seed.Name) bool {
	return ensuredOn != "" && shootOn != "" && ensuredOn != shootOn
}

// hasBegunToLeave is true from the start of Migrate to its success. Once extensions may have let go of their objects,
// the operation goes on even if the Shoot is bound to its old Seed again.
func (s Shoot) hasBegunToLeave() bool {
	op := s.Status.Operation
	return op.Type == Migrate && op.State != Succeeded
}

// waitsToLeave is true for a Shoot that is bound to another Seed, and is reconciled where it is until it can go there.
func (s Shoot) waitsToLeave() bool { return s.Destination != "" && s.nextType() == Reconcile }

func (f Facts) mayLeave() bool { return f.Shoot.waitsToLeave() && f.obstacleToLeaving() == "" }

func (s Shoot) isArriving() bool {
	op := s.Status.Operation
	leavesSeedThatIsOff := s.SeedIsOff != "" && s.SeedIsOff == s.Status.Seed && s.Seed != s.SeedIsOff
	hasLeft := op.Type == Migrate && op.State == Succeeded
	return leavesSeedThatIsOff || hasLeft || op.Type == Restore && op.State != Succeeded
}

func (s Shoot) isMoving() bool { return s.nextType() == Migrate || s.nextType() == Restore }

// ReadsBackupRecord is true if the rules need Facts.Backup.
func (s Shoot) ReadsBackupRecord() bool { return s.Destination != "" || s.isMoving() || s.WantsData() }

// ObjectionToDeletion says why the Shoot may not be deleted now, or returns "". Between two Seeds no extension has its
// objects, so a deletion would leave their resources behind.
func (s Shoot) ObjectionToDeletion() string {
	if s.Terminating || s.Status.Operation.State == Failed || !s.hasBegunToLeave() && !s.isArriving() {
		return ""
	}
	return "it is moving to another Seed; delete it once that has succeeded or Failed"
}

// ObjectionToMove says why the Shoot may not be bound to another Seed, or returns "".
func (s Shoot) ObjectionToMove() string {
	switch {
	case s.Status.UID == "":
		return "it cannot change before the Shoot has been created"
	case s.nextType() == Create:
		return "a Shoot can move only once its creation has succeeded"
	case s.isMoving(), s.Destination != "":
		return ""
	case object.Find(s.Health.Conditions, BackupReady).Type == "":
		return "a Shoot moves by way of its backup, and its Seed takes none"
	}
	return ""
}

// awaitingMove adds to a decision that starts nothing why the Shoot does not move.
func (f Facts) awaitingMove(d Decision, now time.Time) Decision {
	s := f.Shoot
	if !s.waitsToLeave() {
		return d
	}
	d.Again = object.Sooner(d.Again, recheckArrival)
	obstacle := f.obstacleToLeaving()
	writesStatus := slices.ContainsFunc(d.Changes, func(c Change) bool {
		_, is := c.(SetStatus)
		return is
	})
	if obstacle == "" || writesStatus {
		return d
	}
	message := object.Excerpt(fmt.Sprintf("The Shoot cannot move to Seed %q yet: %s.", s.Destination, obstacle))
	health := s.Health
	health.Constraints = object.With(health.Constraints, readyForMigration.Is(object.False, Blocked, message), now)
	if !slices.Equal(health.Constraints, s.Health.Constraints) {
		d.Changes = append(d.Changes, SetHealth{Shoot: s, Health: health})
	}
	return d
}

// ReportedObstacleToMove returns why the Shoot does not move, as its Seed has last said, or "".
func (s Shoot) ReportedObstacleToMove() string {
	return object.Find(s.Health.Constraints, readyForMigration).Message
}

func (f Facts) obstacleToLeaving() string {
	s, arrival := f.Shoot, f.Backup.Arrival
	switch {
	case !f.BackedUp:
		return "its Seed takes no backups"
	case s.Restore.ID != "":
		return "it is to be restored first"
	case s.HasLostData():
		return "its data are lost or damaged; restore it first"
	case s.backupTrouble() != "":
		return "its condition BackupReady is False"
	case len(f.Hosting.Guests) > 0:
		return "it hosts other Shoots"
	case len(f.needs(f.Provides)) > 0:
		return "its nodes run on the machine of this Seed"
	case arrival.Seed != s.Destination || arrival.Generation != s.Generation:
		return "that Seed has not answered"
	}
	return arrival.Obstacle
}

// ObstacleToArriving takes the catalog of the Seed to which the Shoot is to move, ControlPlane.NoRoom there, and
// why that Seed can restore nothing. It returns "" if that Seed can take the Shoot.
func (s Shoot) ObstacleToArriving(c extension.Catalog, noRoom, noRestores string) string {
	f := Facts{Shoot: s, Catalog: c}
	outcome := f.CheckExtensions()
	switch {
	case c.Seed.EmergencyStop:
		return "the reconciliations of that Seed are stopped"
	case noRestores != "":
		return "that Seed cannot restore control planes: " + noRestores
	case noRoom != "":
		return "that Seed has no room: " + strings.TrimSuffix(noRoom, ".")
	case outcome.Err != nil:
		return outcome.Err.Error()
	case slices.ContainsFunc(s.Orders(c), func(o Order) bool { return c.Provides(o.Resource) }):
		return "its nodes are not real, and would be on that Seed"
	}
	return outcome.WaitingFor
}

// restoresStateOf is true if an extension object is to get the state that it had on another Seed, or before its
// Seed's cluster was lost with the garden.
func (s Shoot) restoresStateOf(o ExtensionObject) bool {
	hasNeverSucceeded := o.Operation.Type == "" || o.Operation.Type == Restore && o.Operation.State != Succeeded
	return s.nextType() == Restore || s.Restore.IfLost && hasNeverSucceeded
}

// WasHandedOver is true for a Shoot that arrives from a Seed which has run Migrate, and so has saved a ShootState.
func (s Shoot) WasHandedOver() bool {
	return s.nextType() == Restore && s.SeedIsOff == "" && !s.Restore.IfLost
}

// migrate asks an extension to let go of its object, and waits until it has.
func (d *delivery) migrate(o ExtensionObject) Outcome {
	why := "its extension has not finished"
	switch {
	case o.Operation.Type == Migrate && o.Operation.State == Succeeded && !o.Pending:
		return Outcome{}
	case o.Terminating:
		return d.remove(o)
	case o.Request.Attempt != d.request.Attempt:
		d.changes, o.Request = append(d.changes, AskToMigrate{Object: o, Request: d.request}), d.request
	case o.Error != nil:
		why = "it reports an error: " + object.Excerpt(o.Error.Message)
	}
	limits := waitLimitsFor(o.Resource, d.Catalog)
	return d.await(o, "be migrated", "migration", why, limits.grace, limits.timeout)
}
