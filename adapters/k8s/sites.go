package k8s

import (
	"context"
	"time"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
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

// site is a Seed as its controllers' watches see it.
type site struct {
	*Cluster
	name   seed.Name
	planes ports.ControlPlanes
}

// seedKey names an object on one of several Seeds.
type seedKey struct {
	Seed seed.Name
	Key  object.Key
}

func (s site) keys(keys ...object.Key) []seedKey {
	return convert(keys, func(key object.Key) seedKey { return seedKey{s.name, key} })
}

// onSeeds adds a controller whose watches, in the garden too, are each about one Seed that is served.
func onSeeds[K comparable](
	c *Controllers, s Settings, o kit.Options[K], pass func(context.Context, K) (time.Duration, error), watches func(site) []kit.Watch[K],
) (*kit.Controller[K], error) {
	var all []kit.Watch[K]
	for _, name := range c.Sites.Served() {
		served, _ := c.Sites.Site(name)
		all = append(all, watches(site{Cluster: c.Garden, name: name, planes: served.ControlPlanes})...)
	}
	return add(c, s, o, pass, all...)
}

func (c *Controllers) addOnSeeds(s Settings, pass passFunc, watches func(site) []watch) error {
	_, err := onSeeds(c, s, options{}, pass, watches)
	return err
}
