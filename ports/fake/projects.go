package fake

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

// PutProject sets a Project's namespace, if it has none yet, and its labels, owner and members.
func (g *Garden) PutProject(p project.Project) {
	defer g.lock()()
	stored := g.live.projects[p.Key]
	stored.Meta = g.put(stored.Meta, p.Key)
	stored.Namespace = cmp.Or(stored.Namespace, p.Namespace)
	stored.Owner, stored.Members = p.Owner, p.Members
	stored.Labels = p.Labels
	if p.Owner != (project.Subject{}) {
		stored.Members = project.WithOwner(p.Members, p.Owner)
	}
	g.live.projects[p.Key] = stored
}

// PutNamespace sets a namespace's labels and annotations.
func (g *Garden) PutNamespace(n project.Namespace) {
	defer g.lock()()
	stored := g.live.namespaces[n.Key]
	stored.Meta, stored.Labels, stored.Annotations = g.put(stored.Meta, n.Key), n.Labels, n.Annotations
	g.live.namespaces[n.Key] = stored
}

// Project returns the facts about a Project as they are now.
func (g *Garden) Project(name string) project.Facts {
	defer g.lock()()
	return g.live.projectFacts(name)
}

// Namespace returns a namespace as it is now.
func (g *Garden) Namespace(name string) project.Namespace {
	defer g.lock()()
	return g.live.namespaces[named(name)]
}

// Projects returns the port.
func (g *Garden) Projects() ports.Projects { return projects{g} }

type projects struct{ *Garden }

func (g projects) Facts(_ context.Context, name string, fresh ports.Freshness) (project.Facts, error) {
	defer g.lock()()
	return g.view(fresh).projectFacts(name), nil
}

func (s state) projectFacts(name string) project.Facts {
	p := s.projects[named(name)]
	if !p.Exists() {
		return project.Facts{}
	}
	namespace := project.NamespaceName(p)
	facts := project.Facts{
		Project:   p,
		Namespace: s.namespaces[named(namespace)],
		Quota:     s.quotas[object.Key{Namespace: namespace, Name: project.ResourceQuotaName}],
	}
	if p.Terminating {
		facts.Shoots = keysIn(s.shoots, namespace)
	}
	want := project.WantedAccess(p)
	ofExtension := func(labels map[string]string) bool {
		return labels[project.RoleLabel] == project.ExtensionRole && labels[project.NameLabel] == name
	}
	facts.Access.Roles = slices.DeleteFunc(sorted(s.roles), func(r project.Role) bool {
		wanted := slices.ContainsFunc(want.Roles, func(w project.Role) bool { return w.Name == r.Name })
		return !wanted && !ofExtension(r.Labels)
	})
	facts.Access.Grants = slices.DeleteFunc(sorted(s.grants), func(g project.Grant) bool {
		wanted := slices.ContainsFunc(want.Grants, func(w project.Grant) bool { return w.Key == g.Key })
		return !wanted && !ofExtension(g.Labels)
	})
	return facts
}

func (g projects) OfNamespace(_ context.Context, namespace string) (project.Project, error) {
	defer g.lock()()
	return g.view(ports.Cached).projectOf(namespace), nil
}

func (s state) projectOf(namespace string) project.Project {
	for _, p := range sorted(s.projects) {
		if project.NamespaceName(p) == namespace {
			return p
		}
	}
	return project.Project{}
}

func (g projects) Apply(_ context.Context, change project.Change) error {
	return g.write(func() error {
		switch c := change.(type) {
		case project.PutNamespace:
			return g.markNamespace(c)
		case project.DeleteNamespace:
			return g.deleteNamespace(c.Namespace)
		case project.PutResourceQuota:
			return g.putQuota(c.Quota)
		case project.Resize:
			return g.resize(c)
		case project.PutRole:
			g.live.roles[named(c.Role.Name)] = c.Role
		case project.PutGrant:
			g.live.grants[c.Grant.Key] = c.Grant
		case project.DeleteRole:
			delete(g.live.roles, named(c.Name))
		case project.DeleteGrant:
			delete(g.live.grants, c.Key)
		default:
			return g.changeProject(change)
		}
		return nil
	})
}

func (g projects) changeProject(change project.Change) error {
	switch c := change.(type) {
	case project.Protect:
		return g.edit(c.Project, func(p *project.Project) error { return protect(&p.Meta, c.Project) })
	case project.Release:
		return g.edit(c.Project, func(p *project.Project) error { return release(&p.Meta, c.Project) })
	case project.SetPhase:
		return g.edit(c.Project, func(p *project.Project) error {
			p.Phase, p.ObservedGeneration = c.Phase, c.Project.Generation
			return nil
		})
	case project.AssignNamespace:
		return g.edit(c.Project, func(p *project.Project) error {
			p.Namespace = cmp.Or(p.Namespace, c.Namespace)
			p.Generation++
			return nil
		})
	case project.SetStaleness:
		return g.edit(c.Project, func(p *project.Project) error {
			if err := unchanged(p.Meta, c.Project); err != nil {
				return err
			}
			p.Staleness = c.Staleness
			if !c.Staleness.AutoDelete.IsZero() {
				g.announced[p.UID] = g.now
			}
			return nil
		})
	case project.Delete:
		return g.edit(c.Project, func(p *project.Project) error {
			err := unchanged(p.Meta, c.Project)
			p.Meta = g.terminate(p.Meta)
			return err
		})
	case project.RecordActivity:
		return g.edit(c.Project, func(p *project.Project) error {
			p.LastActivity = c.At
			return unchanged(p.Meta, c.Project)
		})
	}
	return fmt.Errorf("unknown change %T", change)
}

func (g projects) edit(seen object.Meta, change func(*project.Project) error) error {
	p := g.live.projects[seen.Key]
	if err := cmp.Or(sameObject(p.Meta, seen), change(&p)); err != nil {
		return err
	}
	p.Meta = g.touch(p.Meta)
	g.keepProject(seen.Key, p)
	return nil
}

func (g *Garden) keepProject(key object.Key, p project.Project) {
	keep(g.live.projects, key, p, p.Meta, p.Protected)
	if p.Exists() && !g.live.projects[key].Exists() {
		g.collect(func(owner object.UID) bool { return owner == p.UID })
	}
}

// CollectGarbage removes the namespaces and RBAC objects that were created for a Project after it was gone.
// Those that existed before are removed along with the Project.
func (g *Garden) CollectGarbage() {
	defer g.lock()()
	g.collect(func(owner object.UID) bool {
		isOwner := func(p project.Project) bool { return p.UID == owner }
		return owner != "" && !slices.ContainsFunc(sorted(g.live.projects), isOwner)
	})
}

func (g *Garden) collect(gone func(owner object.UID) bool) {
	maps.DeleteFunc(g.live.namespaces, func(_ object.Key, n project.Namespace) bool { return gone(n.Owner) })
	maps.DeleteFunc(g.live.roles, func(_ object.Key, r project.Role) bool { return gone(r.Owner) })
	maps.DeleteFunc(g.live.grants, func(_ object.Key, g project.Grant) bool { return gone(g.Owner) })
}

func (g projects) markNamespace(c project.PutNamespace) error {
	stored := g.live.namespaces[c.To.Key]
	if stored.Exists() || c.From.Exists() {
		if err := unchanged(stored.Meta, c.From.Meta); err != nil {
			return err
		}
	}
	c.To.Meta = g.put(stored.Meta, c.To.Key)
	g.live.namespaces[c.To.Key] = c.To
	return nil
}

// deleteNamespace leaves the namespace terminating, until a test calls Delete on it.
func (g projects) deleteNamespace(seen object.Meta) error {
	stored := g.live.namespaces[seen.Key]
	if err := unchanged(stored.Meta, seen); err != nil {
		return err
	}
	stored.Meta = g.terminate(stored.Meta)
	g.live.namespaces[seen.Key] = stored
	return nil
}
