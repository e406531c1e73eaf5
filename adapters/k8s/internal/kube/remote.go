package kube

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
)

// A cluster that takes longer to answer a ping is given up, which frees the workers that wait for it.
const pingTimeout = 5 * time.Second

// Dial returns another cluster, with the scheme, user agent and rate limits of this one. The caller starts its
// caches. When the lifetime ends, so does every request to it and every wait for those caches.
func (c *Cluster) Dial(lifetime context.Context, config *rest.Config) (*Cluster, error) {
	own := c.Runtime.GetConfig()
	config = rest.CopyConfig(config)
	config.UserAgent = own.UserAgent
	config.QPS, config.Burst = own.QPS, own.Burst
	config.WarningHandlerWithContext = rest.NoWarnings{}
	config.Dial = dialerUntil(lifetime)
	remote, err := cluster.New(config, func(o *cluster.Options) {
		o.Scheme = c.Runtime.GetScheme()
		o.Cache = CacheOptions()
		o.Logger = logr.Discard()
	})
	if err != nil {
		return nil, err
	}
	other, err := NewCluster(remote)
	if err != nil {
		return nil, err
	}
	other.Cached = cancellableReader{other.Cached, lifetime}
	return other, nil
}

// dialerUntil returns a dialer whose connections are all closed when the lifetime ends.
func dialerUntil(lifetime context.Context) connrotation.DialFunc {
	connections := connrotation.NewDialer((&net.Dialer{}).DialContext)
	context.AfterFunc(lifetime, connections.CloseAll)
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := WithLifetime(ctx, lifetime)
		defer cancel()
		conn, err := connections.DialContext(ctx, network, address)
		if lifetime.Err() != nil {
			connections.CloseAll()
			return nil, lifetime.Err()
		}
		return conn, err
	}
}

// WithLifetime returns a child of ctx that also ends when the lifetime does.
func WithLifetime(ctx, lifetime context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	detach := context.AfterFunc(lifetime, cancel)
	return ctx, func() {
		detach()
		cancel()
	}
}

// cancellableReader fails its reads once the lifetime has ended. They would otherwise wait for a cache that has
// stopped, or answer from one.
type cancellableReader struct {
	client.Client
	lifetime context.Context
}

func (r cancellableReader) Get(
	ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption,
) error {
	ctx, cancel := WithLifetime(ctx, r.lifetime)
	defer cancel()
	return cmp.Or(r.Client.Get(ctx, key, into, options...), r.lifetime.Err())
}

func (r cancellableReader) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	ctx, cancel := WithLifetime(ctx, r.lifetime)
	defer cancel()
	return cmp.Or(r.Client.List(ctx, into, options...), r.lifetime.Err())
}

// Ping fails unless the cluster's API server is healthy.
func (c *Cluster) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	if err := c.Discovery.RESTClient().Get().AbsPath("/healthz").MaxRetries(0).Do(ctx).Error(); err != nil {
		return fmt.Errorf("its API server is not healthy: %w", err)
	}
	return nil
}
