package simulation

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports/fake"
)

// settle ends all faults, and checks that everything comes to rest where it should.
func (w *world) settle() {
	w.clock++
	w.finishPasses()
	w.stopLagging()
	for range 5 {
		w.Advance(11 * time.Minute) // That outlasts every backoff.
		for _, s := range w.shootsThat(func(s fake.Shoot) bool { return s.Status.Operation.State == shoot.Failed }) {
			w.Nudge(s.Key, true)
		}
		w.quieten()
	}
	w.checkDeletions()
	w.checkResults()
	w.checkReports()
}

// quieten runs everything until a further round writes nothing but heartbeats.
func (w *world) quieten() {
	const heartbeat = "seed.RenewLease"
	for range 60 {
		w.clock++
		before := w.Writes() - w.tally[heartbeat]
		for _, on := range seedNames {
			w.Serve(on).Extend(fake.Succeed)
		}
		w.sweep(dice{})
		w.check(false)
		if w.wrote = nil; w.roundIsQuiet(before, heartbeat) {
			return
		}
	}
	w.require(false, "settling: the passes keep writing %v", w.wrote)
}

func (w *world) roundIsQuiet(before int, except string) bool {
	w.round()
	return w.Writes()-w.tally[except] == before
}

func (w *world) checkDeletions() {
	all := slices.Concat(secrets, bindingRefs, shootRefs, []object.Ref{quota})
	for _, name := range projectNames {
		all = append(all, global(object.Project, name))
	}
	for _, ref := range all {
		w.require(!w.Meta(ref).Terminating || w.isBlocked(ref), "settling: nothing blocks the deletion of %s", ref)
	}
	for _, on := range seedNames {
		w.require(!w.Meta(global(object.Seed, on)).Terminating || slices.ContainsFunc(extensionIDs, func(name string) bool { return w.isWanted(name, on) }), "settling: nothing blocks the deletion of Seed %s", on)
	}
	for _, name := range extensionIDs {
		registration := w.Meta(global(object.ControllerRegistration, name))
		w.require(!registration.Terminating || slices.ContainsFunc(seedNames, func(on seed.Name) bool { return w.isWanted(name, on) }), "settling: nothing blocks the deletion of registration %s", name)
		w.require(!w.Meta(global(object.ControllerDeployment, name)).Terminating || registration.Exists(), "settling: nothing blocks the deletion of deployment %s", name)
		for _, on := range seedNames {
			i := w.Installation(installation.Name(name, on))
			w.require(!i.Terminating || w.isNeeded(name, on), "settling: nothing blocks the deletion of installation %s", i.Key)
			w.require(!i.Exists() || registration.Exists() && w.Meta(global(object.Seed, on)).Exists(), "settling: installation %s has outlived its registration or its Seed", i.Key)
		}
	}
}

func (w *world) isWanted(name string, on seed.Name) bool {
	return w.isNeeded(name, on) || len(w.shootsThat(func(s fake.Shoot) bool { return s.Seed == on && s.Extensions[name] })) > 0
}

func (w *world) isBlocked(ref object.Ref) bool {
	switch ref.Kind {
	case object.Project:
		return len(w.contentOf("garden-"+ref.Key.Name)) > 0
	case object.SecretBinding, object.CredentialsBinding:
		return len(w.shootsThat(func(s fake.Shoot) bool { return s.Binding == ref })) > 0
	case object.Secret, object.Quota:
		return slices.ContainsFunc(bindingRefs, func(b object.Ref) bool { return slices.Contains(w.Binding(b).Targets(), ref) })
	}
	return false
}

func (w *world) checkResults() {
	for _, ref := range bindingRefs {
		b := w.Binding(ref)
		credentials := w.Target(b.Credentials)
		w.require(!w.isOpen(b.Credentials) || slices.Contains(credentials.Finalizers, binding.Finalizer(b.Kind)), "settling: %s does not protect %s", ref, b.Credentials)
	}
	for _, ref := range secrets {
		w.require(len(w.Target(ref).Finalizers) == 0 || w.isBlocked(ref), "settling: %s has a finalizer, and no binding", ref)
	}
	for _, name := range projectNames {
		if f := w.Project(name); f.Project.Phase == project.Ready && !f.Project.Terminating {
			have := map[gift]bool{}
			for _, grant := range f.Access.Grants {
				for _, g := range giftsIn(name, grant) {
					have[g] = true
				}
			}
			w.require(maps.Equal(have, giftsOf(name, f.Project.Members)), "settling: the members of Project %s have %v", name, have)
		}
	}
	for _, s := range w.shootsThat(w.canRun) {
		w.require(s.Status.Operation.State == shoot.Succeeded && s.Status.ObservedGeneration == s.Generation, "settling: Shoot %s is at %+v", s.Key, s.Status.Operation)
	}
}

func (w *world) canRun(s fake.Shoot) bool {
	if _, mistyped := w.listed[s.UID][unshareable]; mistyped {
		return false
	}
	for name := range s.Extensions {
		if !w.isOpen(global(object.ControllerRegistration, name)) || !w.Meta(global(object.ControllerDeployment, name)).Exists() {
			return false
		}
	}
	placeable := s.Seed == "" && slices.ContainsFunc(seedNames, func(on seed.Name) bool { return w.isOpen(global(object.Seed, on)) })
	return (placeable || w.isOpen(global(object.Seed, s.Seed))) && w.Meta(global(object.Project, strings.TrimPrefix(s.Key.Namespace, "garden-"))).Exists()
}
