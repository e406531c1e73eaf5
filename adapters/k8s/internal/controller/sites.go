package controller

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// Site is a Seed as its controllers see it, for as long as one connection to its cluster lasts.
type Site struct {
	Name    seed.Name
	Cluster *kube.Cluster
	Ports   ports.Site
	// Lifetime ends with the connection.
	Lifetime context.Context
	// WatchedKinds are the extension kinds that the Required controller watches here.
	WatchedKinds map[extension.Kind]bool
}

// SeedKey names an object on one of several Seeds.
type SeedKey struct {
	Seed seed.Name
	Key  object.Key
}

func (k SeedKey) String() string { return fmt.Sprintf("%s on Seed %s", k.Key, k.Seed) }

// Keys adds the Seed's name to keys of objects in its cluster.
func (s Site) Keys(keys ...object.Key) []SeedKey {
	return convert.Each(keys, func(key object.Key) SeedKey { return SeedKey{s.Name, key} })
}

// Sites has the Seeds whose clusters are connected. The zero value has none.
type Sites struct {
	open sync.Map // of seed.Name to Site
	// These run for each Seed that is reached: the first before its site opens, the second after.
	preparers     []func(context.Context, seed.Name)
	watchStarters []func(Site) error
}

// Find returns the site of a Seed, if that is open.
func (s *Sites) Find(name seed.Name) (Site, bool) {
	found, _ := s.open.Load(name)
	site, open := found.(Site)
	return site, open
}

// BeforeOpening has a function called each time that a Seed is reached, before any pass can use it.
func (s *Sites) BeforeOpening(prepare func(context.Context, seed.Name)) {
	s.preparers = append(s.preparers, prepare)
}

// Serve keeps a site open until its lifetime ends. It calls opened once every controller watches the site.
func (s *Sites) Serve(site Site, opened func()) error {
	for _, prepare := range s.preparers {
		prepare(site.Lifetime, site.Name)
	}
	// The site opens before its watches start. Otherwise their first passes would take the Seed for another process's.
	s.open.Store(site.Name, site)
	defer s.open.Delete(site.Name)
	err := concurrently(s.watchStarters, func(start func(Site) error) error { return start(site) })
	if site.Lifetime.Err() == nil {
		if err != nil {
			return err
		}
		opened()
	}
	<-site.Lifetime.Done()
	return context.Cause(site.Lifetime)
}

func concurrently[T any](items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() { errs[i] = do(item) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

// WatchOn gives a running controller a watch that ends with the site.
func WatchOn[K comparable](site Site, c *kit.Controller[K], w kit.Watch[K]) error {
	stop, err := c.Watch(site.Lifetime, w)
	if err == nil {
		context.AfterFunc(site.Lifetime, stop)
	}
	return err
}

// AddOnSeeds adds a controller that has a set of watches for each Seed that is served, those in the garden included.
// The watches start when the Seed's cluster is reached, and so queue all of its work. They stop when it is lost.
func AddOnSeeds[K comparable](g *Group, spec Spec[K], watches func(Site) []kit.Watch[K]) (*kit.Controller[K], error) {
	added, err := add(g, spec, onSeeds, nil)
	if err != nil {
		return nil, err
	}
	g.Sites.watchStarters = append(g.Sites.watchStarters, func(site Site) error {
		return concurrently(watches(site), func(w kit.Watch[K]) error { return WatchOn(site, added, w) })
	})
	return added, nil
}
