package backups

import (
	"context"
	"sync"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// jobID names a job of a step in a Shoot's operation or, without a step, that of its BackupTask.
type jobID struct {
	caller string
	step   shoot.StepName
}

func (id jobID) isTask() bool { return id.step == "" }

// job is an action that runs, or its result. Its context lasts until it is cancelled, also after the action has ended.
type job struct {
	ports.BackupJob
	cancel context.CancelFunc
	done   chan struct{}
	// fetch is the same caller's Fetch job, if there is one. A Replace reuses its database.
	fetch *job
	// fetched is what a Fetch has made. It is removed when the job is cancelled.
	fetched *fetched

	mu       sync.Mutex
	progress backup.Progress
}

func (j *job) say(message string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.progress.Message = message
}

func (j *job) current() backup.Progress {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.progress
}

func (j *job) finish(message string, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.progress = backup.Progress{Done: true, Message: message, Err: err}
	close(j.done)
}

// Run implements ports.Backups.
func (k *Keeper) Run(wanted ports.BackupJob) backup.Progress {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closed {
		return backup.Progress{Message: errClosed.Error()}
	}
	w, id := k.workOn(wanted.BackupSubject), jobID{caller: wanted.Caller, step: wanted.Step}
	if j := w.jobs[id]; j != nil {
		return j.current()
	}
	earlier := w.cancel(func(other jobID) bool { return other.isTask() == id.isTask() && other.caller != id.caller })
	ctx, cancel := context.WithCancel(context.Background())
	j := &job{
		BackupJob: wanted, cancel: cancel, done: make(chan struct{}),
		progress: backup.Progress{Message: "it has begun"},
		fetch:    w.jobs[jobID{caller: id.caller, step: shoot.FetchBackup}],
	}
	w.jobs[id] = j
	k.background.Go(func() {
		await(earlier)
		j.finish(k.carryOut(ctx, j))
		k.subscribers.Notify(wanted.Plane.Shoot)
	})
	return j.current()
}

// Cancel implements ports.Backups.
func (k *Keeper) Cancel(key object.Key, exceptAttempt string) {
	var cancelled []*job
	k.mu.Lock()
	if w := k.shoots[key]; w != nil {
		cancelled = w.cancel(func(id jobID) bool { return !id.isTask() && id.caller != exceptAttempt })
	}
	k.mu.Unlock()
	await(cancelled)
}

// cancel needs the Keeper's lock. It returns those of the jobs that change a control plane, and may still be at it.
// Any other may hang on its store, and nothing needs to wait for it.
func (w *work) cancel(chosen func(jobID) bool) (replacing []*job) {
	for id, j := range w.jobs {
		if !chosen(id) {
			continue
		}
		j.cancel()
		delete(w.jobs, id)
		if j.Action == backup.Replace {
			replacing = append(replacing, j)
		}
	}
	return replacing
}

func await(jobs []*job) {
	for _, j := range jobs {
		<-j.done
	}
}
