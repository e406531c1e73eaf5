package service

import (
	"context"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// ShootGatherer collects a Shoot's facts from the garden and from its Seed, for the controller and for reports alike.
type ShootGatherer struct {
	Shoots ports.Shoots
	// Site is given what the garden says, and returns the ports of the Shoot's Seed. It returns false if the Seed
	// cannot or need not be asked. The site of a report may lack ControlPlanes.
	Site func(shoot.Facts) (ports.Site, bool)
	// Complete also reads what the controller skips to save requests: the attempt of a Shoot whose
	// operation has succeeded, and the extension objects of one that has no operation under way.
	Complete bool
	// Backups is optional. Without it, the facts say that the Shoot is not backed up.
	Backups *Backups
}

// Gather returns the facts of one Shoot. If the Seed is not asked, they lack the attempt and the extension objects.
func (g ShootGatherer) Gather(ctx context.Context, key object.Key, fresh ports.Freshness) (shoot.Facts, error) {
	facts, err := g.Shoots.Facts(ctx, key, fresh)
	if err != nil {
		return facts, err
	}
	site, reached := g.Site(facts)
	if !reached {
		facts.NoRoom = facts.Shoot.ReportedNoRoom()
		return facts, nil
	}
	facts.BackedUp = g.Backups.isOn(facts.Seed)
	if g.Backups != nil && facts.Shoot.ReadsBackupRecord() {
		if facts.Backup, err = g.Backups.Records.Record(ctx, facts.Shoot.BackupOwner()); err != nil {
			return facts, err
		}
	}
	facts.NoRoom, err = noRoom(ctx, site.ControlPlanes, facts.Shoot)
	if err != nil {
		return facts, err
	}
	// An operation that has succeeded leaves no attempt behind.
	if g.Complete || facts.Shoot.Status.Operation.State != shoot.Succeeded {
		facts.Attempt, err = site.Attempts.Attempt(ctx, facts.Shoot.Meta)
	}
	if err != nil || !g.Complete {
		return facts, err
	}
	return withExtensionObjects(ctx, site, facts)
}

// noRoom returns why the Shoot's control plane may not start, if so. Only the process that hosts the control planes
// knows that. Every other goes by what that process last wrote to the Shoot's status.
func noRoom(ctx context.Context, planes ports.ControlPlanes, of shoot.Shoot) (string, error) {
	if planes == nil {
		return of.ReportedNoRoom(), nil
	}
	plane, err := planes.Observe(ctx, of.ControlPlaneID())
	return plane.NoRoom, err
}

// withExtensionObjects adds the facts that only the steps of an operation read.
func withExtensionObjects(ctx context.Context, site ports.Site, facts shoot.Facts) (shoot.Facts, error) {
	objects, err := site.ShootObjects.Objects(ctx, facts.Shoot.Status.TechnicalID)
	facts.Objects = objects
	return facts, err
}
