package k8s

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// shootAnnotation leads from a Shoot's namespace on the Seed back to the Shoot.
const shootAnnotation = "espalier.dev/shoot"

const podSecurityLabel = "pod-security.kubernetes.io/enforce"

type seedCluster struct{ *Cluster }

func (s seedCluster) Probe(ctx context.Context) (seed.Cluster, error) {
	if err := s.ping(ctx); err != nil {
		return seed.Cluster{}, err
	}
	version, err := s.api.ServerVersionWithContext(ctx)
	if err != nil {
		return seed.Cluster{}, err
	}
	found, err := s.identify(ctx)
	found.KubernetesVersion = version.GitVersion
	return found, err
}

// identify reads live: a cache may be of the cluster that answered at this address before.
func (c *Cluster) identify(ctx context.Context) (seed.Cluster, error) {
	identity, err := c.identity(ctx)
	if err != nil {
		return seed.Cluster{}, err
	}
	system := &corev1.Namespace{}
	err = c.get(ctx, ports.Live, client.ObjectKey{Name: metav1.NamespaceSystem}, system)
	return seed.Cluster{Identity: cmp.Or(identity, string(system.UID)), UID: object.UID(system.UID)}, err
}

// checkIsClusterOf fails unless this is the Seed's cluster.
func (c *Cluster) checkIsClusterOf(ctx context.Context, of seed.Seed) error {
	found, err := c.identify(ctx)
	if err != nil {
		return err
	}
	return of.CheckCluster(found)
}

func (s seedCluster) EnsureNamespace(ctx context.Context, of shoot.Shoot, on extension.Catalog) (bool, error) {
	// Providers' webhooks select on these.
	labels := map[string]string{
		constants.GardenRole:          constants.GardenRoleShoot,
		constants.LabelShootProvider:  of.Provider,
		constants.LabelSeedProvider:   on.Seed.Provider,
		constants.LabelBackupProvider: cmp.Or(on.Seed.BackupProvider, on.Seed.Provider),
		podSecurityLabel:              "privileged",
	}
	if of.Network != "" {
		labels[constants.LabelNetworkingProvider] = of.Network
	}
	for _, order := range of.Orders(on) {
		if order.Kind == extension.Extension {
			labels[constants.LabelExtensionPrefix+order.Type] = "true"
		}
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: string(of.Status.TechnicalID)}}
	err := upsert(ctx, s.cached, namespace, func(n *corev1.Namespace) {
		maps.DeleteFunc(n.Labels, func(label, _ string) bool { return strings.HasPrefix(label, constants.LabelExtensionPrefix) })
		addLabels(n, labels)
		metav1.SetMetaDataAnnotation(&n.ObjectMeta, constants.ShootUID, string(of.UID))
		metav1.SetMetaDataAnnotation(&n.ObjectMeta, shootAnnotation, of.Key.String())
	})
	return namespace.DeletionTimestamp == nil, err
}

func (s seedCluster) DeleteNamespace(ctx context.Context, id shoot.TechnicalID) (bool, error) {
	return s.deleteNamespace(ctx, string(id), constants.GardenRoleShoot)
}

// deleteNamespace refuses one that does not have the role, and so is somebody else's.
func (c *Cluster) deleteNamespace(ctx context.Context, name, role string) (gone bool, err error) {
	namespace := &corev1.Namespace{}
	if err := c.get(ctx, ports.Live, client.ObjectKey{Name: name}, namespace); err != nil {
		return false, err
	}
	if namespace.UID == "" || namespace.DeletionTimestamp != nil {
		return namespace.UID == "", nil
	}
	if has := namespace.Labels[constants.GardenRole]; has != role {
		return false, fmt.Errorf("namespace %s is not ours: its label %s is %q and not %q", name, constants.GardenRole, has, role)
	}
	return false, asConflict(c.cached.Delete(ctx, namespace, exactly(metaOf(namespace))))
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
