package service

import (
	"cmp"
	"context"
	"errors"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// callerOf returns BackupJob.Caller for a Shoot's steps. It changes with each attempt, and when a restore is taken
// back. Either change cancels the jobs that were started before.
func callerOf(f shoot.Facts) string { return f.Attempt.ID() + "/" + f.Shoot.Restore.ID }

// job returns the backup job of the current step, with the fields that every action needs.
func (s steps) job(ctx context.Context, action backup.Action) (ports.BackupJob, error) {
	if s.backups == nil {
		return ports.BackupJob{}, backup.ErrNoStore
	}
	subject, err := s.backups.subjectOf(ctx, s.facts.Shoot)
	return ports.BackupJob{BackupSubject: subject, Action: action, Caller: callerOf(s.facts), Step: s.current.Name}, err
}

// jobFrom is job with the record of the owner whose backup it concerns.
func (s steps) jobFrom(ctx context.Context, action backup.Action, owner backup.Owner) (ports.BackupJob, error) {
	job, err := s.job(ctx, action)
	if err == nil {
		job.From, err = s.backups.Records.Record(ctx, owner)
	}
	return job, err
}

// runJob starts a job, or asks how far it is. One that could not be put together has failed.
func (s steps) runJob(job ports.BackupJob, err error) backup.Progress {
	if err != nil {
		return backup.Progress{Done: true, Err: err}
	}
	return s.backups.Backups.Run(job)
}

func (s steps) saveData(ctx context.Context, plane shoot.ControlPlane) shoot.Outcome {
	how := s.facts.SavingFor(s.current.Name, plane)
	if how.Skip {
		return shoot.Outcome{Err: how.Refusal}
	}
	switch waiting := s.readyEtcd(ctx, how, plane); {
	case waiting.Err != nil && !isFailure(waiting.Err):
		return waiting
	case waiting.Err != nil, waiting.WaitingFor != "":
		return s.facts.BeforeSaving(s.current.Name, how, waiting, s.clock.Now())
	}
	action := backup.Save
	if how.HandOver {
		action = backup.HandOver
	}
	progress := s.runJob(s.job(ctx, action))
	if !progress.Done {
		return shoot.AwaitAction(progress, s.clock.Now())
	}
	if progress.Err == nil && !s.facts.Shoot.Terminating && (how.HandOver || s.facts.Shoot.WantsData()) {
		progress.Err = s.recordSaved(ctx, how.HandOver)
	}
	if errors.Is(progress.Err, ports.ErrConflict) { // The next pass writes the record.
		return shoot.Outcome{Err: progress.Err}
	}
	outcome := s.facts.AfterSaving(s.current.Name, how, progress.Err, s.clock.Now())
	if outcome.Err != nil && how.Quiesce {
		outcome.Err = errors.Join(outcome.Err, s.resume(ctx))
	}
	return outcome
}

// readyEtcd stops the other components if the save asks for that, and waits until etcd is ready.
func (s steps) readyEtcd(ctx context.Context, how shoot.Saving, plane shoot.ControlPlane) shoot.Outcome {
	if how.Quiesce && !plane.Quiesced {
		err := s.site.ControlPlanes.Ensure(ctx, s.facts.QuiescedSpec(plane))
		if errors.Is(err, shoot.ErrNoRoom) {
			return shoot.Outcome{WaitingFor: err.Error()}
		}
		if err == nil {
			plane, err = s.observe(ctx)
		}
		if err != nil || !plane.Quiesced {
			return until(false, "the API server is stopping", err)
		}
	}
	if !plane.Components[shoot.Etcd].Ready {
		return plane.Starting(shoot.Etcd)
	}
	return shoot.Outcome{}
}

// recordSaved tells the garden where the newest backup is, before the Shoot's next Seed could look for it.
func (s steps) recordSaved(ctx context.Context, handedOver bool) error {
	of := s.facts.Shoot
	store, err := s.backups.storeOf(ctx, of.Seed)
	if err != nil {
		return err
	}
	series, err := s.backups.seriesOf(ctx, store, of.BackupOwner())
	if err != nil {
		return err
	}
	return s.backups.updateRecord(ctx, of.BackupOwner(), func(r *backup.Record) {
		*r = r.Showing(series, of.Seed)
		r.HandedOver = handedOver
	})
}

// resume lets a control plane that a step has stopped serve again, if it is meant to. It ends the attempt's jobs
// first: none may change the data from now on, and no save that has ended has the writes that follow.
func (s steps) resume(ctx context.Context) error {
	if s.backups != nil {
		s.backups.Backups.Cancel(s.facts.Shoot.Key, "")
	}
	plane, err := s.observe(ctx)
	if err != nil || !plane.Exists || plane.Damage != "" {
		return err
	}
	spec := s.facts.StoppedSpec(plane)
	spec.Hibernated = !s.facts.Shoot.ServesAtOnce()
	if err := s.site.ControlPlanes.Ensure(ctx, spec); !errors.Is(err, shoot.ErrNoRoom) {
		return err
	}
	return nil // A later step waits for room.
}

func (s steps) markDeleted(ctx context.Context) shoot.Outcome {
	progress := s.runJob(s.jobFrom(ctx, backup.MarkDeleted, s.facts.Shoot.BackupOwner()))
	if !progress.Done {
		return shoot.AwaitAction(progress, s.clock.Now())
	}
	return s.facts.AfterSaving(s.current.Name, shoot.Saving{Optional: s.facts.Shoot.Forced}, progress.Err, s.clock.Now())
}

func (s steps) fetchBackup(ctx context.Context, plane shoot.ControlPlane) shoot.Outcome {
	if !s.facts.NeedsData(plane) {
		return shoot.Outcome{}
	}
	outcome := s.facts.Shoot.AwaitRestore(s.runJob(s.restoreJob(ctx, backup.Fetch, plane)), s.clock.Now())
	if outcome.Err != nil && plane.Quiesced { // An earlier attempt has stopped it.
		outcome.Err = errors.Join(outcome.Err, s.resume(ctx))
	}
	return outcome
}

func (s steps) replaceData(ctx context.Context, plane shoot.ControlPlane) shoot.Outcome {
	var progress backup.Progress
	if s.facts.NeedsData(plane) {
		if err := s.facts.CheckStillSaved(plane); err != nil {
			return shoot.Outcome{Err: err}
		}
		if progress = s.runJob(s.restoreJob(ctx, backup.Replace, plane)); !progress.Done {
			return shoot.AwaitAction(progress, s.clock.Now())
		}
	}
	if progress.Err == nil {
		if err := s.recordCopy(ctx); err != nil {
			return shoot.Outcome{Err: err}
		}
	}
	outcome := s.facts.Shoot.AwaitRestore(backup.Progress{Done: true, Err: progress.Err}, s.clock.Now())
	if s.facts.Shoot.ServesAtOnce() {
		outcome.Err = errors.Join(outcome.Err, s.resume(ctx))
	}
	return outcome
}

// recordCopy tells the garden of the copy that a replacement has made.
func (s steps) recordCopy(ctx context.Context) error {
	plane, err := s.observe(ctx)
	if err != nil || s.backups == nil || !s.facts.Backup.Lacks(plane.Copy) {
		return err
	}
	return s.backups.updateRecord(ctx, s.facts.Shoot.BackupOwner(), func(r *backup.Record) { r.Made = plane.Copy })
}

// restoreJob returns a Fetch or a Replace, from the store of the Seed that has the moment which is asked for.
func (s steps) restoreJob(
	ctx context.Context, action backup.Action, plane shoot.ControlPlane,
) (ports.BackupJob, error) {
	of := s.facts.Shoot
	job, err := s.jobFrom(ctx, action, of.Restore.Source(of.BackupOwner()))
	if err != nil {
		return job, err
	}
	ofSeed, err := s.backups.Records.Store(ctx, cmp.Or(job.From.SeedWith(of.Restore.To), of.Seed))
	job.Source = of.Restore.SourceStore(ofSeed, s.backups.RestoredFrom, s.backups.Default, job.Store)
	job.Request, job.Spec = of.Restore, s.facts.ControlPlaneSpec(true)
	job.Replaced = []backup.Copy{plane.Copy, s.facts.Backup.Copy, s.facts.Backup.Made}
	return job, err
}

func (s steps) finishRestore(context.Context) shoot.Outcome {
	return shoot.Outcome{Write: s.facts.Shoot.FinishRestore()}
}

func withStates(site ports.Site, use func(ports.ShootStates) error) error {
	states, able := site.ShootObjects.(ports.ShootStates)
	if !able {
		return errors.New("the Seed cannot save the state of extensions")
	}
	return use(states)
}

func (s steps) saveState(ctx context.Context) shoot.Outcome {
	// An earlier attempt at a move may have deleted some of the objects, and a restore may not have made all yet.
	keepAbsent := s.facts.Shoot.IsMigrating() || s.facts.Shoot.WantsData()
	return shoot.Outcome{Err: withStates(s.site, func(states ports.ShootStates) error {
		return states.SaveState(ctx, s.facts.Shoot, keepAbsent)
	})}
}

func (s steps) keepManagedObjects(ctx context.Context) shoot.Outcome {
	return shoot.Outcome{Err: withStates(s.site, func(states ports.ShootStates) error {
		return states.KeepManagedObjects(ctx, s.facts.Shoot.Status.TechnicalID)
	})}
}
