// Package cached makes clients that read from a cache, and still see their own writes.
package cached

import (
	"context"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Patience is how long a read waits for a write to reach the cache.
const Patience = 10 * time.Second

// Client makes each read wait until the cache has had the events of the client's earlier writes.
//
// Such an event never comes if the watch breaks and the object goes before the cache has listed again. All lists of
// that kind would then wait for the next event of the kind, which only the blocked passes might cause. So a read that
// has waited too long asks the API server.
type Client struct {
	client.Client
	Live     client.Client
	Patience time.Duration
}

// New returns a client for the cluster that the cache follows. The options have no Cache.
func New(config *rest.Config, options client.Options, from cache.Cache) (Client, error) {
	live, err := client.New(config, options)
	if err != nil {
		return Client{}, err
	}
	options.Cache = &client.CacheOptions{Reader: from, Unstructured: true, EnableReadYourWritesConsistency: new(true)}
	waiting, err := client.New(config, options)
	return Client{Client: waiting, Live: live, Patience: Patience}, err
}

// Get implements client.Reader.
func (c Client) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	limited, cancel := context.WithTimeout(ctx, c.Patience)
	defer cancel()
	if err := c.Client.Get(limited, key, into, options...); err == nil || limited.Err() == nil {
		return err
	}
	return c.Live.Get(ctx, key, into, options...)
}

// List implements client.Reader.
func (c Client) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	limited, cancel := context.WithTimeout(ctx, c.Patience)
	defer cancel()
	if err := c.Client.List(limited, into, options...); err == nil || limited.Err() == nil {
		return err
	}
	if all := new(client.ListOptions).ApplyOptions(options); all.FieldSelector != nil {
		// Only the cache has the indexes, so such a list may be behind.
		return c.Client.List(ctx, into, all, client.DisableReadYourWritesConsistency)
	}
	return c.Live.List(ctx, into, options...)
}
