// Package cached makes clients that read from a cache, and still see their own writes.
package cached

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Client makes each read wait until the cache has had the events of the client's earlier writes.
//
// Such an event never comes if the watch breaks and the object goes before the cache has listed again. Lists of that
// kind would then block, perhaps for ever. So a read that has waited too long asks the API server. A list by an index
// cannot do that, and may then miss the client's own writes.
type Client struct {
	client.Client
	Live client.Client
	// Patience is how long a read waits.
	Patience time.Duration
	// behind has, as keys, the kinds whose last read gave up. Their reads wait only a tenth as long.
	behind *sync.Map
}

// New returns a client for the cluster that the cache follows. The options have no Cache.
func New(config *rest.Config, options client.Options, from cache.Cache) (Client, error) {
	live, err := client.New(config, options)
	if err != nil {
		return Client{}, err
	}
	options.Cache = &client.CacheOptions{Reader: from, Unstructured: true, EnableReadYourWritesConsistency: new(true)}
	waiting, err := client.New(config, options)
	return Client{Client: waiting, Live: live, Patience: 10 * time.Second, behind: &sync.Map{}}, err
}

// Get implements client.Reader.
func (c Client) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	gaveUp, err := c.try(ctx, into, func(ctx context.Context) error { return c.Client.Get(ctx, key, into, options...) })
	if !gaveUp {
		return err
	}
	return c.Live.Get(ctx, key, into, options...)
}

// List implements client.Reader.
func (c Client) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	gaveUp, err := c.try(ctx, into, func(ctx context.Context) error { return c.Client.List(ctx, into, options...) })
	if !gaveUp {
		return err
	}
	if all := new(client.ListOptions).ApplyOptions(options); all.FieldSelector != nil {
		return c.Client.List(ctx, into, all, client.DisableReadYourWritesConsistency)
	}
	return c.Live.List(ctx, into, options...)
}

// try gives a read from the cache a limited time.
func (c Client) try(ctx context.Context, of runtime.Object, read func(context.Context) error) (gaveUp bool, err error) {
	kind, err := c.GroupVersionKindFor(of)
	if err != nil {
		return false, err
	}
	patience := c.Patience
	if _, isBehind := c.behind.Load(kind); isBehind {
		patience /= 10
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := read(limited); err == nil || limited.Err() == nil || ctx.Err() != nil {
		c.behind.Delete(kind)
		return false, err
	}
	c.behind.Store(kind, true)
	return true, nil
}
