package k8s

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kubeconfig"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// Serving says which Seeds a process serves, and with what.
type Serving struct {
	// Own is the Seed that the process is configured as, if any. Unless it has a Secret,
	// it is reached through OwnCluster or, if that is nil, lives in the garden's cluster.
	Own        seed.Name
	OwnCluster *rest.Config
	// Selector chooses Seeds by their labels. Without one, only Own is served.
	Selector labels.Selector
	// Planes is nil for a process that hosts no Shoot. That one installs no CRDs either.
	Planes ports.ControlPlanes
	// Attach, if set, has Planes work in a Seed's cluster for as long as use runs.
	Attach func(ctx context.Context, name seed.Name, cluster *rest.Config, use func(context.Context) error) error
	DNSTTL time.Duration
	Events ports.Events
}

// always is true for the Seed that is served even while the garden has no object for it.
func (s Serving) always(name seed.Name) bool {
	return name == s.Own && (s.Selector == nil || s.Selector.Empty())
}

// AddSites fills Sites with the Seeds that are to be served, and follows them as they change.
func (c *Controllers) AddSites(s Settings, serving Serving) error {
	l := &links{Serving: serving, controllers: c, active: map[seed.Name]*link{}, ownTried: make(chan struct{})}
	c.links = l
	if serving.Own != "" && serving.always(serving.Own) {
		c.added = append(c.added, started{"of Seed " + string(serving.Own), l.ownTried})
	}
	if err := c.Manager.Add(manager.RunnableFunc(l.closeAtEnd)); err != nil {
		return err
	}
	return c.addPlain(s, object.Seed, l.follow,
		kit.Func(func(_ context.Context, enqueue func(object.Key)) { enqueue(object.Key{Name: string(serving.Own)}) }),
		kit.Self[object.Key](c.Garden.cache(), &gardenv1beta1.Seed{}, when(marksChanged[*gardenv1beta1.Seed])),
		kit.Map(c.Garden.cache(), metadataOf(gvkOf(object.Secret)), func(_ context.Context, o *metav1.PartialObjectMetadata) ([]object.Key, error) {
			return byName(seedOfSecret(o)...), nil
		}),
	)
}

// secretOfSeed is the one with its kubeconfig. Seeds have no reference to it, so the name is the link.
func secretOfSeed(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: constants.GardenNamespace, Name: "seed-" + name}
}

func seedOfSecret(o client.Object) []string {
	if name, found := strings.CutPrefix(o.GetName(), "seed-"); found && o.GetNamespace() == constants.GardenNamespace {
		return []string{name}
	}
	return nil
}

// links has one link for each Seed that is to be served.
type links struct {
	Serving
	controllers *Controllers
	// ownTried is closed once the Seed that is always served has been reached, or has failed to be.
	ownTried chan struct{}
	tried    sync.Once

	mu     sync.Mutex
	active map[seed.Name]*link
	closed bool
}

// follow never waits for a Seed: each link works in the background.
func (l *links) follow(ctx context.Context, key object.Key) (time.Duration, error) {
	name := seed.Name(key.Name)
	way, wanted, err := l.routeTo(ctx, name)
	if err != nil {
		return 0, err
	}
	l.mu.Lock()
	current := l.active[name]
	l.mu.Unlock()
	if current != nil && wanted && current.route.id == way.id {
		return 0, nil
	}
	current.close()

	l.mu.Lock()
	defer l.mu.Unlock()
	if delete(l.active, name); wanted && !l.closed {
		l.active[name] = l.open(context.WithoutCancel(ctx), name, way)
	}
	return 0, nil
}

// route is the way to a Seed's cluster.
type route struct {
	// id is the same for two routes that are.
	id string
	// config is nil for the garden's own cluster.
	config *rest.Config
	// refused says why there is no way.
	refused error
}

func (l *links) routeTo(ctx context.Context, name seed.Name) (way route, wanted bool, err error) {
	garden, stored, secret := l.controllers.Garden, &gardenv1beta1.Seed{}, &corev1.Secret{}
	if err := garden.get(ctx, ports.Cached, client.ObjectKey{Name: string(name)}, stored); err != nil {
		return route{}, false, err
	}
	if selected := stored.UID != "" && l.Selector != nil && l.Selector.Matches(labels.Set(stored.Labels)); name == "" || !selected && !l.always(name) {
		return route{}, false, nil
	}
	key := secretOfSeed(string(name))
	switch err := garden.get(ctx, ports.Live, key, secret); {
	case err != nil:
		return route{}, false, err
	case secret.UID == "" && name == l.Own:
		return route{id: "own", config: l.OwnCluster}, true, nil
	case secret.UID == "":
		return route{refused: fmt.Errorf("there is no Secret %s with its kubeconfig", key)}, true, nil
	}
	way.id = digest.Of(secret.Data[kubeconfigKey])
	if way.config, err = kubeconfig.Stored(secret.Data[kubeconfigKey]); err != nil {
		way.refused = fmt.Errorf("key %s of Secret %s is refused: %w", kubeconfigKey, key, err)
	}
	return way, true, nil
}

func (l *links) closeAtEnd(ctx context.Context) error {
	<-ctx.Done()
	l.mu.Lock()
	l.closed = true
	all := slices.Collect(maps.Values(l.active))
	l.mu.Unlock()
	for _, one := range all {
		one.close()
	}
	return nil
}

// check fails if the process's own Seed has been out of reach for too long. Any other must not get it restarted.
func (l *links) check(patience time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if own := l.active[l.Own]; own != nil && own.trouble.err != nil && time.Since(own.trouble.since) > patience {
		return own.trouble.err
	}
	return nil
}
