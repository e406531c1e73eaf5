package shoot

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
)

// BackupReady is the condition of a Shoot whose Seed takes backups. Other Shoots do not have it.
const BackupReady object.ConditionType = "BackupReady"

// The reasons of BackupReady.
const (
	backupRecording     object.Reason = "Recording"
	backupStarting      object.Reason = "FirstSnapshot"
	backupFailing       object.Reason = "BackupFailing"
	backupBehind        object.Reason = "FallingBehind"
	backupSuperseded    object.Reason = "Superseded"
	backupAsleep        object.Reason = "SavedAsleep"
	backupAsleepNoStore object.Reason = "StoreUnreachable"
	backupNoSnapshot    object.Reason = "SnapshotFailing"
	backupNotSavedYet   object.Reason = "NotSavedYet"
	backupSaveFailed    object.Reason = "SaveFailed"
)

const (
	// backupCheckPeriod is also how often retention is applied.
	backupCheckPeriod = time.Hour
	recheckBackup     = backup.AtRisk / 2
	recheckStore      = time.Minute
)

// BackupFindings is everything that CheckBackup reads besides the Shoot.
type BackupFindings struct {
	// On is true if the Seed takes backups.
	On        bool
	Plane     ControlPlane
	Recording backup.Recording
	// Series is the Shoot's, unless StoreErr says why that is not known.
	Series   backup.Series
	StoreErr error
}

// HasBackup is true if the store has a snapshot of the control plane's present data.
func (f BackupFindings) HasBackup() bool {
	_, superseded := f.Series.CheckClaim(f.Plane.Copy)
	return f.Plane.Exists && superseded == nil && f.Series.Of(f.Plane.Copy).HasSnapshot()
}

// CheckBackup gives a Shoot its condition BackupReady.
func CheckBackup(s Shoot, f BackupFindings, now time.Time) Decision {
	d := object.Because[Change](Checked, "The condition of the Shoot's backups is up to date.")
	conditions := s.Health.Conditions
	switch {
	case !f.On:
		conditions = withoutType(conditions, BackupReady)
	case !f.Plane.Exists, s.Terminating:
	case f.Plane.Running && s.Hibernation.Enabled && s.hasNotedSleep(): // It is stopping.
	case f.Plane.Running && !f.Plane.Quiesced:
		conditions = s.withBackupCondition(f.whileRunning(now), now)
	case s.Status.Hibernated && s.Status.Operation.State != Processing:
		conditions = s.withBackupCondition(f.whileAsleep(s), now)
	}
	switch {
	case f.Recording.Failure != nil:
		d.Again = recheckBackup
	case f.StoreErr != nil:
		d.Again = recheckStore
	case f.On:
		d.Again = backupCheckPeriod
	}
	if !slices.Equal(conditions, s.Health.Conditions) {
		d.Changes = []Change{SetHealth{Shoot: s, Health: Health{Conditions: conditions, Constraints: s.Health.Constraints}}}
		d.Events = s.warnOfFailedChecks(Health{Conditions: conditions})
	}
	return d
}

// whileRunning returns an absent condition if the stored one is to stay.
func (f BackupFindings) whileRunning(now time.Time) object.Condition {
	switch r := f.Recording; {
	case errors.Is(r.Failure, backup.ErrSuperseded):
		return BackupReady.Is(object.False, backupSuperseded, "Nothing is backed up: "+r.Failure.Error())
	case r.IsFailing(now) && f.Plane.Components[Etcd].Ready:
		return backupFailure(r.Failure)
	case r.Failure == nil && r.SnapshotFailure != nil:
		message := "Writes are backed up, but a snapshot cannot be taken: " + r.SnapshotFailure.Error()
		return BackupReady.Is(object.False, backupNoSnapshot, object.Excerpt(message))
	case r.Failure == nil && r.Started:
		return BackupReady.Is(object.True, backupRecording, "Writes are backed up within seconds.")
	case f.StoreErr != nil:
		return backupFailure(f.StoreErr)
	case !f.HasBackup() && !r.IsFailing(now):
		return BackupReady.Is(object.Progressing, backupStarting, "The first snapshot is being taken.")
	}
	return object.Condition{}
}

func backupFailure(cause error) object.Condition {
	if errors.Is(cause, backup.ErrBehind) {
		return BackupReady.Is(object.False, backupBehind, "The backup is behind: "+cause.Error())
	}
	return BackupReady.Is(object.False, backupFailing, object.Excerpt("The backup is failing: "+cause.Error()))
}

func (f BackupFindings) whileAsleep(s Shoot) object.Condition {
	stored := object.Find(s.Health.Conditions, BackupReady)
	switch {
	case stored.Reason == backupSaveFailed:
		return stored
	case s.isSavedAsleep() && f.StoreErr != nil:
		message := "The hibernated cluster was backed up, but its store does not work now: " + f.StoreErr.Error()
		return BackupReady.Is(object.False, backupAsleepNoStore, object.Excerpt(message))
	case s.isSavedAsleep() && f.HasBackup():
		return savedAsleep()
	}
	return BackupReady.Is(object.False, backupNotSavedYet, "The store has no backup of the hibernated cluster yet.")
}

func savedAsleep() object.Condition {
	return BackupReady.Is(object.True, backupAsleep, "The hibernated cluster is backed up.")
}

// withBackupCondition returns the Shoot's conditions with c. A failure that goes on keeps its message for a minute,
// because its errors differ in detail, and each new wording would be a write to the garden.
func (s Shoot) withBackupCondition(c object.Condition, now time.Time) []object.Condition {
	stored := object.Find(s.Health.Conditions, BackupReady)
	goesOn := c.Status == object.False && c.Reason == stored.Reason && now.Sub(stored.Updated) < recheckStore
	if c.Type == "" || goesOn {
		return s.Health.Conditions
	}
	return object.With(s.Health.Conditions, c, now)
}

// isSavedAsleep is for a Shoot that runs nothing. It is true if all its writes have reached the store, even if that
// cannot be reached now.
func (s Shoot) isSavedAsleep() bool {
	reason := object.Find(s.Health.Conditions, BackupReady).Reason
	return s.Status.Hibernated && (reason == backupAsleep || reason == backupAsleepNoStore)
}

func (s Shoot) hasNotedSleep() bool {
	reason := object.Find(s.Health.Conditions, BackupReady).Reason
	return reason == backupAsleep || reason == backupSaveFailed
}

// backupTrouble returns why the Shoot's writes do not reach the store, or "". A backup that is only behind catches up
// once the cluster is stopped.
func (s Shoot) backupTrouble() string {
	c := object.Find(s.Health.Conditions, BackupReady)
	if c.Status != object.False || c.Reason == backupNoSnapshot || c.Reason == backupBehind {
		return ""
	}
	return c.Message
}

// WaitsForFirstSave is true for a hibernated Shoot that needs an operation in order to get a backup.
func (s Shoot) WaitsForFirstSave() bool {
	c := object.Find(s.Health.Conditions, BackupReady)
	return s.Status.Hibernated && c.Reason == backupNotSavedYet && !c.Updated.Before(s.Status.Operation.Updated)
}

// noteSleep returns the write that says whether a Shoot was saved before it hibernated, or nil if that is on record.
func (s Shoot) noteSleep(failure error, now time.Time) Change {
	c := savedAsleep()
	if failure != nil {
		message := "The cluster's last writes are not backed up, which each reconciliation tries again: " + failure.Error()
		c = BackupReady.Is(object.False, backupSaveFailed, object.Excerpt(message))
	}
	if object.Find(s.Health.Conditions, BackupReady).Reason == c.Reason {
		return nil
	}
	health := Health{Conditions: object.With(s.Health.Conditions, c, now), Constraints: s.Health.Constraints}
	return SetHealth{Shoot: s, Health: health}
}

// Settles returns the result of the Shoot's BackupTask, if that needs no job or can have none.
func (f BackupFindings) Settles(s Shoot) (result backup.Progress, settled bool) {
	result.Done = true
	switch {
	case !f.On:
		result.Err = fmt.Errorf("its Seed %q takes no backups", s.Seed)
	case f.StoreErr != nil:
		result.Err = f.StoreErr
	case s.BackupTask.Action == backup.Verify, f.Plane.Running:
		return backup.Progress{}, false
	case s.isSavedAsleep() && f.HasBackup():
		result.Message = "It is hibernated, and its backup has all its writes."
	default:
		result.Err = errors.New("its control plane does not run; a hibernated Shoot is saved when it is reconciled")
	}
	return result, true
}
