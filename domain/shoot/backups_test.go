package shoot

import (
	"cmp"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
)

var errFullStore = errors.New("the store is full")

// checked returns the Shoot after one check of its backup.
func checked(s Shoot, f BackupFindings, now time.Time) Shoot {
	for _, change := range CheckBackup(s, f, now).Changes {
		s.Health = change.(SetHealth).Health
	}
	return s
}

func TestAFailedSaveBeforeSleepNeverPassesForOneThatSucceeded(t *testing.T) {
	now := time.Now()
	s := Shoot{Hibernation: Hibernation{Enabled: true}}
	s.Health = s.noteSleep(errFullStore, now).(SetHealth).Health
	f := BackupFindings{On: true, Plane: ControlPlane{Exists: true, Running: true}, StoreErr: errFullStore}
	s = checked(s, f, now)

	s.Status.Hibernated, f.Plane.Running = true, false
	f.StoreErr, f.Series = nil, backup.Series{{Kind: backup.Snapshot}}
	s = checked(s, f, now)

	assert.Equal(t, backupSaveFailed, object.Find(s.Health.Conditions, BackupReady).Reason)
	assert.False(t, Facts{Shoot: s}.SavingFor(SaveBeforeDeletion, f.Plane).Skip)
}

func TestADeletionSavesAClusterThatHasServedEvenIfItsLastSettingsAreNotKnown(t *testing.T) {
	f := Facts{BackedUp: true}
	f.Shoot.Terminating = true

	assert.Equal(t, Saving{Quiesce: true}, f.SavingFor(SaveBeforeDeletion, ControlPlane{Exists: true, HasServed: true}))
	assert.Equal(t, Saving{Skip: true}, f.SavingFor(SaveBeforeDeletion, ControlPlane{Exists: true}))
}

func TestOnlyAStoreThatTakesNoWritesHoldsUpARestoreOrAMove(t *testing.T) {
	plane := ControlPlane{Exists: true, Running: true, Components: map[Component]Readiness{Etcd: {Ready: true}}}
	noSnapshot := backup.Recording{Started: true, SnapshotFailure: errFullStore}
	for name, c := range map[string]struct {
		findings BackupFindings
		holdsUp  bool
	}{
		"a full store":      {BackupFindings{StoreErr: errFullStore}, true},
		"a failed snapshot": {BackupFindings{Recording: noSnapshot}, false},
		"too many writes":   {BackupFindings{Recording: backup.Recording{Failure: backup.ErrBehind}}, false},
	} {
		c.findings.On, c.findings.Plane = true, plane
		cause := cmp.Or(c.findings.Recording.Failure, errFullStore)
		f := Facts{BackedUp: true, Shoot: checked(Shoot{}, c.findings, time.Now())}
		assert.Contains(t, object.Find(f.Shoot.Health.Conditions, BackupReady).Message, cause.Error(), name)
		assert.Equal(t, c.holdsUp, f.obstacleToLeaving() != "", name)
		f.Shoot.Restore.ID = "a"
		assert.Equal(t, !c.holdsUp, f.SavingFor(SaveBeforeReplace, plane).Quiesce, name)
	}
}

func TestAShootDoesNotLeaveForASeedThatCannotStartIt(t *testing.T) {
	var catalog extension.Catalog
	assert.Empty(t, Shoot{}.ObstacleToArriving(catalog, "", ""))
	assert.Contains(t, Shoot{}.ObstacleToArriving(catalog, "Two run.", ""), "no room")
	catalog.Seed.EmergencyStop = true
	assert.Contains(t, Shoot{}.ObstacleToArriving(catalog, "", ""), "are stopped")
}

func TestAnEtcdThatWasSlowToStartIsNoFailureOfItsBackup(t *testing.T) {
	plane := ControlPlane{Exists: true, Running: true, Components: map[Component]Readiness{Etcd: {Ready: true}}}
	f := BackupFindings{On: true, Plane: plane, Recording: backup.Recording{Failure: backup.ErrEtcdNotReady}}

	s := checked(Shoot{}, f, time.Now())

	assert.Equal(t, backupStarting, object.Find(s.Health.Conditions, BackupReady).Reason)
}

func TestACopyIsOldOnceALaterOneHasServedEvenIfNoStoreHasThat(t *testing.T) {
	arriving := Shoot{Status: Status{Operation: Operation{Type: Restore, State: Processing}}}
	made := backup.Copy{Epoch: 1, Holder: "move"}
	f := Facts{Shoot: arriving, Backup: backup.Record{Seed: "one", Made: made}}

	assert.True(t, f.NeedsData(ControlPlane{Exists: true}))
	assert.False(t, f.NeedsData(ControlPlane{Exists: true, Copy: made}))

	unrecorded := ControlPlane{Exists: true, Copy: backup.Copy{Epoch: 2}}
	assert.True(t, f.NeedsData(unrecorded), "another copy may have served since it was made")
	withoutRecord := Facts{Shoot: arriving}
	assert.True(t, withoutRecord.NeedsData(unrecorded))
	assert.True(t, withoutRecord.NeedsData(ControlPlane{Exists: true}))
	assert.False(t, withoutRecord.NeedsData(ControlPlane{Exists: true, Running: true, Copy: made}))
	f.Shoot.Restore = f.Shoot.AfterGardenRestore("a")
	assert.False(t, f.NeedsData(unrecorded), "it may have served since the moment to which the garden went back")
}

func TestOnlyDataThatARestoreIsReplacingAreNotReportedAsDamaged(t *testing.T) {
	isReported := func(halfRestored bool, state State) bool {
		s := Shoot{Restore: backup.Restore{ID: "a"}, Status: Status{Operation: Operation{State: state}}}
		_, found := Findings{Plane: ControlPlane{Exists: true, Damage: "any", HalfRestored: halfRestored}}.fault(s)
		return found
	}
	assert.False(t, isReported(true, Processing))
	assert.True(t, isReported(true, Error))
	assert.True(t, isReported(false, Processing))
}

func TestADeletionMayStartTheCopyOnASeedThatTheShootIsOnlyBoundTo(t *testing.T) {
	f, plane := Facts{Shoot: Shoot{Seed: "one", Status: Status{Seed: "two"}}}, ControlPlane{Exists: true, Seed: "one"}
	assert.True(t, f.MustNotRun(plane))

	f.Shoot.Terminating = true
	assert.False(t, f.MustNotRun(plane))

	f.Shoot.Seed = "two"
	assert.True(t, f.MustNotRun(plane))
}

func TestOnlyAShootThatItsLastSeedHasHandedOverIsSureToHaveASavedState(t *testing.T) {
	restoring := Status{Operation: Operation{Type: Restore, State: Processing}}

	assert.True(t, Shoot{Status: restoring}.WasHandedOver())
	assert.False(t, Shoot{Status: restoring, SeedIsOff: "local"}.WasHandedOver())
	assert.False(t, Shoot{Status: restoring, Restore: backup.Restore{ID: "a", IfLost: true}}.WasHandedOver())
	assert.False(t, Shoot{}.WasHandedOver())
}

func TestTheConfirmationThatASeedIsOffStandsUntilTheExtensionsAreDone(t *testing.T) {
	s := Shoot{SeedIsOff: "local", Status: Status{Operation: Operation{Type: Restore, State: Processing}}}

	finish := object.First(Flow(Facts{Shoot: s}), func(step Step) bool { return step.Name == FinishRestore })

	assert.Subset(t, finish.Needs, after(DeployRuntimes, DeployNetwork, DeployLateExtensions))
}

func TestAShootThatLeavesASeedThatIsOffSavesItsStateBeforeItsRequestIsRemoved(t *testing.T) {
	f := Facts{Shoot: Shoot{Seed: "new", SeedIsOff: "old", Extensions: map[string]bool{"audit": true}}, BackedUp: true}
	f.Shoot.Status.Seed, f.Shoot.Status.Operation.Type = "new", Restore

	finish := object.First(Flow(f), func(step Step) bool { return step.Name == FinishRestore })

	assert.Contains(t, finish.Needs, SaveState)
}
