package backups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/espalier-project/espalier/adapters/backups/internal/archive"
	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/adapters/internal/planedata"
	"github.com/espalier-project/espalier/domain/backup"
)

// carryOut runs a job's action, and returns the message for the user, if that action has one.
func (k *Keeper) carryOut(ctx context.Context, j *job) (string, error) {
	switch j.Action {
	case backup.Save:
		return "", k.save(ctx, j, false)
	case backup.TakeSnapshot:
		return "The store has a snapshot with all writes so far.", k.save(ctx, j, true)
	case backup.HandOver:
		return "", k.handOver(ctx, j)
	case backup.MarkDeleted:
		return "", k.markDeleted(ctx, j)
	case backup.Fetch:
		return "", k.fetch(ctx, j)
	case backup.Replace:
		return "", k.replace(ctx, j)
	case backup.Verify:
		return k.verify(ctx, j.Source, j.From, j.Request.To, j.say)
	}
	return "", fmt.Errorf("there is no action %q", j.Action)
}

func (k *Keeper) save(ctx context.Context, j *job, withSnapshot bool) error {
	r, err := k.recorderOf(ctx, j.BackupSubject)
	if err != nil {
		return err
	}
	j.say("they are being uploaded")
	return r.Save(ctx, withSnapshot)
}

// handOver saves the last writes and reads the whole backup back. If an object is damaged, it takes a new snapshot,
// which is restored without the earlier objects, and reads that back.
func (k *Keeper) handOver(ctx context.Context, j *job) error {
	if err := k.save(ctx, j, false); err != nil {
		return err
	}
	err := k.readBack(ctx, j)
	if _, isDamaged := errors.AsType[*backup.UnusableError](err); !isDamaged {
		return err
	}
	if err := k.save(ctx, j, true); err != nil {
		return err
	}
	return k.readBack(ctx, j)
}

func (k *Keeper) readBack(ctx context.Context, j *job) error {
	r, err := k.plan(ctx, j.Store, backup.Record{Owner: ownerOf(j.BackupSubject)}, time.Time{})
	if err != nil {
		return err
	}
	return r.entries(ctx, j.say)(func(archive.Entry) error { return nil })
}

func (k *Keeper) markDeleted(ctx context.Context, j *job) error {
	a, err := k.open(j.Store)
	if err != nil {
		return err
	}
	if _, err := a.CheckFormat(ctx); err != nil { // A store that is not mounted would look as if it needed no mark.
		return err
	}
	series, err := a.Series(ctx, ownerOf(j.BackupSubject))
	if err != nil {
		return err
	}
	own, err := k.describe(ctx, j)
	if err != nil {
		return err
	}
	// If the control plane has no keys or is an old copy, the mark is written as the copy that the garden has on record.
	// The store's last copy would not do, because it may be that of another garden.
	if own.Identity == nil || j.From.Copy.Supersedes(own.Copy) {
		own.Copy = j.From.Copy
	}
	return markDeleted(ctx, a, ownerOf(j.BackupSubject), series, own.Copy)
}

// describe returns an empty description for a control plane that is new, or has lost its keys.
func (k *Keeper) describe(ctx context.Context, j *job) (planedata.Description, error) {
	d, err := k.host.Data(j.Plane).Describe(ctx)
	if errors.Is(err, planedata.ErrNoKeys) || errors.Is(err, planedata.ErrHalfRestored) {
		return d, nil
	}
	return d, err
}

// fetched is a database that waits for its control plane.
type fetched struct {
	plan backup.Plan
	planedata.Replacement
}

func (k *Keeper) fetch(ctx context.Context, j *job) (err error) {
	if plane, able := k.host.Data(j.Plane).(planedata.Checker); able {
		j.say("the Seed is checking that it can replace the data")
		if err := plane.CheckReplace(ctx); err != nil {
			return err
		}
	}
	j.fetched, err = k.prepare(ctx, j, nil)
	return err
}

// replace fetches again if more has been saved since, or if this process has not fetched.
func (k *Keeper) replace(ctx context.Context, j *job) error {
	var earlier *fetched
	if j.fetch != nil && j.fetch.current().Done {
		earlier = j.fetch.fetched
	}
	f, err := k.prepare(ctx, j, earlier)
	if err != nil {
		return err
	}
	j.say("the control plane is getting them")
	return k.host.Data(j.Plane).Replace(ctx, j.Spec, f.Replacement)
}

// prepare makes all that a control plane is to get. It reuses an earlier database that has the same data.
func (k *Keeper) prepare(ctx context.Context, j *job, earlier *fetched) (*fetched, error) {
	r, err := k.planDespiteLatest(ctx, j.Source, j.From, j.Request.To)
	if err != nil {
		return nil, err
	}
	own, err := k.describe(ctx, j)
	if err != nil {
		return nil, err
	}
	d, origin, err := r.descriptionFor(j, own)
	if err != nil {
		return nil, err
	}
	if _, err := controlplane.NextVersion(j.Spec.KubernetesVersion, d.ServedAs); err != nil {
		return nil, err
	}
	f := &fetched{plan: r.plan, Replacement: planedata.Replacement{Description: d}}
	if earlier != nil && earlier.plan.Equal(r.plan) {
		f.Database = earlier.Database
		return f, nil
	}
	built, err := k.build(ctx, r, forShoot(origin), j.say)
	f.Database = built.path
	return f, err
}

// descriptionFor joins what belongs to the data with the identity that the Shoot is to have.
func (r restoration) descriptionFor(j *job, own planedata.Description) (planedata.Description, backup.Origin, error) {
	source := backup.Cluster{Owner: r.record.Owner, Project: r.latest.Project, CA: pki.Lineage(r.latest.CA)}
	target := backup.Cluster{Owner: ownerOf(j.BackupSubject), Project: j.Project, CA: pki.Lineage(own.CA)}
	origin, err := backup.OriginOf(source, target)
	d := r.atMoment.Description
	if err == nil {
		d.Encryption, err = r.encryptionWith(own.Encryption)
	}
	if own.Identity == nil || own.Encryption == nil {
		err = cmp.Or(r.latestDamage, err)
	}
	d.Identity, d.Ports = own.Identity, nil
	if origin != backup.Foreign {
		d.Ports = r.latest.Ports
		if own.Identity == nil {
			d.Identity = r.latest.Identity
		}
	}
	d.Copy = r.series.NextCopy(cmp.Or(j.Request.HolderOn(j.Plane.Seed), newID()), j.Replaced...)
	return d, origin, err
}
