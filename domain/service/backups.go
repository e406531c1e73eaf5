package service

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// A store that hangs must not hold up the report that it does.
const listTimeout = 10 * time.Second

// Backups is the service of the backup controller. It keeps the Shoots on our Seeds backed up, and says so in their
// condition and their record. backups_moves.go has its part in moves, and backups_remains.go tidies the stores.
// A Shoot's operations save and restore its data themselves, with the steps in shoot_data_steps.go.
type Backups struct {
	Backups  ports.Backups
	Stores   ports.BackupStores
	Records  ports.BackupRecords
	Shoots   ports.Shoots
	Catalogs ports.Catalogs
	Sites    ports.Sites
	Events   ports.Events
	Clock    ports.Clock
	// Default is the store of each Seed that names none.
	Default backup.Store
	// RestoredFrom is the store from which the garden was restored, and from which its Shoots get their lost data.
	RestoredFrom backup.Store
}

// isOn reports whether a Seed takes backups. The receiver may be nil, and then no Seed does.
func (s *Backups) isOn(on seed.Seed) bool {
	return s != nil && (on.Backup.IsOn() || s.Default.Exists())
}

func (s *Backups) storeOf(ctx context.Context, on seed.Name) (backup.Store, error) {
	own, err := s.Records.Store(ctx, on)
	if err != nil || own.Exists() {
		return own, err
	}
	return s.Default, nil
}

func (s *Backups) subjectOf(ctx context.Context, of shoot.Shoot) (ports.BackupSubject, error) {
	store, storeErr := s.storeOf(ctx, of.Seed)
	project, projectErr := s.Records.Project(ctx, of.Key.Namespace)
	manifest, manifestErr := s.Records.Manifest(ctx, of.Key)
	subject := ports.BackupSubject{Plane: of.ControlPlaneID(), Store: store, Project: project, Manifest: manifest}
	return subject, cmp.Or(storeErr, projectErr, manifestErr)
}

func (s *Backups) seriesOf(ctx context.Context, store backup.Store, owner backup.Owner) (backup.Series, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	return s.Stores.Series(ctx, store, owner)
}

// updateRecord changes the stored record of an owner, or makes one.
func (s *Backups) updateRecord(ctx context.Context, owner backup.Owner, change func(*backup.Record)) error {
	record, err := s.Records.Record(ctx, owner)
	if err != nil {
		return err
	}
	change(&record)
	return s.Records.Put(ctx, record)
}

// Reconcile makes one pass over a Shoot for the Seed that it is on, is to move to, or has left.
func (s *Backups) Reconcile(ctx context.Context, on seed.Name, key object.Key) (time.Duration, error) {
	site, served := s.Sites.Site(on)
	stored, err := s.Shoots.Shoot(ctx, key)
	if err != nil || !served {
		return 0, err
	}
	if stopped, err := s.stopOldCopy(ctx, site, on, stored); stopped || err != nil {
		return 0, err // The stop of the control plane brings the next pass.
	}
	if stored.Seed == on && stored.Status.UID != "" {
		return s.keepBackedUp(ctx, site, stored)
	}
	s.Backups.Stop(on, key)
	if stored.Destination != on {
		return 0, nil
	}
	return s.answerMove(ctx, site, stored)
}

func (s *Backups) keepBackedUp(ctx context.Context, site ports.Site, of shoot.Shoot) (time.Duration, error) {
	found, subject, err := s.gather(ctx, site, of)
	if err != nil {
		return 0, err
	}
	d := shoot.CheckBackup(of, found, s.Clock.Now())
	again, err := carryOut(ctx, d, s.Shoots.Apply, s.Events)
	if err != nil {
		return 0, err
	}
	if of.BackupTask.ID != "" {
		if answered, err := s.doTask(ctx, of, subject, found); answered || err != nil {
			return object.AtOnce, err
		}
	}
	if !found.HasBackup() || of.Terminating {
		return again, nil
	}
	err = s.updateRecord(ctx, of.BackupOwner(), func(r *backup.Record) { *r = r.Showing(found.Series, of.Seed) })
	expired := subject.Store.Retention.Expired(found.Series, s.Clock.Now())
	if err != nil || len(expired) == 0 || of.WantsData() {
		return again, err
	}
	// Each pass removes only so many, which keeps it short. The next one also shows the rest in the record.
	err = s.Stores.Remove(ctx, subject.Store, of.BackupOwner(), expired[:min(len(expired), removalsPerPass)])
	if errors.Is(err, backup.ErrSuperseded) {
		return again, nil
	}
	return time.Second, err
}

// gather also starts or stops the recording, whose state is one of the findings.
func (s *Backups) gather(
	ctx context.Context, site ports.Site, of shoot.Shoot,
) (found shoot.BackupFindings, subject ports.BackupSubject, err error) {
	catalog, err := s.Catalogs.Catalog(ctx, of.Seed)
	if err != nil {
		return found, subject, err
	}
	if found.On = s.isOn(catalog.Seed); found.On {
		if found.Plane, err = site.ControlPlanes.Observe(ctx, of.ControlPlaneID()); err != nil {
			return found, subject, err
		}
		subject, found.StoreErr = s.subjectOf(ctx, of)
	}
	isBusy := of.Status.Operation.State == shoot.Processing || of.BackupTask.ID != ""
	hasStore := found.StoreErr == nil
	switch {
	case !hasStore: // A recording that runs goes on with the store that it has.
	case found.Plane.Running:
		found.Recording = s.Backups.Record(subject)
	case !isBusy:
		s.Backups.Stop(of.Seed, of.Key)
	}
	if hasStore && found.Plane.Exists {
		found.Series, found.StoreErr = s.seriesOf(ctx, subject.Store, of.BackupOwner())
	}
	return found, subject, nil
}

// doTask runs what the Shoot's annotation asks for. Once that has ended, it stores the answer and removes the request.
func (s *Backups) doTask(
	ctx context.Context, of shoot.Shoot, subject ports.BackupSubject, found shoot.BackupFindings,
) (answered bool, err error) {
	task, owner := of.BackupTask, of.BackupOwner()
	record, err := s.Records.Record(ctx, owner)
	if err != nil {
		return false, err
	}
	if record.Answer.ID != task.ID {
		progress, settled := found.Settles(of)
		if !settled {
			source, err := s.storeOf(ctx, cmp.Or(record.SeedWith(task.To), of.Seed))
			if err != nil {
				return false, err
			}
			progress = s.Backups.Run(ports.BackupJob{
				BackupSubject: subject, Action: task.Action, Caller: task.ID,
				Request: backup.Restore{To: task.To}, From: record, Source: source,
			})
		}
		if !progress.Done {
			return false, nil
		}
		record.Answer = task.Answer(progress)
		if err := s.Records.Put(ctx, record); err != nil {
			return false, err
		}
	}
	return true, s.Shoots.Apply(ctx, shoot.RemoveAnnotations{Shoot: of.Meta, Keys: []string{backup.TaskAnnotation}})
}
