package backups

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/espalier-project/espalier/adapters/backups/internal/archive"
	"github.com/espalier-project/espalier/adapters/backups/internal/recorder"
	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/adapters/internal/planedata"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
)

const gardenRetentionPeriod = time.Hour

// garden is the owner of the garden's series.
var garden = backup.Owner{}

// GardenRecording is the continuous backup of a garden, with its retention.
type GardenRecording struct {
	recorder *recorder.Recorder
	stop     context.CancelFunc
	tidying  sync.WaitGroup
}

// RecordGarden backs up the garden of `espalier up`, as Options.GardenCopy.
func (k *Keeper) RecordGarden(store backup.Store, of *process.Garden, log *slog.Logger) (*GardenRecording, error) {
	source := of.Data()
	describe := func(ctx context.Context) (archive.Description, error) {
		d, err := source.Describe(ctx)
		d.Copy = k.options.GardenCopy
		return archive.Description{Description: d}, err
	}
	return k.recordGarden(store, recorder.Options{WithEtcd: source.WithEtcd, Describe: describe}, log)
}

func (k *Keeper) recordGarden(store backup.Store, o recorder.Options, log *slog.Logger) (*GardenRecording, error) {
	a, err := k.open(store)
	if err != nil {
		return nil, err
	}
	o.Archive, o.WorkDir, o.Changed = a, k.workDir, func() {}
	ctx, stop := context.WithCancel(context.Background())
	g := &GardenRecording{recorder: recorder.Start(o), stop: stop}
	g.tidying.Go(func() {
		for pause := time.Minute; ; pause = gardenRetentionPeriod {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			if err := g.applyRetention(ctx, store.Retention); err != nil && ctx.Err() == nil {
				log.Error("Could not remove the garden's expired backups", "error", err)
			}
		}
	})
	return g, nil
}

func (g *GardenRecording) applyRetention(ctx context.Context, retention backup.Retention) error {
	d, err := g.recorder.Describe(ctx)
	if err != nil {
		return err
	}
	series, err := g.recorder.Archive.Series(ctx, garden)
	if claimed, _ := series.CheckClaim(d.Copy); err != nil || !claimed {
		return err // The recording reports a lost claim.
	}
	return g.recorder.Archive.Remove(ctx, garden, retention.Expired(series, time.Now()))
}

// State returns how the recording stands.
func (g *GardenRecording) State() backup.Recording { return g.recorder.State() }

// Complete returns the moment up to which the store has all writes.
func (g *GardenRecording) Complete() time.Time { return g.State().Complete }

// Stop uploads what has been collected, if the store takes it within seconds.
func (g *GardenRecording) Stop() {
	g.stop()
	g.recorder.Stop()
	g.tidying.Wait()
}

// GardenRestore is a garden's backup that is to be restored.
type GardenRestore struct {
	Store backup.Store
	// To is zero for the latest moment.
	To time.Time
	// Progress is told how far the restore has come.
	Progress func(string)
}

// RestoreGarden gives an empty directory the garden of a backup, and returns the moment that it is of. Before the
// garden appears there, remember is called with the epoch that its Copy is to have.
func (k *Keeper) RestoreGarden(
	ctx context.Context, from GardenRestore, dir *process.Directory, remember func(epoch int) error,
) (time.Time, error) {
	nothing := func(backup.Copy) []archive.Entry { return nil }
	return k.restoreGarden(ctx, from, nothing, func(r planedata.Replacement) error {
		if r.Identity == nil {
			return errors.New("this is the backup of a garden of the chart, which only the chart can restore")
		}
		if err := remember(r.Copy.Epoch); err != nil {
			return err
		}
		return dir.RestoreGarden(r)
	})
}

func (k *Keeper) restoreGarden(
	ctx context.Context, from GardenRestore,
	more func(backup.Copy) []archive.Entry, install func(planedata.Replacement) error,
) (time.Time, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r, err := k.plan(ctx, from.Store, backup.Record{Owner: garden}, from.To)
	if err != nil {
		return time.Time{}, err
	}
	d := r.atMoment.Description
	d.Identity, d.Ports, d.Copy = r.latest.Identity, r.latest.Ports, r.series.NextCopy("")
	if d.Encryption != nil { // The chart's backups have no keys.
		if d.Encryption, err = r.encryptionWith(nil); err != nil {
			return time.Time{}, err
		}
	}
	built, err := k.build(ctx, r, forGarden("garden-"+newID()), from.Progress, more(d.Copy)...)
	if err != nil {
		return time.Time{}, err
	}
	return r.moment(), install(planedata.Replacement{Description: d, Database: built.path})
}

// GardenObjects returns the JSON of what a garden of the chart had in its cluster at a moment.
func (k *Keeper) GardenObjects(ctx context.Context, store backup.Store, to time.Time) (string, error) {
	r, err := k.planDespiteLatest(ctx, store, backup.Record{Owner: garden}, to)
	if err == nil && r.atMoment.Manifest == "" {
		err = errors.New("this is the backup of a garden of `espalier up`, which `up --restore` brings back whole")
	}
	return r.atMoment.Manifest, err
}

func (r restoration) moment() time.Time { return object.Earlier(r.plan.Until, r.plan.Last().At) }

func newID() string { return strings.ToLower(rand.Text()[:12]) }
