package simulation

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"reflect"
	"time"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

var errRefused = errors.New("the API is down")

// pass can be held up before each of its writes, while the world moves on.
type pass struct {
	// began is the step at which it began. view is the oldest step whose state its caches may still show.
	began, view int
	// started is the time at which it began, and tenant is its controller's.
	started time.Time
	tenant  string
	// fault is the result of its next write.
	fault error
	// refuseAll is true if the API refuses each of its writes.
	refuseAll bool
	// pause is nil for a pass that runs through. It reports false if the process has died meanwhile.
	pause  func(struct{}) bool
	resume func() (struct{}, bool)
	stop   func()
}

func (w *world) begin(c *controller) *pass {
	return &pass{began: w.clock, view: cmp.Or(w.lagSince, w.clock), started: w.Now(), tenant: c.tenant}
}

// advance lets a controller make some writes, the last with a fault.
// It reports whether the pass is held up before another.
func (w *world) advance(c *controller, writes int, fault error) (held bool) {
	defer func() { w.running = nil }()
	w.running = c.pending
	held = true
	if c.pending == nil {
		p := w.begin(c)
		p.resume, p.stop = iter.Pull(func(yield func(struct{}) bool) {
			p.pause = yield
			w.runPass(c)
		})
		c.pending, w.running = p, p
		_, held = p.resume()
	}
	for ; held && writes > 0; writes-- {
		if writes == 1 {
			c.pending.fault = fault
		}
		_, held = c.pending.resume()
	}
	if !held {
		c.pending = nil
	}
	return held
}

func (w *world) abandon(c *controller) {
	if c.pending != nil {
		w.running = c.pending
		c.pending.stop()
		c.pending, w.running = nil, nil
	}
}

// finishPasses lets each pass that is held up run to its end.
func (w *world) finishPasses() {
	for _, c := range w.controllers {
		if c.pending != nil {
			w.advance(c, math.MaxInt, nil)
		}
	}
}

// round gives each controller that is not held up one whole pass.
func (w *world) round() {
	for _, c := range w.controllers {
		if c.pending == nil {
			w.running = w.begin(c)
			w.runPass(c)
		}
	}
	w.running = nil
}

// write is the gate of every write. Like the real caches, ours catch up with a write that is known to have succeeded.
func (w *world) write(what string, kind object.Kind, apply func() error) error {
	p := w.running
	if p.pause != nil && !p.pause(struct{}{}) {
		return context.Canceled
	}
	fault := p.fault
	p.fault = nil
	if p.refuseAll || errors.Is(fault, errRefused) {
		w.wrote = append(w.wrote, what+" (refused)")
		return errRefused
	}
	err := apply()
	w.check(true)
	switch {
	case err != nil:
		what += " (failed)"
	case fault != nil:
		what += " (answer lost)"
	default:
		w.tally[what]++
		w.CatchUp(kind)
	}
	w.wrote = append(w.wrote, what)
	return cmp.Or(err, fault)
}

func nameOf[C any](change C) string { return reflect.TypeOf(change).String() }

type gatedProjects struct {
	ports.Projects
	w *world
}

func (g gatedProjects) Apply(ctx context.Context, change project.Change) error {
	kind := object.Project
	switch change.(type) {
	case project.PutNamespace, project.DeleteNamespace:
		kind = object.Namespace
	case project.PutRole, project.PutGrant, project.DeleteRole, project.DeleteGrant:
		kind = "ClusterRole"
	}
	return g.w.write(nameOf(change), kind, func() error {
		g.w.judgeTenant(nameOf(change), namespaceOfProjectChange(change))
		verdict := g.w.judgeProjectChange(change)
		err := g.Projects.Apply(ctx, change)
		g.w.require(err != nil || verdict == "", "%s", verdict)
		return err
	})
}

type gatedBindings struct {
	ports.Bindings
	w *world
}

func (g gatedBindings) Apply(ctx context.Context, change binding.Change) error {
	var kind object.Kind
	switch c := change.(type) {
	case binding.Protect:
		kind = c.Kind
	case binding.Release:
		kind = c.Kind
	case binding.Mark:
		kind = c.From.Kind
	}
	return g.w.write(nameOf(change), kind, func() error { return g.Bindings.Apply(ctx, change) })
}

type gatedInstallations struct {
	ports.Installations
	w *world
}

func (g gatedInstallations) Apply(ctx context.Context, change installation.Change) error {
	kind := object.ControllerInstallation
	switch c := change.(type) {
	case installation.Protect:
		kind = c.Kind
	case installation.Free:
		kind = c.Kind
	}
	return g.w.write(nameOf(change), kind, func() error { return g.Installations.Apply(ctx, change) })
}

type gatedShoots struct {
	ports.Shoots
	w *world
}

func (g gatedShoots) Apply(ctx context.Context, change shoot.Change) error {
	return g.w.write(nameOf(change), object.Shoot, func() error { return g.Shoots.Apply(ctx, change) })
}

type gatedSeeds struct {
	ports.Seeds
	w *world
}

func (g gatedSeeds) Apply(ctx context.Context, change seed.Change) error {
	return g.w.write(nameOf(change), object.Seed, func() error { return g.Seeds.Apply(ctx, change) })
}

// Site gates the writes to a Seed.
func (w *world) Site(name seed.Name) (ports.Site, bool) {
	site, served := w.Garden.Site(name)
	on := gatedSite{w, name}
	site.Attempts = gatedAttempts{site.Attempts, on}
	site.ShootObjects = gatedObjects{site.ShootObjects, on}
	site.Releases = gatedReleases{site.Releases, on}
	site.Managed, site.ControlPlanes = gatedManaged{site.Managed, on}, gatedPlanes{site.ControlPlanes, on}
	return site, served
}

type (
	gatedSite struct {
		w  *world
		on seed.Name
	}
	gatedAttempts struct {
		ports.Attempts
		gatedSite
	}
	gatedObjects struct {
		ports.ShootObjects
		gatedSite
	}
	gatedReleases struct {
		ports.Releases
		gatedSite
	}
	gatedManaged struct {
		ports.ManagedResources
		gatedSite
	}
	gatedPlanes struct {
		ports.ControlPlanes
		gatedSite
	}
)

func (g gatedAttempts) Save(ctx context.Context, of object.Meta, a shoot.Attempt) error {
	return g.w.write("SaveAttempt", "", func() error { return g.Attempts.Save(ctx, of, a) })
}

func (g gatedAttempts) Forget(ctx context.Context, of object.Meta) error {
	return g.w.write("ForgetAttempt", "", func() error { return g.Attempts.Forget(ctx, of) })
}

func (g gatedObjects) Trigger(ctx context.Context, c shoot.Trigger) error {
	return g.writeIn(string(c.Shoot.Status.TechnicalID), "Trigger", "Extension", func() error {
		return g.ShootObjects.Trigger(ctx, c)
	})
}

func (g gatedObjects) Withdraw(ctx context.Context, c shoot.Withdraw) error {
	return g.writeIn(c.Object.Key.Namespace, "Withdraw", "Extension", func() error {
		return g.ShootObjects.Withdraw(ctx, c)
	})
}

func (g gatedReleases) Deploy(ctx context.Context, i extension.Installation, r installation.Rendering) error {
	return g.w.write("Deploy", "ManagedResource", func() error { return g.Releases.Deploy(ctx, i, r) })
}

func (g gatedReleases) Uninstall(ctx context.Context, i extension.Installation) error {
	return g.w.write("Uninstall", "ManagedResource", func() error {
		g.w.judgeUninstall(i)
		return g.Releases.Uninstall(ctx, i)
	})
}

func (g gatedManaged) Apply(ctx context.Context, change managed.Change) error {
	return g.w.write(nameOf(change), "ManagedResource", func() error { return g.ManagedResources.Apply(ctx, change) })
}

func (g gatedPlanes) Ensure(ctx context.Context, spec shoot.ControlPlaneSpec) error {
	owner := g.w.Shoot(spec.ID.Shoot).UID
	return g.writeIn(string(spec.ID.Name), "EnsureControlPlane", "", func() error {
		err := g.ControlPlanes.Ensure(ctx, spec)
		if _, known := g.w.data[spec.ID]; err == nil && !known {
			g.w.data[spec.ID] = owner
		}
		return err
	})
}

func (g gatedPlanes) Remove(ctx context.Context, id shoot.ControlPlaneID) error {
	return g.writeIn(string(id.Name), "RemoveControlPlane", "", func() error { return g.ControlPlanes.Remove(ctx, id) })
}
