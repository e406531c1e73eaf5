// Package backups moves the data of control planes to and from stores. It is for the espalier command, and for
// programs that give package app a ports.Backups.
//
//   - backups.go: the recordings of Shoots, and their ages.
//   - jobs.go: actions that run in the background. actions.go and restore.go carry them out.
//   - stores.go: ports.BackupStores.
//   - garden.go: the same for the garden, which no controller can look after. chart.go has what differs in the chart.
//
// Its internal packages have the stores (bucket), their format (archive), the reading and writing of etcd's data
// (etcddata), and the continuous backup of one etcd (recorder).
package backups

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/espalier-project/espalier/adapters/backups/internal/archive"
	"github.com/espalier-project/espalier/adapters/backups/internal/recorder"
	"github.com/espalier-project/espalier/adapters/internal/planedata"
	"github.com/espalier-project/espalier/adapters/internal/subscribers"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// Options are those of one process.
type Options struct {
	// WorkDir has room for the largest cluster's data, twice. It is made when it is first needed, and belongs to the
	// process alone: what an earlier one has left there is removed.
	WorkDir string
	// Etcd, followed by etcd's flags, runs one until its standard input ends. "espalier", "child", "etcd" does.
	Etcd []string
	// GardenStore is the URL of a store that only the garden with the identity GardenCopy may write to.
	GardenStore string
	GardenCopy  backup.Copy
}

// Keeper implements ports.Backups and ports.BackupStores.
type Keeper struct {
	options     Options
	host        planedata.Host
	subscribers subscribers.Set
	// workDir makes the folder at its first call.
	workDir func() (string, error)
	// restoreSlots admits only a few restores at once, because each needs the disk and a processor.
	restoreSlots chan struct{}
	// background counts the jobs, and the recorders that are being stopped.
	background sync.WaitGroup

	mu       sync.Mutex
	shoots   map[object.Key]*work
	archives map[backup.Store]*archive.Archive
	closed   bool
}

// work is what goes on for one Shoot.
type work struct {
	seed      seed.Name
	recording *recording
	jobs      map[jobID]*job
}

// recording is a Shoot's recorder. Its subject is replaced when the Shoot is edited.
type recording struct {
	*recorder.Recorder
	subject atomic.Pointer[ports.BackupSubject]
}

const concurrentRestores = 2

// Attach gives the keeper one of the hosts in adapters/controlplane. It needs that only as a ports.Backups.
func (k *Keeper) Attach(planes ports.ControlPlanes) error {
	host, able := planes.(planedata.Host)
	if !able {
		return errors.New("these control planes cannot be backed up")
	}
	k.host = host
	return nil
}

// NewKeeper starts nothing.
func NewKeeper(o Options) *Keeper {
	removeLeftovers := sync.OnceValue(func() error { return os.RemoveAll(o.WorkDir) })
	return &Keeper{
		options: o,
		workDir: func() (string, error) {
			return o.WorkDir, errors.Join(removeLeftovers(), os.MkdirAll(o.WorkDir, 0o700))
		},
		restoreSlots: make(chan struct{}, concurrentRestores),
		shoots:       map[object.Key]*work{},
		archives:     map[backup.Store]*archive.Archive{},
	}
}

// Close cancels the jobs, and uploads what the recordings have collected.
func (k *Keeper) Close() {
	k.mu.Lock()
	k.closed = true
	for key := range k.shoots {
		k.drop(key)
	}
	k.mu.Unlock()
	k.background.Wait()
	_ = os.RemoveAll(k.options.WorkDir) // Otherwise the next process removes it.
}

// workOn needs the lock. It returns the Shoot's work on its Seed, and first ends any that it has on another Seed.
func (k *Keeper) workOn(s ports.BackupSubject) *work {
	key := s.Plane.Shoot
	if w := k.shoots[key]; w != nil && w.seed == s.Plane.Seed {
		return w
	}
	k.drop(key)
	k.shoots[key] = &work{seed: s.Plane.Seed, jobs: map[jobID]*job{}}
	return k.shoots[key]
}

// drop needs the lock. It cancels the Shoot's jobs and stops its recording, and waits for neither.
func (k *Keeper) drop(key object.Key) {
	w := k.shoots[key]
	if w == nil {
		return
	}
	for _, j := range w.jobs {
		j.cancel()
	}
	k.stopRecording(w)
	delete(k.shoots, key)
}

func (k *Keeper) stopRecording(w *work) {
	if w.recording != nil {
		k.background.Go(w.recording.Stop)
		w.recording = nil
	}
}

// Stop implements ports.Backups.
func (k *Keeper) Stop(on seed.Name, key object.Key) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if w := k.shoots[key]; w != nil && w.seed == on {
		k.drop(key)
	}
}

// Record implements ports.Backups.
func (k *Keeper) Record(s ports.BackupSubject) backup.Recording {
	r, err := k.recorderOf(context.Background(), s)
	if err != nil {
		return backup.Recording{Failure: err}
	}
	return r.State()
}

var errClosed = errors.New("the process is stopping")

// recorderOf starts one if the Shoot has none for this store, unless the context has ended.
func (k *Keeper) recorderOf(ctx context.Context, s ports.BackupSubject) (*recorder.Recorder, error) {
	a, err := k.open(s.Store)
	if err != nil {
		return nil, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closed || ctx.Err() != nil {
		return nil, errClosed
	}
	w := k.workOn(s)
	if r := w.recording; r != nil && r.Archive == a && r.Owner == ownerOf(s) {
		r.subject.Store(&s)
		return r.Recorder, nil
	}
	k.stopRecording(w)
	r, plane := &recording{}, k.host.Data(s.Plane)
	r.subject.Store(&s)
	r.Recorder = recorder.Start(recorder.Options{
		Archive:  a,
		Owner:    ownerOf(s),
		WithEtcd: plane.WithEtcd,
		Describe: func(ctx context.Context) (archive.Description, error) {
			d, err := plane.Describe(ctx)
			latest := r.subject.Load()
			return archive.Description{Description: d, Project: latest.Project, Manifest: latest.Manifest}, err
		},
		WorkDir: k.workDir,
		Changed: func() { k.subscribers.Notify(s.Plane.Shoot) },
	})
	w.recording = r
	return r.Recorder, nil
}

func ownerOf(s ports.BackupSubject) backup.Owner {
	return backup.Owner{Key: s.Plane.Shoot, UID: s.Plane.UID}
}

// Subscribe implements ports.Backups.
func (k *Keeper) Subscribe(ctx context.Context, changed func(object.Key)) {
	k.subscribers.Add(ctx, changed)
}

// Complete returns, for each Seed, the moment up to which the backups of all its running Shoots are complete.
func (k *Keeper) Complete() map[seed.Name]time.Time {
	k.mu.Lock()
	defer k.mu.Unlock()
	oldest := map[seed.Name]time.Time{}
	for _, w := range k.shoots {
		if w.recording != nil {
			oldest[w.seed] = object.Earlier(oldest[w.seed], w.recording.State().Complete)
		}
	}
	return oldest
}
