package fake

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

type managedKey struct {
	seed seed.Name
	key  object.Key
}

// PutManaged sets the spec and the manifests of a ManagedResource.
func (s *Site) PutManaged(r managed.Resource, manifests ...managed.Manifest) {
	defer s.garden.lock()()
	s.putManaged(r, manifests)
}

func (s *Site) putManaged(r managed.Resource, manifests []managed.Manifest) {
	key := managedKey{s.name, r.Key}
	stored := s.garden.live.managed[key].Resource
	r.Meta, r.Status = s.garden.put(stored.Meta, r.Key), stored.Status
	if r.Terminating { // The real adapter reads no manifests of such a one.
		manifests = nil
	}
	s.garden.live.managed[key] = managed.Facts{Resource: r, Manifests: manifests, Checksum: fmt.Sprint(manifests)}
}

// DeleteManaged asks for a ManagedResource's deletion.
func (s *Site) DeleteManaged(key object.Key) {
	defer s.garden.lock()()
	s.deleteManaged(key)
}

func (s *Site) deleteManaged(key object.Key) {
	r := s.garden.live.managed[managedKey{s.name, key}].Resource
	r.Meta = s.garden.terminate(r.Meta)
	keep(s.garden.live.managed, managedKey{s.name, key}, managed.Facts{Resource: r}, r.Meta, r.Protected)
}

// Managed returns a ManagedResource as it is now.
func (s *Site) Managed(key object.Key) managed.Resource {
	defer s.garden.lock()()
	return s.garden.live.managed[managedKey{s.name, key}].Resource
}

type managedResources struct{ site *Site }

func (m managedResources) Facts(_ context.Context, key object.Key, fresh ports.Freshness) (managed.Facts, error) {
	defer m.site.garden.lock()()
	s := m.site.garden.view(fresh)
	facts := s.managed[managedKey{m.site.name, key}]
	ownsNamespace := func(s Shoot) bool { return string(s.Status.TechnicalID) == key.Namespace }
	facts.Shoot = object.First(sorted(s.shoots), ownsNamespace).Key
	return facts, nil
}

func (m managedResources) In(_ context.Context, id shoot.TechnicalID) ([]managed.Resource, error) {
	defer m.site.garden.lock()()
	var found []managed.Resource
	for key, f := range m.site.garden.view(ports.Cached).managed {
		if key.seed == m.site.name && key.key.Namespace == string(id) {
			found = append(found, f.Resource)
		}
	}
	slices.SortFunc(found, func(a, b managed.Resource) int { return a.Key.Compare(b.Key) })
	return found, nil
}

func (m managedResources) Apply(_ context.Context, change managed.Change) error {
	switch c := change.(type) {
	case managed.Protect:
		return m.edit(c.Resource, func(r *managed.Resource) error { return protect(&r.Meta, c.Resource.Meta) })
	case managed.Release:
		return m.edit(c.Resource, func(r *managed.Resource) error { return release(&r.Meta, c.Resource.Meta) })
	case managed.SetStatus:
		return m.edit(c.Resource, func(r *managed.Resource) error {
			r.Status = c.Status
			return unchanged(r.Meta, c.Resource.Meta)
		})
	}
	return fmt.Errorf("unknown change %T", change)
}

func (m managedResources) edit(seen managed.Resource, change func(*managed.Resource) error) error {
	g, key := m.site.garden, managedKey{m.site.name, seen.Key}
	return g.write(func() error {
		f := g.live.managed[key]
		if err := change(&f.Resource); err != nil {
			return err
		}
		f.Resource.Meta = g.touch(f.Resource.Meta)
		keep(g.live.managed, key, f, f.Resource.Meta, f.Resource.Protected)
		return nil
	})
}

func (m managedResources) Seed() ports.Target { return m.site.Cluster }

type releases struct{ site *Site }

func releaseKey(i extension.Installation) object.Key {
	return object.Key{Namespace: "garden", Name: i.Key.Name}
}

func (releases) Capabilities(context.Context) (installation.Capabilities, error) {
	return installation.Capabilities{
		KubernetesVersion: kubernetesVersion,
		APIVersions:       []string{"v1", "v1/ConfigMap"},
	}, nil
}

func (r releases) Release(
	_ context.Context,
	i extension.Installation,
	fresh ports.Freshness,
) (installation.Release, error) {
	defer r.site.garden.lock()()
	stored := r.site.garden.view(fresh).managed[managedKey{r.site.name, releaseKey(i)}]
	return installation.Release{Managed: stored.Resource, HasNamespace: r.site.releases[i.Namespace()]}, nil
}

func (r releases) Deploy(ctx context.Context, i extension.Installation, rendering installation.Rendering) error {
	var manifests []managed.Manifest
	for _, name := range slices.Sorted(maps.Keys(rendering.Files)) {
		id := managed.ID{Version: "v1", Kind: "ConfigMap", Key: object.Key{Namespace: i.Namespace(), Name: name}}
		manifests = append(manifests, managed.Manifest{ID: id, JSON: []byte(rendering.Files[name])})
	}
	stored, err := managedResources(r).Facts(ctx, releaseKey(i), ports.Live)
	if err != nil || stored.Resource.Terminating || reflect.DeepEqual(stored.Manifests, manifests) {
		return err
	}
	return r.site.garden.write(func() error {
		r.site.releases[i.Namespace()] = true
		r.site.putManaged(managed.Resource{Meta: object.Meta{Key: releaseKey(i)}, Class: managed.ForSeed}, manifests)
		return nil
	})
}

func (r releases) Uninstall(_ context.Context, i extension.Installation) error {
	stored := r.site.Managed(releaseKey(i))
	if stored.Terminating {
		return nil
	}
	return r.site.garden.write(func() error {
		r.site.deleteManaged(releaseKey(i))
		r.site.releases[i.Namespace()] = stored.Exists()
		return nil
	})
}
