package k8s

import (
	"context"
	"fmt"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// shootAnnotation leads from a Shoot's namespace on the Seed back to the Shoot.
const shootAnnotation = "espalier.dev/shoot"

// NewSeedCluster returns the SeedCluster port of a Seed.
func NewSeedCluster(cluster *Cluster) (ports.SeedCluster, error) {
	api, err := discovery.NewDiscoveryClientForConfigAndClient(cluster.cluster.GetConfig(), cluster.cluster.GetHTTPClient())
	return seedCluster{cluster, api}, err
}

type seedCluster struct {
	*Cluster
	api *discovery.DiscoveryClient
}

func (s seedCluster) Probe(ctx context.Context) (seed.Cluster, error) {
	if err := s.api.RESTClient().Get().AbsPath("/healthz").Do(ctx).Error(); err != nil {
		return seed.Cluster{}, err
	}
	version, err := s.api.ServerVersionWithContext(ctx)
	if err != nil {
		return seed.Cluster{}, err
	}
	identity, err := s.identity(ctx)
	if err != nil || identity != "" {
		return seed.Cluster{KubernetesVersion: version.GitVersion, Identity: identity}, err
	}
	// Every cluster has this namespace for life, which makes its UID an identity.
	system := &corev1.Namespace{}
	err = s.get(ctx, ports.Cached, client.ObjectKey{Name: metav1.NamespaceSystem}, system)
	return seed.Cluster{KubernetesVersion: version.GitVersion, Identity: string(system.UID)}, err
}

func (s seedCluster) EnsureNamespace(ctx context.Context, of shoot.Shoot, on seed.Seed) (bool, error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: string(of.Status.TechnicalID)}}
	err := upsert(ctx, s.cached, namespace, func(n *corev1.Namespace) {
		for label, value := range map[string]string{
			constants.GardenRole:                 constants.GardenRoleShoot,
			constants.LabelShootProvider:         of.Provider,
			constants.LabelSeedProvider:          on.Provider,
			constants.LabelBackupProvider:        on.Provider,
			"pod-security.kubernetes.io/enforce": "privileged",
		} {
			metav1.SetMetaDataLabel(&n.ObjectMeta, label, value)
		}
		metav1.SetMetaDataAnnotation(&n.ObjectMeta, constants.ShootUID, string(of.UID))
		metav1.SetMetaDataAnnotation(&n.ObjectMeta, shootAnnotation, of.Key.String())
	})
	return namespace.DeletionTimestamp == nil, err
}

func (s seedCluster) DeleteNamespace(ctx context.Context, id shoot.TechnicalID) (bool, error) {
	namespace := &corev1.Namespace{}
	if err := s.get(ctx, ports.Live, client.ObjectKey{Name: string(id)}, namespace); err != nil {
		return false, err
	}
	if namespace.UID == "" || namespace.DeletionTimestamp != nil {
		return namespace.UID == "", nil
	}
	if role := namespace.Labels[constants.GardenRole]; role != constants.GardenRoleShoot {
		return false, fmt.Errorf("namespace %s is not a Shoot's: its label %s is %q", id, constants.GardenRole, role)
	}
	return false, asConflict(s.cached.Delete(ctx, namespace, exactly(metaOf(namespace))))
}

// shootOfNamespace is the inverse of EnsureNamespace.
func shootOfNamespace(_ context.Context, n *corev1.Namespace) ([]object.Key, error) {
	text, ours := n.Annotations[shootAnnotation]
	if !ours {
		return nil, nil
	}
	name, err := toolscache.ParseObjectName(text)
	return []object.Key{object.Key(name)}, err
}
