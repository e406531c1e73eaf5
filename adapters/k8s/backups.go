package k8s

import (
	"context"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/clusterobjects"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootbackups"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

// NewBackupRecords returns the BackupRecords port of a garden.
func NewBackupRecords(garden *Cluster) ports.BackupRecords { return shootbackups.New(garden.inner()) }

// AddBackups runs service.Backups.
func (c *Controllers) AddBackups(s Settings, backups *service.Backups) error {
	return shootbackups.Add(c.prepared(), s.inner(), backups)
}

// ListBackupRecords returns the ShootBackups of a namespace, or for "" of all.
func ListBackupRecords(ctx context.Context, garden client.Reader, namespace string) ([]backup.Record, error) {
	return shootbackups.List(ctx, garden, namespace)
}

// ShootManifest returns what creates a Shoot again, on any Seed.
func ShootManifest(s *gardenv1beta1.Shoot) *gardenv1beta1.Shoot { return shootbackups.Manifest(s) }

// FollowGardenObjects is for the backup of the chart's garden. It returns a function that gives the JSON of what that
// keeps in its cluster, with the Secret that has its key for encryption.
func FollowGardenObjects(
	ctx context.Context, cluster *rest.Config, encryption object.Key,
) (func() (string, error), error) {
	return clusterobjects.Follow(ctx, cluster, encryption)
}
