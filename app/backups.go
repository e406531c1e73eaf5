package app

import (
	"go.uber.org/fx"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

// Backups is what an application provides to have Shoots backed up, restored and moved. A *backups.Keeper of
// adapters/backups is both of its ports. The modules do not make one, so that no application links it unasked.
type Backups struct {
	Backups ports.Backups
	Stores  ports.BackupStores
	// Default and RestoredFrom are as in service.Backups.
	Default, RestoredFrom backup.Store
}

type backupNeeds struct {
	fx.In
	Given    Backups `optional:"true"`
	Garden   *k8s.Cluster
	Shoots   ports.Shoots
	Catalogs ports.Catalogs
}

// newBackups provides a nil service if the application has no Backups.
func newBackups(c common, needs backupNeeds) Provided[*service.Backups] {
	if needs.Given.Backups == nil {
		return provide[*service.Backups](nil)
	}
	return provide(&service.Backups{
		Backups:      needs.Given.Backups,
		Stores:       needs.Given.Stores,
		Records:      k8s.NewBackupRecords(needs.Garden),
		Shoots:       needs.Shoots,
		Catalogs:     needs.Catalogs,
		Sites:        c.Sites,
		Events:       c.Events,
		Clock:        c.Clock,
		Default:      needs.Given.Default,
		RestoredFrom: needs.Given.RestoredFrom,
	})
}

func addBackups(c *k8s.Controllers, s k8s.Settings, backups *service.Backups) error {
	if backups == nil {
		return nil
	}
	return c.AddBackups(s, backups)
}
