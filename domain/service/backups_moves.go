package service

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// An obstacle to a move, such as an extension that is being installed, is looked at again this often.
const recheckObstacle = 2 * time.Second

// stopOldCopy stops the control plane that a Seed still has of a Shoot which has moved away while the Seed was off.
// It keeps the data, which may have writes that never reached the store.
func (s *Backups) stopOldCopy(ctx context.Context, site ports.Site, on seed.Name, of shoot.Shoot) (bool, error) {
	if of.Seed == on && !of.WantsData() {
		return false, nil
	}
	id := of.ControlPlaneID()
	id.Seed = on
	plane, err := site.ControlPlanes.Observe(ctx, id)
	if err != nil || !plane.Running || plane.Seed != on {
		return false, err
	}
	live, err := s.Shoots.Facts(ctx, of.Key, ports.Live)
	if err == nil && live.Shoot.UID == of.UID {
		live.Backup, err = s.Records.Record(ctx, of.BackupOwner())
	}
	if err != nil || live.Shoot.UID != of.UID || !live.MustNotRun(plane) {
		return false, err
	}
	spec := live.StoppedSpec(plane)
	spec.ID = id
	if err := site.ControlPlanes.Ensure(ctx, spec); err != nil && plane.Damage == "" {
		return false, err
	}
	message := fmt.Sprintf("Seed %q has stopped its old copy of the cluster, and keeps the data.", on)
	s.Events.Record(object.Warning(object.Shoot, of.Meta, "OldCopyStopped", message))
	return true, nil
}

// answerMove tells the Seed that a Shoot is on whether the destination can take it.
func (s *Backups) answerMove(ctx context.Context, site ports.Site, of shoot.Shoot) (time.Duration, error) {
	id := of.ControlPlaneID()
	id.Seed = of.Destination
	catalog, catalogErr := s.Catalogs.Catalog(ctx, of.Destination)
	plane, err := site.ControlPlanes.Observe(ctx, id)
	if err = cmp.Or(catalogErr, err); err != nil {
		return 0, err
	}
	arrival := backup.Arrival{Seed: of.Destination, Generation: of.Generation}
	var noRestores string
	if checker, able := site.ControlPlanes.(ports.RestoreChecker); able {
		noRestores = checker.ObstacleToRestoring()
	}
	arrival.Obstacle = of.ObstacleToArriving(catalog, plane.NoRoom, noRestores)
	if err := s.checkReadable(ctx, of); err != nil {
		arrival.Obstacle = object.Excerpt(fmt.Sprintf("that Seed cannot read its backup: %v", err))
	}
	err = s.updateRecord(ctx, of.BackupOwner(), func(r *backup.Record) { r.Arrival = arrival })
	if arrival.Obstacle != "" {
		return recheckObstacle, err
	}
	return 0, err
}

func (s *Backups) checkReadable(ctx context.Context, of shoot.Shoot) error {
	store, err := s.storeOf(ctx, of.Seed)
	if err != nil {
		return err
	}
	if !store.Exists() {
		return fmt.Errorf("it does not know the store of Seed %q", of.Seed)
	}
	series, err := s.seriesOf(ctx, store, of.BackupOwner())
	if err != nil {
		return err
	}
	plan, err := series.Plan(time.Time{})
	if err == nil {
		_, err = s.Stores.Describe(ctx, store, of.BackupOwner(), plan.Description)
	}
	return err
}
