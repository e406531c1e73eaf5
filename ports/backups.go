package ports

import (
	"context"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// BackupSubject is a Shoot as its backups describe it.
type BackupSubject struct {
	Plane shoot.ControlPlaneID
	// Store is that of the Shoot's Seed.
	Store backup.Store
	// Project is the UID of its Project, and Manifest the JSON from which it can be created again.
	Project  object.UID
	Manifest string
}

// BackupJob is one action for one Shoot.
type BackupJob struct {
	BackupSubject
	Action backup.Action
	// Caller is the ID of the attempt or the task that asks, and Step tells its jobs apart.
	Caller string
	Step   shoot.StepName

	// From is the Record of the backup's owner. The rest is for Fetch, Replace and Verify, which read from Source.
	Request backup.Restore
	From    backup.Record
	Source  backup.Store
	Spec    shoot.ControlPlaneSpec
	// Replaced are the Shoot's copies that are known without the store.
	Replaced []backup.Copy
}

// Backups moves data between control planes and stores, in the background. No method waits for a store.
type Backups interface {
	// Record keeps a running control plane backed up, until Stop.
	Record(BackupSubject) backup.Recording
	// Stop ends the recording and the jobs of a Shoot's control plane on a Seed.
	Stop(seed.Name, object.Key)
	// Run starts a job, unless it has been started, and returns how far it is. A job cancels those that other callers
	// have started for the Shoot: an attempt's those of earlier attempts, and a task's those of earlier tasks.
	Run(BackupJob) backup.Progress
	// Cancel ends the jobs of every attempt of a Shoot but the given one. It returns once they change nothing more.
	Cancel(key object.Key, exceptAttempt string)
	// Subscribe registers a function, which is called with a Shoot's key when a job ends or its recording changes,
	// until the context ends. The function must not block.
	Subscribe(ctx context.Context, changed func(object.Key))
}

// BackupStores reads and tidies the stores.
type BackupStores interface {
	// Owners returns the Shoots that have a series.
	Owners(context.Context, backup.Store) ([]backup.Owner, error)
	Series(context.Context, backup.Store, backup.Owner) (backup.Series, error)
	// Describe returns the Project and the Manifest in one of an owner's descriptions.
	Describe(context.Context, backup.Store, backup.Owner, backup.Object) (BackupSubject, error)
	// MarkDeleted stores a Deletion for the copy that has the claim.
	MarkDeleted(context.Context, backup.Store, backup.Owner) error
	// Remove deletes objects in the order given.
	Remove(context.Context, backup.Store, backup.Owner, []backup.Object) error
}

// BackupRecords is what the garden has about backups.
type BackupRecords interface {
	// Store returns the store that a Seed's spec.backup names, if that is in effect.
	Store(context.Context, seed.Name) (backup.Store, error)
	// Project returns the UID of a namespace's Project.
	Project(ctx context.Context, namespace string) (object.UID, error)
	// Manifest returns the JSON from which a Shoot can be created again.
	Manifest(context.Context, object.Key) (string, error)
	// Record is always live.
	Record(context.Context, backup.Owner) (backup.Record, error)
	// Put stores a record, unless it is stored so. It fails with ErrConflict if another has been stored since.
	Put(context.Context, backup.Record) error
	Forget(context.Context, backup.Owner) error
}

// RestoreChecker is optional for a ControlPlanes. With it, no Shoot leaves for a Seed that could not give it its data.
type RestoreChecker interface {
	// ObstacleToRestoring says why no control plane can get the data of a backup, or returns "".
	ObstacleToRestoring() string
}

// ShootStates is optional for a ShootObjects. Without it, no Shoot can move.
type ShootStates interface {
	// SaveState stores in the garden what the Shoot's extension objects need on another Seed. With keepAbsent, it
	// keeps the state of those that no longer exist.
	SaveState(ctx context.Context, of shoot.Shoot, keepAbsent bool) error
	// KeepManagedObjects lets the ManagedResources in a Shoot's namespace be deleted without their objects in the Shoot.
	KeepManagedObjects(context.Context, shoot.TechnicalID) error
	AskToMigrate(context.Context, shoot.AskToMigrate) error
}
