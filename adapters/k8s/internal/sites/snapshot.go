package sites

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kubeconfig"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// A Seed that does not answer must not hold a report up for long.
const snapshotTimeout = 5 * time.Second

// SnapshotOfSeed returns a Seed's cluster for a report, given a snapshot of the garden. It reaches the cluster through
// the Seed's Secret, if the caller may read that, or else returns the garden if the Seed lives there.
// forbidden is as in kube.NewSnapshot.
func SnapshotOfSeed(
	ctx context.Context, garden *kube.Cluster, of seed.Seed, forbidden func(object.Ref),
) (*kube.Cluster, error) {
	secret := &corev1.Secret{}
	if err := garden.Direct().Get(ctx, seeds.SecretKey(of.Name()), secret); err != nil {
		switch {
		case livesIn(ctx, garden, of):
			return garden, nil
		case apierrors.IsForbidden(err):
			return nil, errors.New("you may not read the Secret with its kubeconfig")
		}
		return nil, fmt.Errorf("it does not live in the garden's cluster, and its kubeconfig cannot be read: %w", err)
	}
	config, err := kubeconfig.Stored(secret.Data[kubeconfig.Key])
	if err != nil {
		return nil, fmt.Errorf("its kubeconfig is refused: %w", err)
	}
	config.UserAgent = garden.Runtime.GetConfig().UserAgent
	config.Timeout = snapshotTimeout
	remote, err := kube.NewSnapshot(config, kube.SnapshotOptions{}, forbidden)
	if err != nil {
		return nil, err
	}
	if err := remote.Ping(ctx); err != nil {
		return remote, err
	}
	return remote, seeds.CheckCluster(ctx, remote, of)
}

// livesIn reports whether the Seed has the garden's cluster on record. It goes by as much of the garden's identity as
// the caller may read, and so ignores refusals.
func livesIn(ctx context.Context, garden *kube.Cluster, of seed.Seed) bool {
	identity, system := &corev1.ConfigMap{}, &corev1.Namespace{}
	_ = garden.Direct().Get(ctx, kube.IdentityKey, identity)
	_ = garden.Direct().Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, system)
	found := seeds.ClusterOf(identity.Data[constants.ClusterIdentity], system)
	return found.Identity != "" && of.Status.Cluster.Identity != "" && of.CheckCluster(found) == nil
}
