package shoot

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/backup"
)

// BackupOwner returns whose series the Shoot writes to.
func (s Shoot) BackupOwner() backup.Owner { return backup.Owner{Key: s.Key, UID: s.UID} }

// IsMigrating is true while the Shoot's operation takes it off its Seed.
func (s Shoot) IsMigrating() bool { return s.nextType() == Migrate }

// WantsData is true while the Shoot is to get its data from a backup.
func (s Shoot) WantsData() bool { return s.Restore.ID != "" || s.nextType() == Restore }

// NeedsData reports whether the control plane has yet to get the data that the Shoot wants. Once it has them, it may
// have taken writes, so no later attempt may replace them again.
func (f Facts) NeedsData(plane ControlPlane) bool {
	s, isWhole := f.Shoot, plane.Exists && plane.Damage == ""
	isExplicit := s.Restore.ID != "" && !s.Restore.IfLost
	return !isWhole || f.IsOldCopy(plane) || isExplicit && plane.Copy.Holder != s.Restore.HolderOn(s.Seed)
}

// IsOldCopy is true for a control plane that the Shoot once left behind on the Seed at which it is arriving again.
func (f Facts) IsOldCopy(plane ControlPlane) bool {
	switch {
	case f.Shoot.nextType() != Restore:
		return false
	case f.Backup.Supersedes(plane.Copy):
		return true
	case f.Shoot.Restore.IfLost: // A restored garden may lack a copy that has served.
		return false
	case f.Backup.Seed == "" && f.Backup.Made == backup.Copy{}:
		// Someone has deleted the record, so this is a guess: an old copy has been stopped, and a new one mostly runs.
		return plane.Exists && !plane.Running
	}
	return f.Backup.Lacks(plane.Copy) // It was made, but has never got on record, and so has never served.
}

// MustNotRun is true for a control plane on a Seed that the Shoot has left, or at which it has yet to arrive again.
func (f Facts) MustNotRun(plane ControlPlane) bool {
	s := f.Shoot
	// A Shoot that is only bound here again can still be bound elsewhere, without a hand-over of new writes.
	// One that is being deleted never arrives, and its deletion needs the control plane.
	isOnlyBound := IsLeftBehind(plane.Seed, s.Status.Seed) && !s.Terminating
	return IsLeftBehind(plane.Seed, s.Seed) || isOnlyBound || f.IsOldCopy(plane)
}

// Saving is how a step is to save a control plane's data.
type Saving struct {
	// Skip is true if there is nothing to save, or no way to. Refusal is then set if the operation must not go on.
	Skip    bool
	Refusal error
	// Quiesce stops all but etcd first, so that no write comes after the saved ones.
	Quiesce bool
	// HandOver also reads the backup back, and puts on record that it is complete.
	HandOver bool
	// Optional lets the operation go on if the data cannot be saved.
	Optional bool
}

// isBroken is true for a control plane whose etcd could not be started again.
func (p ControlPlane) isBroken() bool { return p.Damage != "" || p.Failures[Etcd] >= failuresToGoBack }

// SavingFor returns how one of the steps that save is to do so.
func (f Facts) SavingFor(step StepName, plane ControlPlane) Saving {
	s := f.Shoot
	isServing := plane.Running && !plane.Quiesced && !s.Hibernation.Enabled
	switch {
	case step == CheckStore || step == HandOverData:
		return f.savingForMove(step, plane)
	case !plane.Exists, step == SaveBeforeReplace && (!f.NeedsData(plane) || f.IsOldCopy(plane)):
		return Saving{Skip: true}
	case s.Terminating && !plane.HasServed && !plane.Components[Etcd].Ready:
		return Saving{Skip: true} // Nobody has used it, perhaps because it cannot start.
	case plane.isBroken():
		return Saving{Skip: !plane.Components[Etcd].Ready || !f.BackedUp, Optional: true}
	case step == SaveBeforeReplace && !f.BackedUp:
		return Saving{Skip: true, Refusal: Misconfigured("Seed %q has no backups, so these would be lost", s.Seed)}
	case step == SaveBeforeReplace && isServing && s.backupTrouble() != "":
		return Saving{Skip: true, Refusal: errors.New(s.backupTrouble())} // Stopping the cluster would be in vain.
	case step == SaveBeforeReplace:
		return Saving{Quiesce: true}
	case step == SaveRestored:
		return Saving{Skip: !f.BackedUp, Optional: true}
	case !plane.Running && s.isSavedAsleep() && (s.Terminating || !s.WantsData()):
		return Saving{Skip: true}
	case step == SaveBeforeDeletion:
		return Saving{Quiesce: !plane.Components[Etcd].Ready, Optional: s.Forced}
	}
	return Saving{Quiesce: true, Optional: true} // A store that is away must not keep a Shoot awake.
}

func (f Facts) savingForMove(step StepName, plane ControlPlane) Saving {
	switch {
	case !plane.Exists && len(f.Objects) == 0 && f.Backup.HandedOver:
		return Saving{Skip: true} // An earlier attempt has got as far as removing it.
	case (!plane.Exists || plane.isBroken()) && f.Shoot.Restore.ID != "":
		return Saving{Skip: true}
	case !plane.Exists || plane.isBroken():
		return Saving{Skip: true, Refusal: errors.New("the cluster's data are lost or damaged; " +
			"ask for `espalier restore`, and the Shoot moves with its backup")}
	}
	return Saving{Quiesce: step == HandOverData || !plane.Running || plane.Quiesced, HandOver: step == HandOverData}
}

// CheckStillSaved fails for a control plane that has served again since the attempt saved it, as it does after a
// replacement has failed. Only a new attempt saves it again.
func (f Facts) CheckStillSaved(plane ControlPlane) error {
	if plane.Running && !plane.Quiesced && !plane.isBroken() && !f.IsOldCopy(plane) {
		return errors.New("the cluster has served again since its data were saved")
	}
	return nil
}

// QuiescedSpec returns the control plane with nothing but its etcd running, and nothing else changed.
func (f Facts) QuiescedSpec(plane ControlPlane) ControlPlaneSpec {
	spec := f.StoppedSpec(plane)
	spec.KeepEtcd = true
	return spec
}

// StoppedSpec returns the control plane hibernated, and nothing else changed.
func (f Facts) StoppedSpec(plane ControlPlane) ControlPlaneSpec {
	spec := f.ControlPlaneSpec(true)
	if plane.LastServed != nil {
		spec.Settings, spec.KubernetesVersion = *plane.LastServed, plane.KubernetesVersion
	}
	return spec
}

// ServesAtOnce is true if a control plane that a restore or a move has stopped is to start again without waiting for
// other steps. A Shoot that is new to its Seed needs its infrastructure first.
func (s Shoot) ServesAtOnce() bool {
	isAwake := !s.Hibernation.Enabled && !s.Status.Hibernated
	return isAwake && (s.nextType() == Reconcile || s.nextType() == Migrate)
}

// AwaitAction is the outcome of a step that runs an action on the Shoot's backups. The action has timeouts of its own.
func AwaitAction(p backup.Progress, now time.Time) Outcome {
	const refreshProgress = 2 * time.Second
	if !p.Done {
		return Outcome{WaitingFor: p.Message, Until: now.Add(stepTimeout), Poll: refreshProgress}
	}
	if _, unusable := errors.AsType[*backup.UnusableError](p.Err); unusable {
		return Outcome{Err: Misconfigured("%v", p.Err)}
	}
	return Outcome{Err: p.Err}
}

// An optional save is given up if etcd is not ready for it after this long.
const optionalSavePatience = 2 * time.Minute

// BeforeSaving is the outcome of a step that cannot save yet, from what it waits for or from its error.
func (f Facts) BeforeSaving(step StepName, how Saving, o Outcome, now time.Time) Outcome {
	if f.Shoot.Terminating {
		o.Code = CleanupFailed
	}
	if how.Optional {
		o.Failing, o.Until = false, f.Attempt.lastProgress().Add(optionalSavePatience)
	}
	if o.Err != nil || how.Optional && !now.Before(o.Until) {
		return f.AfterSaving(step, how, cmp.Or(o.Err, errors.New(o.WaitingFor)), now)
	}
	return o
}

// AfterSaving is the outcome of a step that has tried to save, with the failure if there was one.
func (f Facts) AfterSaving(step StepName, how Saving, failure error, now time.Time) Outcome {
	s := f.Shoot
	switch {
	case step == SaveBeforeSleep:
		return Outcome{Write: s.noteSleep(failure, now)}
	case failure == nil, how.Optional:
		return Outcome{}
	case s.Terminating && errors.Is(failure, backup.ErrSuperseded):
		return Outcome{} // Another copy of the cluster has claimed the backups.
	case s.Terminating:
		const why = "the deletion could not be undone, because the cluster cannot be backed up"
		return Outcome{Err: &CodedError{Codes: []ErrorCode{CleanupFailed}, Message: fmt.Sprintf("%s: %v", why, failure)}}
	}
	return Outcome{Err: failure}
}

// FinishRestore returns the write that takes the requests off the Shoot, or nil if it has none.
func (s Shoot) FinishRestore() Change {
	if s.Restore.ID == "" && (s.SeedIsOff == "" || s.nextType() != Restore) {
		return nil
	}
	return RemoveAnnotations{Shoot: s.Meta, Keys: []string{backup.RestoreAnnotation, ConfirmSeedIsOff}}
}

// AfterGardenRestore returns what a Shoot in a garden that is being restored is to ask for. The request does nothing
// where the control plane has outlived the garden. It takes the place of one that may have been carried out since.
func (s Shoot) AfterGardenRestore(id string) backup.Restore {
	if s.Terminating || s.Restore.ID != "" && !s.hadControlPlane() {
		return s.Restore
	}
	return backup.Restore{ID: id, IfLost: true}
}

// AwaitRestore is AwaitAction for Fetch and Replace. A Shoot that had no cluster yet at the moment to which its garden
// was restored may have got one afterwards. If it has not, it is created as usual.
func (s Shoot) AwaitRestore(p backup.Progress, now time.Time) Outcome {
	hasNoBackup := errors.Is(p.Err, backup.ErrNoSnapshot) || errors.Is(p.Err, backup.ErrNoStore)
	if hasNoBackup && s.Restore.IfLost && !s.hadControlPlane() {
		return Outcome{}
	}
	return AwaitAction(p, now)
}
