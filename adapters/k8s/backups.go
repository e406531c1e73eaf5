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

// ShootManifest returns a manifest from which the Shoot can be created again, on any Seed.
func ShootManifest(s *gardenv1beta1.Shoot) *gardenv1beta1.Shoot { return shootbackups.Manifest(s) }

// FollowGardenObjects is for the backup of a garden that the chart has installed. It watches the objects that such a
// garden keeps in its cluster and not in its own etcd, and returns a function that gives them as a List in JSON.
// encryption names the Secret with the garden's encryption key, which is in the List too.
func FollowGardenObjects(
	ctx context.Context, cluster *rest.Config, encryption object.Key,
) (func() (string, error), error) {
	return clusterobjects.Follow(ctx, cluster, encryption)
}
