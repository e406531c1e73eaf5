// Package sites connects to the clusters of the Seeds that a process serves. While a Seed's cluster answers, its site
// is open: its ports can be used, and every Seed controller watches it.
package sites

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/extensions"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/installations"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kubeconfig"
	"github.com/espalier-project/espalier/adapters/k8s/internal/managedresources"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootobjects"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shoots"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// Ports returns the ports of a Seed that lives in the given cluster. Its DNSRecords have the given time to live.
func Ports(garden, seedCluster *kube.Cluster, planes ports.ControlPlanes, dnsTTL time.Duration) ports.Site {
	return ports.Site{
		Cluster:          seeds.NewCluster(seedCluster),
		Attempts:         shoots.NewAttempts(seedCluster),
		ExtensionObjects: extensions.New(seedCluster),
		Managed:          managedresources.New(seedCluster),
		ShootObjects:     shootobjects.New(garden, seedCluster, dnsTTL),
		Releases:         installations.NewReleases(garden, seedCluster),
		ControlPlanes:    planes,
	}
}

// Serving is explained at k8s.Serving.
type Serving struct {
	Own        seed.Name
	OwnCluster *rest.Config
	Selector   labels.Selector
	Planes     ports.ControlPlanes
	Attach     func(ctx context.Context, name seed.Name, cluster *rest.Config, use func(context.Context) error) error
	DNSTTL     time.Duration
	Events     ports.Events
}

// alwaysServes is true for the Seed that is served even while the garden has no object for it.
func (s Serving) alwaysServes(name seed.Name) bool {
	return name == s.Own && (s.Selector == nil || s.Selector.Empty())
}

// Connector keeps one connection for each Seed that is to be served.
type Connector struct {
	Serving
	group *controller.Group
	// ownTried is closed once the process's own Seed has been reached, or has failed to be.
	ownTried     chan struct{}
	ownTriedOnce sync.Once

	mu          sync.Mutex
	connections map[seed.Name]*connection
	closed      bool
}

// Add adds the controller "seed-connection", which follows the Seeds and their Secrets.
func Add(g *controller.Group, s controller.Settings, serving Serving) (*Connector, error) {
	c := &Connector{Serving: serving, group: g, connections: map[seed.Name]*connection{}, ownTried: make(chan struct{})}
	if serving.Own != "" && serving.alwaysServes(serving.Own) {
		g.Await("of Seed "+string(serving.Own), c.ownTried)
	}
	if err := g.Manager.Add(manager.RunnableFunc(c.closeAtShutdown)); err != nil {
		return nil, err
	}
	seedOfSecret := func(_ context.Context, secret *metav1.PartialObjectMetadata) ([]object.Key, error) {
		return convert.ClusterKeys(seeds.OfSecret(secret)...), nil
	}
	relabelled := filter.Updates(filter.LabelsOrFinalizersChanged[*gardenv1beta1.Seed])
	return c, controller.Add(g, controller.For(object.Seed, s, c.reconcile),
		controller.QueueAtStart(object.Key{Name: string(serving.Own)}),
		kit.Self[object.Key](g.Garden.Cache(), &gardenv1beta1.Seed{}, relabelled),
		kit.Map(g.Garden.Cache(), kube.Metadata(object.Secret), seedOfSecret),
	)
}

// reconcile opens, replaces or closes a Seed's connection. It never waits for the Seed's cluster: each connection
// works in the background.
func (c *Connector) reconcile(ctx context.Context, key object.Key) (time.Duration, error) {
	name := seed.Name(key.Name)
	to, wanted, err := c.endpointOf(ctx, name)
	if err != nil {
		return 0, err
	}
	c.mu.Lock()
	current := c.connections[name]
	c.mu.Unlock()
	if current != nil {
		if wanted && current.endpoint.fingerprint == to.fingerprint {
			return 0, nil
		}
		current.close()
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.connections, name)
	if wanted && !c.closed {
		c.connections[name] = c.open(context.WithoutCancel(ctx), name, to)
	}
	return 0, nil
}

// endpoint says how a Seed's cluster is reached.
type endpoint struct {
	// fingerprint changes with the Seed's kubeconfig, and the connection is then replaced.
	fingerprint string
	// config is nil for the garden's own cluster.
	config *rest.Config
	// unusable is set if the kubeconfig is missing or refused.
	unusable error
}

// endpointOf returns false for a Seed that this process is not to serve.
func (c *Connector) endpointOf(ctx context.Context, name seed.Name) (to endpoint, wanted bool, err error) {
	garden := c.group.Garden
	stored := &gardenv1beta1.Seed{}
	if err := garden.Get(ctx, ports.Cached, client.ObjectKey{Name: string(name)}, stored); err != nil {
		return endpoint{}, false, err
	}
	selected := stored.UID != "" && c.Selector != nil && c.Selector.Matches(labels.Set(stored.Labels))
	if name == "" || !selected && !c.alwaysServes(name) {
		return endpoint{}, false, nil
	}
	key := seeds.SecretKey(name)
	secret := &corev1.Secret{}
	if err := garden.Get(ctx, ports.Live, key, secret); err != nil {
		return endpoint{}, false, err
	}
	if secret.UID == "" && name == c.Own {
		return endpoint{fingerprint: "own", config: c.OwnCluster}, true, nil
	}
	if secret.UID == "" {
		return endpoint{unusable: fmt.Errorf("there is no Secret %s with its kubeconfig", key)}, true, nil
	}
	text := secret.Data[kubeconfig.Key]
	to.fingerprint = digest.Of(text)
	if to.config, err = kubeconfig.Stored(text); err != nil {
		to.unusable = fmt.Errorf("key %s of Secret %s is refused: %w", kubeconfig.Key, key, err)
	}
	return to, true, nil
}

func (c *Connector) closeAtShutdown(ctx context.Context) error {
	<-ctx.Done()
	c.mu.Lock()
	c.closed = true
	all := slices.Collect(maps.Values(c.connections))
	c.mu.Unlock()
	for _, conn := range all {
		conn.close()
	}
	return nil
}

// CheckOwn fails if the process's own Seed has been out of reach for too long.
func (c *Connector) CheckOwn() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	own := c.connections[c.Own]
	if own != nil && time.Since(own.failingSince) > seeds.MissedHeartbeats*pingPeriod {
		return own.failure
	}
	return nil
}
