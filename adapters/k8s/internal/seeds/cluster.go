package seeds

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// ShootAnnotation leads from a Shoot's namespace on the Seed back to the Shoot.
const ShootAnnotation = "espalier.dev/shoot"

// NewCluster returns the port of a Seed's own cluster.
func NewCluster(c *kube.Cluster) ports.SeedCluster { return clusterPort{c} }

type clusterPort struct{ cluster *kube.Cluster }

func (p clusterPort) Probe(ctx context.Context) (seed.Cluster, error) {
	if err := p.cluster.Ping(ctx); err != nil {
		return seed.Cluster{}, err
	}
	version, err := p.cluster.Discovery.ServerVersionWithContext(ctx)
	if err != nil {
		return seed.Cluster{}, err
	}
	found, err := identify(ctx, p.cluster)
	found.KubernetesVersion = version.GitVersion
	return found, err
}

// identify reads live, because a cache may be of the cluster that answered at this address before.
func identify(ctx context.Context, c *kube.Cluster) (seed.Cluster, error) {
	identity, err := c.Identity(ctx)
	if err != nil {
		return seed.Cluster{}, err
	}
	system := &corev1.Namespace{}
	err = c.Get(ctx, ports.Live, client.ObjectKey{Name: metav1.NamespaceSystem}, system)
	return ClusterOf(identity, system), err
}

// ClusterOf describes a cluster by its identity, if it has one, and by its namespace kube-system.
func ClusterOf(identity string, system *corev1.Namespace) seed.Cluster {
	return seed.Cluster{Identity: cmp.Or(identity, string(system.UID)), UID: object.UID(system.UID)}
}

// CheckCluster fails unless c is the cluster that the Seed has on record.
func CheckCluster(ctx context.Context, c *kube.Cluster, of seed.Seed) error {
	found, err := identify(ctx, c)
	if err != nil {
		return err
	}
	return of.CheckCluster(found)
}

func (p clusterPort) EnsureNamespace(ctx context.Context, of shoot.Shoot, on extension.Catalog) (bool, error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: string(of.Status.TechnicalID)}}
	err := kube.Upsert(ctx, p.cluster.Cached, namespace, func(n *corev1.Namespace) {
		maps.DeleteFunc(n.Labels, func(label, _ string) bool {
			return strings.HasPrefix(label, constants.LabelExtensionPrefix)
		})
		kube.AddLabels(n, namespaceLabels(of, on))
		kube.AddAnnotations(n, map[string]string{constants.ShootUID: string(of.UID), ShootAnnotation: of.Key.String()})
	})
	return namespace.DeletionTimestamp == nil, err
}

// namespaceLabels are those on which providers' webhooks select a Shoot's namespace.
func namespaceLabels(of shoot.Shoot, on extension.Catalog) map[string]string {
	labels := map[string]string{
		constants.GardenRole:          constants.GardenRoleShoot,
		constants.LabelShootProvider:  of.Provider,
		constants.LabelSeedProvider:   on.Seed.Provider,
		constants.LabelBackupProvider: cmp.Or(on.Seed.BackupProvider, on.Seed.Provider),
		kube.PodSecurityLabel:         "privileged",
	}
	if of.Network != "" {
		labels[constants.LabelNetworkingProvider] = of.Network
	}
	for _, order := range of.Orders(on) {
		if order.Kind == extension.Extension {
			labels[constants.LabelExtensionPrefix+order.Type] = "true"
		}
	}
	return labels
}

func (p clusterPort) DeleteNamespace(ctx context.Context, id shoot.TechnicalID) (bool, error) {
	return p.cluster.DeleteNamespace(ctx, string(id), constants.GardenRoleShoot)
}

// ShootOfNamespace maps a namespace on a Seed to the Shoot that it was made for, or to none.
func ShootOfNamespace(_ context.Context, n *corev1.Namespace) ([]object.Key, error) {
	text, ours := n.Annotations[ShootAnnotation]
	if !ours {
		return nil, nil
	}
	name, err := toolscache.ParseObjectName(text)
	return []object.Key{object.Key(name)}, err
}

// ShootOrSeed is for a controller whose keys name objects in a Seed's cluster, where no user of the garden looks.
// A failure in a Shoot's namespace is reported on that Shoot, and any other on the Seed.
func ShootOrSeed[K comparable](open *controller.Sites, locate func(K) controller.SeedKey) controller.Subjects[K] {
	of := func(ctx context.Context, key K) object.Ref {
		ctx, cancel := context.WithTimeout(ctx, time.Second) // The Seed's cache may have stopped before it was filled.
		defer cancel()
		where := locate(key)
		site, isOpen := open.Find(where.Seed)
		if !isOpen {
			return Ref(where.Seed)
		}
		owners, err := ShootOfNamespaceNamed(ctx, site, where.Key.Namespace)
		if err != nil || len(owners) == 0 {
			return Ref(where.Seed)
		}
		return object.Ref{Kind: object.Shoot, Key: owners[0]}
	}
	return controller.Subjects[K]{Kinds: []object.Kind{object.Shoot, object.Seed}, Of: of}
}

// ShootOfNamespaceNamed is ShootOfNamespace for a namespace in the site's cache.
func ShootOfNamespaceNamed(ctx context.Context, site controller.Site, name string) ([]object.Key, error) {
	namespace := &corev1.Namespace{}
	if err := site.Cluster.Cache().Get(ctx, client.ObjectKey{Name: name}, namespace); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return ShootOfNamespace(ctx, namespace)
}
