package kube

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/domain/object"
)

// SnapshotOptions say what a report is about.
type SnapshotOptions struct {
	// Namespace is read in place of all namespaces, if the caller may not list a kind in all.
	Namespace string
	// Whole lists each kind at once, which is quicker for a report on many objects.
	Whole bool
}

// NewSnapshot returns a Cluster for a report. It starts no watch, repeats no list, and cannot write.
// What the caller may not read counts as absent, and is passed to forbidden; a reference without a name stands for a
// list.
func NewSnapshot(config *rest.Config, options SnapshotOptions, forbidden func(object.Ref)) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.WarningHandlerWithContext = rest.NoWarnings{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return Fence(next, func() error { return errors.New("a snapshot cannot write") })
	})
	unstarted, err := cluster.New(config, func(o *cluster.Options) {
		o.Scheme = NewScheme()
		o.Logger = logr.Discard()
	})
	if err != nil {
		return nil, err
	}
	c, err := NewCluster(unstarted)
	if err != nil {
		return nil, err
	}
	c.snapshot = &snapshotReader{
		Client:          c.Live,
		SnapshotOptions: options,
		forbidden:       forbidden,
		lists:           map[listKey]*listing{},
		indexes:         map[indexKey]byValue{},
	}
	c.Cached, c.Live = c.snapshot, c.snapshot
	return c, nil
}

// IsSnapshot is true for a Cluster from NewSnapshot, whose user may have few rights.
func (c *Cluster) IsSnapshot() bool { return c.snapshot != nil }

// Direct is Live, except in a snapshot. There it goes to the API server each time, heeds selectors, and returns a
// refusal as an error.
func (c *Cluster) Direct() client.Reader {
	if c.snapshot != nil {
		return c.snapshot.Client
	}
	return c.Live
}

// lookUpInSnapshot builds the index from the snapshot's list, the first time that it is needed.
func (i Index[O]) lookUpInSnapshot(ctx context.Context, r *snapshotReader, namespace, value string) ([]O, error) {
	all, err := r.items(ctx, i.List, namespace)
	if err != nil {
		return nil, err
	}
	key := indexKey{i.Name, namespace}
	if r.indexes[key] == nil {
		r.indexes[key] = byValue{}
		for _, o := range all {
			values := slices.Sorted(slices.Values(i.Values(o.(O))))
			for _, held := range slices.Compact(values) {
				r.indexes[key][held] = append(r.indexes[key][held], o)
			}
		}
	}
	return convert.Each(r.indexes[key][value], func(o client.Object) O { return o.(O) }), nil
}
