package k8s

import (
	"cmp"
	"context"
	"fmt"
	"net"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
)

// dial returns another cluster, with the same scheme, user agent and limits. The caller starts its
// caches. When the lifetime ends, so does every request to it and every wait for those caches.
func (c *Cluster) dial(lifetime context.Context, config *rest.Config) (*Cluster, error) {
	own, config := c.cluster.GetConfig(), rest.CopyConfig(config)
	config.UserAgent, config.QPS, config.Burst, config.WarningHandlerWithContext = own.UserAgent, own.QPS, own.Burst, rest.NoWarnings{}
	connections := connrotation.NewDialer((&net.Dialer{}).DialContext)
	context.AfterFunc(lifetime, connections.CloseAll)
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := within(ctx, lifetime)
		defer cancel()
		conn, err := connections.DialContext(ctx, network, address)
		if lifetime.Err() != nil {
			connections.CloseAll()
			return nil, lifetime.Err()
		}
		return conn, err
	}
	remote, err := cluster.New(config, func(o *cluster.Options) {
		o.Scheme, o.Cache, o.Logger = c.cluster.GetScheme(), CacheOptions(), logr.Discard()
	})
	if err != nil {
		return nil, err
	}
	other, err := NewCluster(remote)
	if err == nil {
		other.cached = mortalReads{other.cached, lifetime}
	}
	return other, err
}

func within(ctx, lifetime context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	detach := context.AfterFunc(lifetime, cancel)
	return ctx, func() { detach(); cancel() }
}

// mortalReads does not wait for a cache that has stopped.
type mortalReads struct {
	client.Client
	lifetime context.Context
}

func (m mortalReads) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	ctx, cancel := within(ctx, m.lifetime)
	defer cancel()
	return cmp.Or(m.Client.Get(ctx, key, into, options...), m.lifetime.Err())
}

func (m mortalReads) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	ctx, cancel := within(ctx, m.lifetime)
	defer cancel()
	return cmp.Or(m.Client.List(ctx, into, options...), m.lifetime.Err())
}

func (c *Cluster) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	if err := c.api.RESTClient().Get().AbsPath("/healthz").MaxRetries(0).Do(ctx).Error(); err != nil {
		return fmt.Errorf("its API server is not healthy: %w", err)
	}
	return nil
}

// keepPinging returns the first failure.
func (c *Cluster) keepPinging(ctx context.Context) error {
	return wait.PollUntilContextCancel(ctx, pingPeriod, false, func(ctx context.Context) (bool, error) { return false, c.ping(ctx) })
}
