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

// settle ends all faults, and checks that everything reaches the state that it should.
func (w *world) settle() {
	w.clock++
	w.finishPasses()
	w.stopLagging()
	for range 5 {
		w.Advance(11 * time.Minute) // That outlasts every backoff.
		failed := w.shootsThat(func(s fake.Shoot) bool { return s.Status.Operation.State == shoot.Failed })
		for _, s := range failed {
			w.Nudge(s.Key, true)
		}
		w.runUntilQuiet()
	}
	w.checkDeletions()
	w.checkResults()
	w.checkNamedResults()
	w.checkReports()
	w.checkLifetimes()
}

// runUntilQuiet runs everything until a further round writes nothing but heartbeats.
func (w *world) runUntilQuiet() {
	const heartbeat = "seed.RenewLease"
	for range 60 {
		w.clock++
		before := w.Writes() - w.tally[heartbeat]
		for _, on := range seedNames {
			w.Serve(on).Extend(fake.Succeed)
		}
		w.collectGarbage(dice{})
		w.check(false)
		w.wrote = nil
		if w.roundIsQuiet(before, heartbeat) {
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
	all := slices.Concat(namedRefs, bindingRefs, shootRefs, []object.Ref{quota})
	for _, name := range projectNames {
		all = append(all, global(object.Project, name))
	}
	for _, ref := range all {
		w.requireBlocked(ref, w.isBlocked(ref))
	}
	for _, on := range seedNames {
		wantsAny := slices.ContainsFunc(extensionIDs, func(name string) bool { return w.isWanted(name, on) })
		w.requireBlocked(global(object.Seed, on), wantsAny)
	}
	for _, name := range extensionIDs {
		registration := global(object.ControllerRegistration, name)
		registered := w.Meta(registration).Exists()
		wantedAnywhere := slices.ContainsFunc(seedNames, func(on seed.Name) bool { return w.isWanted(name, on) })
		w.requireBlocked(registration, wantedAnywhere)
		w.requireBlocked(global(object.ControllerDeployment, name), registered)
		for _, on := range seedNames {
			i := w.Installation(installation.Name(name, on))
			w.require(!i.Terminating || w.isNeeded(name, on), "settling: nothing blocks the deletion of installation %s", i.Key)
			hasOwners := registered && w.Meta(global(object.Seed, on)).Exists()
			w.require(!i.Exists() || hasOwners, "settling: installation %s has outlived its registration or its Seed", i.Key)
		}
	}
}

// requireBlocked allows an object to be still terminating only if something blocks its deletion.
func (w *world) requireBlocked(ref object.Ref, blocked bool) {
	w.require(!w.Meta(ref).Terminating || blocked, "settling: nothing blocks the deletion of %s", ref)
}

func (w *world) isWanted(name string, on seed.Name) bool {
	users := w.shootsThat(func(s fake.Shoot) bool { return s.Seed == on && s.Extensions[name] })
	return w.isNeeded(name, on) || len(users) > 0
}

func (w *world) isBlocked(ref object.Ref) bool {
	switch ref.Kind {
	case object.Project:
		return len(w.contentOf("garden-"+ref.Key.Name)) > 0
	case object.SecretBinding, object.CredentialsBinding:
		return len(w.shootsThat(func(s fake.Shoot) bool { return s.Binding == ref })) > 0
	case object.Secret, object.Quota:
		return w.isNamed(ref) || slices.ContainsFunc(bindingRefs, func(b object.Ref) bool {
			return slices.Contains(w.Binding(b).Targets(), ref)
		})
	}
	return w.isNamed(ref)
}

func (w *world) checkResults() {
	for _, ref := range bindingRefs {
		b := w.Binding(ref)
		credentials := w.Target(b.Credentials)
		protected := slices.Contains(credentials.Finalizers, binding.Finalizer(b.Kind))
		w.require(!w.isOpen(b.Credentials) || protected, "settling: %s does not protect %s", ref, b.Credentials)
	}
	for _, ref := range secrets {
		w.require(len(w.Target(ref).Finalizers) == 0 || w.isBlocked(ref), "settling: %s has a finalizer, and no holder", ref)
	}
	for _, name := range projectNames {
		f := w.Project(name)
		if f.Project.Phase == project.Ready && !f.Project.Terminating {
			have := map[gift]bool{}
			for _, grant := range f.Access.Grants {
				for _, g := range giftsIn(name, grant) {
					have[g] = true
				}
			}
			want := giftsOf(name, f.Project.Members)
			w.require(maps.Equal(have, want), "settling: the members of Project %s have %v", name, have)
		}
	}
	for _, s := range w.shootsThat(w.canRun) {
		done := s.Status.Operation.State == shoot.Succeeded && s.Status.ObservedGeneration == s.Generation
		w.require(done, "settling: Shoot %s is at %+v", s.Key, s.Status.Operation)
	}
}

func (w *world) canRun(s fake.Shoot) bool {
	for resource := range w.listed[s.UID] { // A mistyped entry names nothing that exists.
		if !w.Meta(resource).Exists() {
			return false
		}
	}
	for name := range s.Extensions {
		if !w.isOpen(global(object.ControllerRegistration, name)) ||
			!w.Meta(global(object.ControllerDeployment, name)).Exists() {
			return false
		}
	}
	anySeedIsOpen := slices.ContainsFunc(seedNames, func(on seed.Name) bool { return w.isOpen(global(object.Seed, on)) })
	hasSeed := s.Seed == "" && anySeedIsOpen || w.isOpen(global(object.Seed, s.Seed))
	owner := global(object.Project, strings.TrimPrefix(s.Key.Namespace, "garden-"))
	return hasSeed && w.Meta(owner).Exists()
}
