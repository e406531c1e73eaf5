// Package shootbackups is the garden's side of backups: the stores that Seeds name (port.go), the kind ShootBackup
// (record.go), and the watches of the backup controller (controller.go).
package shootbackups

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/projects"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seedbackup"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/quota"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// The keys of the Secret that a Seed's spec.backup.credentialsRef names. The last two are as in Gardener's for AWS.
const (
	keyField             = "key"
	accessKeyIDField     = "accessKeyID"
	secretAccessKeyField = "secretAccessKey"
)

// New returns the BackupRecords port of a garden.
func New(garden *kube.Cluster) ports.BackupRecords { return port{garden} }

type port struct{ garden *kube.Cluster }

func (p port) Store(ctx context.Context, name seed.Name) (backup.Store, error) {
	host := &gardenv1beta1.Seed{}
	err := p.garden.Get(ctx, ports.Cached, client.ObjectKey{Name: string(name)}, host)
	if err != nil || !seeds.FromAPI(host).Backup.IsOn() {
		return backup.Store{}, err
	}
	store, err := seedbackup.Parse(host.Spec.Backup.ProviderConfig)
	if err != nil {
		return backup.Store{}, fmt.Errorf("spec.backup.providerConfig of Seed %q: %w", name, err)
	}
	ref := host.Spec.Backup.CredentialsRef
	if ref == nil || ref.Kind != string(object.Secret) {
		return backup.Store{}, fmt.Errorf("spec.backup.credentialsRef of Seed %q must name a Secret", name)
	}
	secret := &corev1.Secret{}
	if err := p.garden.Live.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, secret); err != nil {
		return backup.Store{}, fmt.Errorf("reading the backup Secret of Seed %q: %w", name, err)
	}
	store.Key = string(secret.Data[keyField])
	store.AccessKeyID = strings.TrimSpace(string(secret.Data[accessKeyIDField]))
	store.SecretAccessKey = strings.TrimSpace(string(secret.Data[secretAccessKeyField]))
	if store.Key == "" {
		return backup.Store{}, fmt.Errorf("the backup Secret %s/%s lacks the key %q", ref.Namespace, ref.Name, keyField)
	}
	return store, nil
}

func (p port) Project(ctx context.Context, namespace string) (object.UID, error) {
	project, err := projects.OfNamespace(ctx, p.garden, namespace)
	return project.UID, err
}

func (p port) Manifest(ctx context.Context, key object.Key) (string, error) {
	stored := &gardenv1beta1.Shoot{}
	if err := p.garden.Cached.Get(ctx, client.ObjectKey(key), stored); err != nil {
		return "", kube.AsConflict(err)
	}
	text, err := json.Marshal(Manifest(stored))
	return string(text), err
}

// transientAnnotations are left out of a manifest. They concern the operations of one Shoot, and not the cluster that
// its owner has ordered.
var transientAnnotations = []string{
	constants.GardenerOperation, constants.ShootTasks, constants.GardenCreatedBy, constants.ConfirmationDeletion,
	constants.DeletionConfirmedBy, constants.AnnotationConfirmationForceDeletion, quota.ExpirationAnnotation,
	backup.RestoreAnnotation, backup.TaskAnnotation, shoot.ConfirmSeedIsOff, corev1.LastAppliedConfigAnnotation,
	shoot.UpgradeAnnotation,
}

// Manifest returns a manifest from which the Shoot can be created again, on any Seed.
func Manifest(s *gardenv1beta1.Shoot) *gardenv1beta1.Shoot {
	manifest := &gardenv1beta1.Shoot{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.Namespace, Name: s.Name, Labels: maps.Clone(s.Labels), Annotations: maps.Clone(s.Annotations),
		},
		Spec: *s.Spec.DeepCopy(),
	}
	manifest.SetGroupVersionKind(gardenv1beta1.SchemeGroupVersion.WithKind(string(object.Shoot)))
	manifest.Spec.SeedName = nil
	maps.DeleteFunc(manifest.Labels, func(key, _ string) bool {
		return key == constants.ShootStatus || strings.HasPrefix(key, constants.LabelPrefixSeedName)
	})
	for _, key := range transientAnnotations {
		delete(manifest.Annotations, key)
	}
	return manifest
}
