package k8s

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// NewSite returns the ports of a Seed that lives in the given cluster. Its DNSRecords have the given time to live.
func NewSite(garden, cluster *Cluster, planes ports.ControlPlanes, dnsTTL time.Duration) ports.Site {
	return ports.Site{
		Cluster: seedCluster{cluster}, Attempts: attempts{cluster}, ExtensionObjects: extensionObjects{cluster}, Managed: managedResources{cluster},
		ShootObjects: shootObjects{garden: garden, seed: cluster, dnsTTL: dnsTTL}, Releases: releases{garden, cluster}, ControlPlanes: planes,
	}
}

// Sites implements ports.Sites with the Seeds that Controllers.AddSites has connected to. The zero value has none.
type Sites struct {
	open sync.Map // of seed.Name to site
	// These run for each Seed that is reached: the first before its site opens, the second after.
	preparers []func(context.Context, seed.Name)
	followers []func(site) error
}

// Site implements ports.Sites.
func (s *Sites) Site(name seed.Name) (ports.Site, bool) {
	on, open := s.find(name)
	return on.ports, open
}

func (s *Sites) find(name seed.Name) (site, bool) {
	found, _ := s.open.Load(name)
	on, open := found.(site)
	return on, open
}

// serve keeps a site open until its lifetime ends, and calls opened once every controller watches it.
func (s *Sites) serve(on site, opened func()) error {
	for _, prepare := range s.preparers {
		prepare(on.lifetime, on.name)
	}
	// It opens first, or the passes that the watches bring would find the Seed to be somebody else's.
	s.open.Store(on.name, on)
	defer s.open.Delete(on.name)
	if err := concurrently(s.followers, func(follow func(site) error) error { return follow(on) }); err != nil && on.lifetime.Err() == nil {
		return err
	}
	if on.lifetime.Err() == nil {
		opened()
	}
	<-on.lifetime.Done()
	return context.Cause(on.lifetime)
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

// site is a Seed as its controllers' watches see it, for as long as one connection lasts.
type site struct {
	*Cluster
	name     seed.Name
	ports    ports.Site
	lifetime context.Context
	// counted are the kinds that the Required controller watches here.
	counted map[extension.Kind]bool
}

// seedKey names an object on one of several Seeds.
type seedKey struct {
	Seed seed.Name
	Key  object.Key
}

func (s site) keys(keys ...object.Key) []seedKey {
	return convert(keys, func(key object.Key) seedKey { return seedKey{s.name, key} })
}

// watchOn adds a watch that ends with the site.
func watchOn[K comparable](on site, c *kit.Controller[K], w kit.Watch[K]) error {
	stop, err := c.Watch(on.lifetime, w)
	if err == nil {
		context.AfterFunc(on.lifetime, stop)
	}
	return err
}

// onSeeds adds a controller whose watches, in the garden too, are each about one Seed that is served.
// They come and go with it, and so queue all of its work whenever it is reached.
func onSeeds[K comparable](
	c *Controllers, s Settings, about subjects[K], o kit.Options[K], pass passOver[K], watches func(site) []kit.Watch[K],
) (*kit.Controller[K], error) {
	about.onSeeds = true
	added, err := add(c, s, about, o, pass)
	c.Sites.followers = append(c.Sites.followers, func(on site) error {
		return concurrently(watches(on), func(w kit.Watch[K]) error { return watchOn(on, added, w) })
	})
	return added, err
}

func (c *Controllers) addOnSeeds(s Settings, kind object.Kind, pass passFunc, watches func(site) []watch) error {
	_, err := onSeeds(c, s, each(kind), options{}, pass, watches)
	return err
}
