package fake

import (
	"context"
	"fmt"
	"strings"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// Deployment is a ControllerDeployment.
type Deployment struct {
	object.Meta
	// Chart has a word for each ConfigMap that it renders. Without any, it is broken.
	Chart string
}

// PutRegistration sets the spec of a ControllerRegistration.
func (g *Garden) PutRegistration(r extension.Registration) {
	defer g.lock()()
	r.Meta = g.put(g.live.registrations[r.Key].Meta, r.Key)
	g.live.registrations[r.Key] = r
}

// PutDeployment sets the chart of a ControllerDeployment.
func (g *Garden) PutDeployment(d Deployment) {
	defer g.lock()()
	d.Meta = g.put(g.live.deployments[d.Key].Meta, d.Key)
	g.live.deployments[d.Key] = d
}

// PutInstallation sets the Seed and registration of a ControllerInstallation.
func (g *Garden) PutInstallation(i extension.Installation) {
	defer g.lock()()
	g.putInstallation(i)
}

func (g *Garden) putInstallation(i extension.Installation) {
	stored := g.live.installations[i.Key]
	i.Meta, i.Conditions = g.put(stored.Meta, i.Key), stored.Conditions
	g.live.installations[i.Key] = i
}

// Installation returns a ControllerInstallation as it is now.
func (g *Garden) Installation(name string) extension.Installation {
	defer g.lock()()
	return g.live.installations[named(name)]
}

// Catalog implements ports.Catalogs.
func (g *Garden) Catalog(_ context.Context, name seed.Name) (extension.Catalog, error) {
	defer g.lock()()
	return g.view(ports.Cached).catalog(name), nil
}

func (s state) catalog(name seed.Name) extension.Catalog {
	c := extension.Catalog{Seed: s.seeds[named(string(name))], Registrations: sorted(s.registrations)}
	for _, i := range sorted(s.installations) {
		if i.Seed == name {
			c.Installations = append(c.Installations, i)
		}
	}
	return c
}

// Render implements ports.Charts.
func (g *Garden) Render(_ context.Context, chart installation.Chart) (installation.Rendering, error) {
	rendering := installation.Rendering{Files: map[string]string{}}
	for name := range strings.FieldsSeq(string(chart.Archive)) {
		rendering.Files[name] = name
	}
	if len(rendering.Files) == 0 {
		return rendering, installation.Invalid(installation.RenderingFailed, "the chart is empty")
	}
	return rendering, nil
}

// Installations returns the port.
func (g *Garden) Installations() ports.Installations { return installations{g} }

type installations struct{ *Garden }

func (g installations) Facts(_ context.Context, name string, fresh ports.Freshness) (installation.Facts, error) {
	defer g.lock()()
	s := g.view(fresh)
	i := s.installations[named(name)]
	r := s.registrations[named(i.Registration)]
	return installation.Facts{
		Installation: i,
		Registration: r,
		Seed:         s.seeds[named(string(i.Seed))],
		HasChart:     s.deployments[named(r.Deployment)].Exists(),
	}, nil
}

func (g installations) Demand(_ context.Context, name seed.Name, fresh ports.Freshness) (installation.Demand, error) {
	defer g.lock()()
	s := g.view(fresh)
	return installation.Demand{Catalog: s.catalog(name), Shoots: s.onSeed(name)}, nil
}

func (g installations) Hold(_ context.Context, ref object.Ref, fresh ports.Freshness) (installation.Hold, error) {
	defer g.lock()()
	s, hold := g.view(fresh), installation.Hold{Kind: ref.Kind}
	for _, i := range sorted(s.installations) {
		onSeed := ref.Kind == object.Seed && string(i.Seed) == ref.Key.Name
		ofRegistration := ref.Kind == object.ControllerRegistration && i.Registration == ref.Key.Name
		if onSeed || ofRegistration {
			hold.Holders = append(hold.Holders, object.Ref{Kind: object.ControllerInstallation, Key: i.Key})
		}
	}
	for _, r := range sorted(s.registrations) {
		if ref.Kind == object.ControllerDeployment && r.Deployment == ref.Key.Name {
			hold.Holders = append(hold.Holders, object.Ref{Kind: object.ControllerRegistration, Key: r.Key})
		}
	}
	hold.Of = s.entries(ref.Kind)[ref.Key].Meta
	return hold, nil
}

func (g installations) Chart(_ context.Context, i extension.Installation) (installation.Chart, error) {
	defer g.lock()()
	s := g.view(ports.Cached)
	chart := s.deployments[named(s.registrations[named(i.Registration)].Deployment)].Chart
	return installation.Chart{Archive: []byte(chart), Release: i.Registration, Namespace: i.Namespace()}, nil
}

func (g installations) Apply(_ context.Context, change installation.Change) error {
	return g.write(func() error {
		switch c := change.(type) {
		case installation.Protect:
			return g.change(c.Kind, c.Of, protect)
		case installation.Free:
			return g.change(c.Kind, c.Of, release)
		case installation.Put:
			if stored := g.live.installations[c.Installation.Key]; stored.Revision != c.Installation.Revision {
				return ports.ErrConflict
			}
			g.putInstallation(c.Installation)
			return nil
		case installation.Delete:
			return g.change(object.ControllerInstallation, c.Installation, g.terminateAsSeen)
		case installation.SetConditions:
			return g.setConditions(c)
		case installation.RevokeAccess:
			return nil
		}
		return fmt.Errorf("unknown change %T", change)
	})
}

func (g installations) setConditions(c installation.SetConditions) error {
	stored := g.live.installations[c.Installation.Key]
	if err := unchanged(stored.Meta, c.Installation); err != nil {
		return err
	}
	for _, condition := range c.Conditions {
		stored.Conditions = object.With(stored.Conditions, condition, g.now)
	}
	stored.Meta = g.touch(stored.Meta)
	g.live.installations[stored.Key] = stored
	return nil
}

func (g installations) change(kind object.Kind, seen object.Meta, change func(*object.Meta, object.Meta) error) error {
	return g.live.editMeta(object.Ref{Kind: kind, Key: seen.Key}, func(m *object.Meta) error {
		err := change(m, seen)
		*m = g.touch(*m)
		return err
	})
}

// editMeta edits a Seed, registration, deployment or installation, unless the edit fails.
func (s state) editMeta(ref object.Ref, edit func(*object.Meta) error) error {
	switch ref.Kind {
	case object.Seed:
		return editIn(s.seeds, ref.Key, func(o *seed.Seed) *object.Meta { return &o.Meta }, edit)
	case object.ControllerRegistration:
		return editIn(s.registrations, ref.Key, func(o *extension.Registration) *object.Meta { return &o.Meta }, edit)
	case object.ControllerDeployment:
		return editIn(s.deployments, ref.Key, func(o *Deployment) *object.Meta { return &o.Meta }, edit)
	}
	return editIn(s.installations, ref.Key, func(o *extension.Installation) *object.Meta { return &o.Meta }, edit)
}

func editIn[T any](t table[T], key object.Key, metaOf func(*T) *object.Meta, edit func(*object.Meta) error) error {
	stored := t[key]
	m := metaOf(&stored)
	if err := edit(m); err != nil {
		return err
	}
	keep(t, key, stored, *m, m.Protected)
	return nil
}
