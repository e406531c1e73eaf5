// Package kube is what the adapters of all subjects share: a cluster's clients and caches, reads, patches and indexes.
package kube

import (
	"context"
	"fmt"
	"sync"
	"time"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/discovery"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/espalier-project/espalier/adapters/internal/cached"
	"github.com/espalier-project/espalier/ports"
)

// FieldOwner is the name under which Espalier writes.
const FieldOwner = "espalier"

// NewScheme returns a scheme with every kind that the adapters use.
func NewScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme,
		apiextensionsv1.AddToScheme,
		gardenv1beta1.AddToScheme,
		gardenv1.AddToScheme,
		securityv1alpha1.AddToScheme,
		extensionsv1alpha1.AddToScheme,
		resourcesv1alpha1.AddToScheme,
	)
	utilruntime.Must(kinds.AddToScheme(scheme))
	return scheme
}

// Cluster is a garden or a Seed as the adapters read and write it.
type Cluster struct {
	// Cached is for kinds that a controller watches. Its reads wait until the cache has seen its own writes, so that
	// a pass does not repeat the one before. cached.Client has the limits of that.
	Cached client.Client
	// Live asks the API server each time, and starts no informer.
	Live      client.Client
	Discovery *discovery.DiscoveryClient
	// Runtime is controller-runtime's cluster or manager, which owns the caches.
	Runtime cluster.Cluster

	// snapshot is set by NewSnapshot, and is then both Cached and Live.
	snapshot *snapshotReader

	mu sync.Mutex
	// indexed has the names of the indexes that the cache has been given.
	indexed map[string]bool
}

// NewCluster wraps a cluster, or a manager, whose scheme has NewScheme's kinds.
func NewCluster(c cluster.Cluster) (*Cluster, error) {
	for kind := range NewScheme().AllKnownTypes() {
		if !c.GetScheme().Recognizes(kind) {
			return nil, fmt.Errorf("the manager's scheme lacks %s; start from k8s.NewScheme()", kind)
		}
	}
	options := client.Options{
		HTTPClient: c.GetHTTPClient(),
		Scheme:     c.GetScheme(),
		Mapper:     c.GetRESTMapper(),
		FieldOwner: FieldOwner,
	}
	clients, err := cached.New(c.GetConfig(), options, c.GetCache())
	if err != nil {
		return nil, err
	}
	api, err := discovery.NewDiscoveryClientForConfigAndClient(c.GetConfig(), c.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	return &Cluster{Cached: clients, Live: clients.Live, Discovery: api, Runtime: c, indexed: map[string]bool{}}, nil
}

// Cache is for watches and their map functions. Unlike Cached, it does not wait for writes.
func (c *Cluster) Cache() cache.Cache { return c.Runtime.GetCache() }

// Reader returns Cached or Live.
func (c *Cluster) Reader(fresh ports.Freshness) client.Reader {
	if fresh == ports.Live {
		return c.Live
	}
	return c.Cached
}

// Get reads an object that need not exist. If it does not, or if the key has no name, into is left without a UID.
func (c *Cluster) Get(ctx context.Context, fresh ports.Freshness, key client.ObjectKey, into client.Object) error {
	if key.Name == "" {
		return nil
	}
	return client.IgnoreNotFound(c.Reader(fresh).Get(ctx, key, into))
}

// LeaseRenewal returns when a Lease was last renewed, or the zero time if there is no such Lease.
func (c *Cluster) LeaseRenewal(ctx context.Context, key client.ObjectKey) (time.Time, error) {
	lease := &coordinationv1.Lease{}
	err := c.Get(ctx, ports.Live, key, lease)
	return ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).UTC(), err
}

// IdentityKey names the ConfigMap in which a cluster has its identity.
var IdentityKey = client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: constants.ClusterIdentity}

// Identity returns the cluster's identity, or "" if it has none. It reads live, which saves a cache of all ConfigMaps.
func (c *Cluster) Identity(ctx context.Context) (string, error) {
	stored := &corev1.ConfigMap{}
	err := c.Get(ctx, ports.Live, IdentityKey, stored)
	return stored.Data[constants.ClusterIdentity], err
}
