package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

var errStoreDown = errors.New("the store is down")

// dataStore has the one series. The content of each snapshot and of each object of changes is all data up to then.
type dataStore struct {
	down    bool
	series  backup.Series
	content map[backup.Object]writes
}

func (s *dataStore) put(o backup.Object, content writes) {
	s.series, s.content[o] = append(s.series, o), slices.Clone(content)
}

// at returns what a restore of a moment gives.
func (s *dataStore) at(moment time.Time) (writes, error) {
	plan, err := s.series.Plan(moment)
	usable := slices.DeleteFunc(slices.Clone(plan.Changes), func(o backup.Object) bool {
		return !plan.Until.IsZero() && o.At.After(plan.Until)
	})
	return s.content[backup.Plan{Snapshot: plan.Snapshot, Changes: usable}.Last()], err
}

// upload does what a recorder does in one interval.
func (s *dataSeed) upload() error {
	store, p, w := s.w.stores[s.store], s.plane, s.w
	if store.down || !p.runsEtcd() {
		return errStoreDown
	}
	claimed, err := store.series.CheckClaim(p.copy)
	if err != nil {
		return err
	}
	w.Advance(time.Millisecond)
	o := backup.Object{Copy: backup.Copy{Epoch: p.copy.Epoch}, At: w.Now(), From: p.revision, To: p.revision, Size: 1}
	if !claimed {
		store.put(backup.Object{Kind: backup.Claim, Copy: p.copy}, nil)
		store.put(backup.Object{Kind: backup.Description, Copy: o.Copy, At: o.At}, nil)
	}
	history, continues := store.series.Continuation(p.copy)
	o.History = history.Snapshot.History
	if continues && history.Last().To < p.revision {
		changes := o
		changes.Kind, changes.From = backup.Changes, history.Last().To
		store.put(changes, p.data)
	}
	if !continues || history.Last().To < p.revision && history.NeedsSnapshot(w.Now()) {
		o.Kind = backup.Snapshot
		store.put(o, p.data)
	}
	return nil
}

func (s *dataSeed) isSaved() bool {
	store := s.w.stores[s.store]
	history, _ := store.series.Continuation(s.plane.copy)
	return store.content[history.Last()].includes(s.plane.data)
}

func (s *dataSeed) mayBeRemoved() bool {
	if s.w.stored.Terminating { // What is written after its deletion has begun need not be saved.
		return !s.w.stores[s.store].series.Deleted().IsZero()
	}
	return s.isSaved()
}

type dataJob struct {
	ports.BackupJob
	progress backup.Progress
}

type dataKeeper struct{ s *dataSeed }

func (k dataKeeper) Record(ports.BackupSubject) backup.Recording {
	k.s.recording = true
	return backup.Recording{Started: k.s.w.stores[k.s.store].series.Of(k.s.plane.copy).HasSnapshot()}
}

func (k dataKeeper) Stop(seed.Name, object.Key) {
	k.s.recording = false
	clear(k.s.jobs)
}

func (k dataKeeper) Run(job ports.BackupJob) backup.Progress {
	id := job.Caller + string(job.Step)
	if k.s.jobs[id] == nil {
		k.s.jobs[id] = &dataJob{BackupJob: job, progress: backup.Progress{Message: "it runs"}}
	}
	return k.s.jobs[id].progress
}

func (k dataKeeper) Cancel(_ object.Key, except string) {
	maps.DeleteFunc(k.s.jobs, func(_ string, j *dataJob) bool { return j.Caller != except })
}

func (dataKeeper) Subscribe(context.Context, func(object.Key)) {}

// work lets the process's recording and jobs do what they have to.
func (s *dataSeed) work() {
	if s.recording {
		_ = s.upload() // It tries again.
	}
	for _, id := range slices.Sorted(maps.Keys(s.jobs)) {
		if j := s.jobs[id]; !j.progress.Done {
			j.progress = backup.Progress{Done: true, Err: s.carryOut(j)}
			s.w.checkCopies()
		}
	}
}

func (s *dataSeed) carryOut(j *dataJob) error {
	switch j.Action {
	case backup.Save, backup.HandOver:
		return s.upload()
	case backup.MarkDeleted:
		return dataStores{s.w}.MarkDeleted(s.w.ctx, j.Store, backup.Owner{})
	}
	source := s.w.stores[j.Source.URL]
	if source.down || j.Action == backup.Replace && s.w.failsNextReplace() {
		return errStoreDown
	}
	if _, err := j.From.Plan(source.series, j.Request.To); err != nil {
		return err
	}
	data, err := source.at(j.Request.To)
	if err != nil || j.Action == backup.Fetch {
		return err
	}
	w := s.w
	if j.Request.ID != "" {
		isCurrent := s.plane != nil && s.plane.hasServed && !w.record.Supersedes(s.plane.copy)
		w.require(!isCurrent || s.isSaved(), "13: a restore has replaced writes that were not saved")
		w.require(!isCurrent || !s.serves(), "13: a restore has replaced the data of a cluster that was taking writes")
	}
	w.tally["Replace"]++
	holder := cmp.Or(j.Request.HolderOn(s.name), fmt.Sprint("move-", w.tally["Replace"]))
	s.plane = &dataPlane{
		spec: j.Spec, data: slices.Clone(data), revision: j.From.FirstRevision(source.series, w.Now()),
		copy: source.series.NextCopy(holder, j.Replaced...), isAskedFor: j.Request.ID != "",
	}
	return nil
}

// By chance alone, a store would hardly ever fail between a save and the replacement that follows.
const replacesPerFailure = 4

func (w *dataWorld) failsNextReplace() bool {
	w.tally["Replace begun"]++
	return w.tally["Replace begun"]%replacesPerFailure == 0
}

type dataStores struct{ w *dataWorld }

func (d dataStores) Owners(context.Context, backup.Store) ([]backup.Owner, error) {
	return []backup.Owner{d.w.record.Owner}, nil
}

func (d dataStores) Series(_ context.Context, store backup.Store, _ backup.Owner) (backup.Series, error) {
	if d.w.stores[store.URL].down {
		return nil, errStoreDown
	}
	return slices.Clone(d.w.stores[store.URL].series), nil
}

func (dataStores) Describe(context.Context, backup.Store, backup.Owner, backup.Object) (ports.BackupSubject, error) {
	return ports.BackupSubject{Project: "a", Manifest: "{}"}, nil
}

func (d dataStores) MarkDeleted(_ context.Context, store backup.Store, _ backup.Owner) error {
	s := d.w.stores[store.URL]
	if s.down {
		return errStoreDown
	}
	if deletion, needed := s.series.DeletionBy(s.series.LastCopy(), d.w.Now()); needed {
		s.put(deletion, nil)
	}
	return nil
}

// Remove may be cut short after any object.
func (d dataStores) Remove(_ context.Context, store backup.Store, _ backup.Owner, objects []backup.Object) error {
	s := d.w.stores[store.URL]
	for _, o := range objects {
		before := d.w.keptMoments(s)
		err := d.w.write(func() error {
			s.series = slices.DeleteFunc(s.series, func(other backup.Object) bool { return other == o })
			return nil
		})
		if err != nil {
			return err
		}
		d.w.tally["Remove"]++
		d.w.require(before == d.w.keptMoments(s), "12: removing a %s has changed a moment that must be kept", o.Kind)
	}
	return nil
}
