package fake

import (
	"context"
	"maps"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/rollout"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Inventory returns the port.
func (g *Garden) Inventory() ports.Inventory { return inventory{g} }

type inventory struct{ *Garden }

func (g inventory) Projects(context.Context) ([]project.Project, error) {
	defer g.lock()()
	return sorted(g.view(ports.Cached).projects), nil
}

func (g inventory) Shoots(_ context.Context, namespace string) (found []shoot.Shoot, _ error) {
	defer g.lock()()
	for _, s := range sorted(g.view(ports.Cached).shoots) {
		if namespace == "" || s.Key.Namespace == namespace {
			found = append(found, s.Shoot)
		}
	}
	return found, nil
}

func (g inventory) Seeds(context.Context) ([]seed.Seed, error) {
	defer g.lock()()
	return sorted(g.view(ports.Cached).seeds), nil
}

func (g inventory) Installations(context.Context) ([]extension.Installation, error) {
	defer g.lock()()
	return sorted(g.view(ports.Cached).installations), nil
}

func (g inventory) Entries(_ context.Context, kind object.Kind, namespace string) ([]ports.Entry, error) {
	defer g.lock()()
	found := g.view(ports.Cached).entries(kind)
	if kind == object.Rollout {
		found = entriesOf(g.rollouts, func(r rollout.Rollout) object.Meta { return r.Meta })
	}
	if namespace != "" {
		maps.DeleteFunc(found, func(key object.Key, _ ports.Entry) bool { return key.Namespace != namespace })
	}
	return sorted(found), nil
}

func (s state) entries(kind object.Kind) table[ports.Entry] {
	switch kind {
	case object.Project:
		return entriesOf(s.projects, func(o project.Project) object.Meta { return o.Meta })
	case object.Namespace:
		return entriesOf(s.namespaces, func(o project.Namespace) object.Meta { return o.Meta })
	case object.ResourceQuota:
		return entriesOf(s.quotas, func(o project.ResourceQuota) object.Meta { return o.Meta })
	case object.BackupEntry:
		return entriesOf(s.backups, func(m object.Meta) object.Meta { return m })
	case object.Shoot:
		return entriesOf(s.shoots, func(o Shoot) object.Meta { return o.Meta })
	case object.Seed:
		return entriesOf(s.seeds, func(o seed.Seed) object.Meta { return o.Meta })
	case object.ControllerRegistration:
		return entriesOf(s.registrations, func(o extension.Registration) object.Meta { return o.Meta })
	case object.ControllerDeployment:
		return entriesOf(s.deployments, func(o Deployment) object.Meta { return o.Meta })
	case object.ControllerInstallation:
		return entriesOf(s.installations, func(o extension.Installation) object.Meta { return o.Meta })
	}
	found := table[ports.Entry]{}
	for ref, b := range s.bindings {
		if ref.Kind == kind {
			found[ref.Key] = ports.Entry{Meta: b.Meta}
		}
	}
	for ref, t := range s.targets {
		if ref.Kind == kind {
			found[ref.Key] = ports.Entry{Meta: t.Meta, Bound: binding.IsBound(t.Labels)}
		}
	}
	return found
}

func entriesOf[T any](t table[T], metaOf func(T) object.Meta) table[ports.Entry] {
	entries := table[ports.Entry]{}
	for key, o := range t {
		entries[key] = ports.Entry{Meta: metaOf(o)}
	}
	return entries
}

func (g inventory) Holders(_ context.Context, ref object.Ref) (binding.Target, []binding.Binding, error) {
	defer g.lock()()
	s := g.view(ports.Cached)
	return s.target(ref), s.holders(ref), nil
}
