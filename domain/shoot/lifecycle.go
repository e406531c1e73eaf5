package shoot

import (
	"cmp"
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
)

// The reasons of a Shoot's verdicts.
const (
	// UnderWay: an attempt is open, so the steps of its flow are to be run.
	UnderWay object.Reason = "UnderWay"
	// Accepted: the Shoot gets its finalizer.
	Accepted object.Reason = "Accepted"
	// Starting: a new attempt begins.
	Starting object.Reason = "Starting"
	// Interrupted: another process began the operation, so it is marked as Aborted.
	Interrupted object.Reason = "Interrupted"
	// Blocked: a precondition of the operation is not met.
	Blocked object.Reason = "Blocked"
	// BackingOff: the last attempt has failed, and the next is not due yet.
	BackingOff object.Reason = "BackingOff"
	// Skipped: an annotation on the Shoot or its Seed stops reconciliation.
	Skipped object.Reason = "Skipped"
	// NoRoom: the Seed cannot run another control plane.
	NoRoom object.Reason = "NoRoom"
	// Parked: the operation is Failed, and is not retried until somebody edits the Shoot or asks for it.
	Parked object.Reason = "Parked"
	// UpToDate: the last operation has succeeded, and the next is not due yet.
	UpToDate object.Reason = "UpToDate"
	// Released: the deletion is over, and the Shoot loses its finalizer.
	Released object.Reason = "Released"
)

const (
	recheckPreconditions = 15 * time.Second
	// A process has this long after its start to give a Seed the first heartbeat, before Shoots report an error.
	firstHeartbeatPatience = 30 * time.Second
	firstBackoff           = 5 * time.Second
	maxBackoff             = 5 * time.Minute
)

// Policy is the operator's configuration of the lifecycle.
type Policy struct {
	// Self is the process that decides.
	Self object.Operator
	// Started is when it began.
	Started time.Time
	// SyncPeriod is the time from a success to the next operation.
	SyncPeriod time.Duration
	// RetryDuration is how long errors are retried before they count as Failed.
	RetryDuration time.Duration
	// RespectOverrides lets every Shoot be ignored or have a longer sync period, not only those in namespace garden.
	RespectOverrides bool
	// InMaintenanceOnly repeats operations in each Shoot's window, not every SyncPeriod.
	InMaintenanceOnly bool
	// HeartbeatElsewhere is true for a process that leaves its Seeds' heartbeats to another.
	HeartbeatElsewhere bool
}

// Facts is everything that Decide reads.
type Facts struct {
	Shoot Shoot
	// Project is the name of the namespace's Project; empty if it has none.
	Project string
	// MissingProfile names the Shoot's CloudProfile if that does not exist.
	MissingProfile string
	// MissingSetting says which ConfigMap, or which of its keys, the Shoot's Settings lack. Only the steps read it.
	MissingSetting string
	extension.Catalog
	// GardenIdentity matters only until the Shoot has its own.
	GardenIdentity string
	// Attempt is stored on the Seed, and absent once an operation has ended for good.
	Attempt Attempt
	// NoRoom says why the Seed could not start the Shoot's control plane; see ControlPlane.NoRoom.
	NoRoom  string
	Hosting Hosting
	// Objects are the extension objects in its namespace on the Seed. Only the steps read them.
	Objects []ExtensionObject
	// BackedUp is true if its Seed has a store for backups.
	BackedUp bool
	// Backup is gathered only for a Shoot that moves or is being restored.
	Backup backup.Record
}

// Attempt is one try at an operation. It spans many passes, and timeouts and
// backoff derive from it. The zero value is an absent one.
type Attempt struct {
	Generation int64
	Started    time.Time
	// Number counts the tries at this generation, from 1.
	Number int
	// Done are the steps that need not run again, and Advanced is when the last one joined them.
	Done     []StepName
	Advanced time.Time
	// FailedStart says why the control plane does not start with the Shoot's settings, once that is known.
	FailedStart string
}

// ID is unique among the attempts of one Shoot.
func (a Attempt) ID() string {
	return fmt.Sprintf("%d-%d-%d", a.Generation, a.Number, a.Started.UnixNano())
}

// lastProgress is when the attempt last finished a step, or else when it started. Timeouts count from then.
func (a Attempt) lastProgress() time.Time { return cmp.Or(a.Advanced, a.Started) }

func (a Attempt) backoff() time.Duration {
	return min(firstBackoff<<min(max(a.Number-1, 0), 10), maxBackoff)
}

// Decide says what a Shoot on one of our Seeds needs next. Each decision writes
// the Shoot at most once, so that every write can name the revision it saw.
func Decide(f Facts, policy Policy, now time.Time) Decision {
	s, op := f.Shoot, f.Shoot.Status.Operation
	switch {
	case !s.Exists(), s.Terminating && !s.Protected:
		return object.Because[Change](object.Gone, "The Shoot is gone.")
	case !s.Protected:
		return proceed(Accepted, "The Shoot gets its finalizer.", Protect{Shoot: s.Meta})
	case isStale(s, policy.Self):
		return AbortStale(s, policy.Self)
	}
	if d, held := holdForGuests(f, now); held {
		return d
	}
	switch {
	case s.Terminating && (s.Status.UID == "" || op.Type == Delete && op.State == Succeeded):
		return finishDeletion(s, now)
	case f.hasOpenAttempt():
		d := object.Because[Change](UnderWay, op.Description)
		d.Confirm = s.Terminating // The flow destroys the cluster's data.
		return d
	}
	if d, waits := whyNotStarting(f, policy, now); waits {
		return f.awaitingMove(d, now)
	}
	return start(f, policy.Self, now)
}

func whyNotStarting(f Facts, policy Policy, now time.Time) (d Decision, waits bool) {
	s := f.Shoot
	if d, notDue := whyNotDue(f, policy, now); notDue {
		return d, true
	}
	unmet := unmetPrecondition(f, policy)
	if unmet == "" && lacksOwnHeartbeat(f, policy) {
		unmet = fmt.Sprintf("Seed %q is not ready: it has had no heartbeat from this process.", s.Seed)
		if now.Sub(policy.Started) < firstHeartbeatPatience {
			d = object.Because[Change](Blocked, unmet)
			d.Again = time.Second
			return d, true
		}
	}
	if unmet != "" {
		d = blocked(s, unmet, now)
		d.Again = recheckPreconditions
		return d, true
	}
	needsRoom := !s.Terminating && !s.Hibernation.Enabled && f.typeToStart() != Migrate
	if f.NoRoom != "" && needsRoom {
		return awaitRoom(s, f.NoRoom, now), true
	}
	return d, false
}

func (f Facts) typeToStart() OperationType {
	if f.mayLeave() {
		return Migrate
	}
	return f.Shoot.nextType()
}

// hasOpenAttempt is true if an operation is in progress for the Shoot's present generation.
func (f Facts) hasOpenAttempt() bool {
	s := f.Shoot
	current := s.Status.ObservedGeneration == s.Generation && f.Attempt.Generation == s.Generation
	return s.Status.Operation.State == Processing && current
}

// AbortStale ends an operation that another process began and cannot finish.
func AbortStale(s Shoot, self object.Operator) Decision {
	if !isStale(s, self) {
		return Decision{}
	}
	op := s.Status.Operation
	op.State = Aborted
	return proceed(Interrupted, "The operation was cut short by a restart.", report(s, op)...)
}

// isStale is true for an operation that is Processing, and that another process has begun.
func isStale(s Shoot, self object.Operator) bool {
	return s.Status.Operation.State == Processing && s.Status.Operator.ID != self.ID
}

// unmetPrecondition names what must be put right before an operation can start.
// A deletion has all that it needs in the Shoot's status.
func unmetPrecondition(f Facts, policy Policy) string {
	s, heartbeatBy := f.Shoot, f.Seed.Status.Operator
	sameVersionServes := f.Seed.Status.Ready.Status == object.True && heartbeatBy.Version == policy.Self.Version
	switch {
	case s.Terminating:
		return ""
	case f.Project == "":
		return fmt.Sprintf("Namespace %q belongs to no Project.", s.Key.Namespace)
	case f.MissingProfile != "":
		return fmt.Sprintf("%s does not exist.", f.MissingProfile)
	case s.Status.ClusterIdentity == "" && f.GardenIdentity == "":
		return "The garden has no identity: ConfigMap kube-system/cluster-identity lacks the key cluster-identity."
	case !f.Seed.Exists():
		return seedMissing(s.Seed)
	case f.Seed.Terminating:
		return ""
	case policy.HeartbeatElsewhere && !sameVersionServes:
		// Another program's heartbeat, such as a gardenlet's, means that it works on the Shoots itself.
		return fmt.Sprintf("Seed %q is not ready: this process does not run the controller seed, "+
			"and no other of its version gives the heartbeat.", s.Seed)
	case f.Seed.Unready() != "":
		return fmt.Sprintf("Seed %q is not ready: %s.", s.Seed, f.Seed.Unready())
	}
	return ""
}

// lacksOwnHeartbeat is true if this process is to give the Seed's heartbeat, and has not yet. A deletion needs none.
func lacksOwnHeartbeat(f Facts, policy Policy) bool {
	isDeleting := f.Shoot.Terminating || f.Seed.Terminating
	return !isDeleting && !policy.HeartbeatElsewhere && f.Seed.Status.Operator.ID != policy.Self.ID
}

func start(f Facts, self object.Operator, now time.Time) Decision {
	s, status := f.Shoot, f.Shoot.Status
	attempt := Attempt{Generation: s.Generation, Started: now, Number: 1}
	if status.RetryCycleStart.IsZero() || !s.observedBy(self) || f.mayLeave() {
		status.RetryCycleStart = now
	} else if f.Attempt.Generation == s.Generation {
		attempt.Number = f.Attempt.Number + 1
	}
	text := textFor(f.typeToStart())
	status.Operation = Operation{Type: f.typeToStart(), State: Processing, Description: text.begin, Updated: now}
	status.ObservedGeneration, status.Operator = s.Generation, self
	if !s.Terminating {
		status = identify(status, f)
	}
	health := f.healthWithSimulated(now).without(seedHasRoom).without(readyForMigration)
	d := proceed(Starting, text.begin,
		SaveAttempt{Shoot: s.Meta, Attempt: attempt},
		SetStatus{Shoot: s, Status: status, Health: &health},
	)
	d.Events = []object.Event{object.Normal(object.Shoot, s.Meta, text.began, text.begin)}
	return d
}

// identify fills the fields that are set once and never change.
func identify(status Status, f Facts) Status {
	s := f.Shoot
	status.Seed, status.UID = s.Seed, s.UID
	if status.TechnicalID == "" {
		status.TechnicalID = TechnicalID(fmt.Sprintf("shoot--%s--%s", f.Project, s.Key.Name))
	}
	if status.ClusterIdentity == "" {
		status.ClusterIdentity = fmt.Sprintf("%s-%s-%s", status.TechnicalID, s.UID, f.GardenIdentity)
	}
	return status
}

func finishDeletion(s Shoot, now time.Time) Decision {
	done := Operation{Type: Delete, State: Succeeded, Progress: 100, Description: textFor(Delete).success, Updated: now}
	if changes := report(s, done); len(changes) > 0 {
		return proceed(Released, "Nothing was ever created for the Shoot.", changes...)
	}
	d := object.Because[Change](Released, done.Description)
	d.Changes = []Change{ForgetAttempt{Shoot: s.Meta}, Release{Shoot: s.Meta}}
	d.Confirm = true
	return d
}

// proceed returns a decision that makes the changes, and asks for the next pass at once.
func proceed(reason object.Reason, message string, changes ...Change) Decision {
	d := object.Because[Change](reason, message)
	d.Changes, d.Again = changes, object.AtOnce
	return d
}

// operationText has the descriptions and event reasons of one type of operation.
type operationText struct {
	begin, success           string
	began, succeeded, failed object.Reason
}

func textFor(t OperationType) operationText {
	switch t {
	case Delete:
		return operationText{
			begin:     "Deleting the Shoot cluster.",
			success:   "Shoot cluster has been successfully deleted.",
			began:     "Deleting",
			succeeded: "Deleted",
			failed:    "DeleteError",
		}
	case Migrate:
		return operationText{
			begin:     "Taking the Shoot cluster off its Seed.",
			success:   "Shoot cluster has left its Seed, and waits for the next.",
			began:     "PrepareMigration",
			succeeded: "MigrationPrepared",
			failed:    "MigrationPreparationFailed",
		}
	case Restore:
		return operationText{
			begin:     "Restoring the Shoot cluster on its new Seed.",
			success:   "Shoot cluster has been successfully restored.",
			began:     "Restoring",
			succeeded: "Restored",
			failed:    "ReconcileError",
		}
	}
	return operationText{
		begin:     "Reconciling the Shoot cluster.",
		success:   "Shoot cluster has been successfully reconciled.",
		began:     "Reconciling",
		succeeded: "Reconciled",
		failed:    "ReconcileError",
	}
}
