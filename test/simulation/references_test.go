package simulation

import (
	"context"
	"fmt"
	"slices"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// These are what a Shoot can name besides its binding.
var (
	parentProfile = global(object.CloudProfile, "sky")
	ownProfile    = inProject(object.NamespacedCloudProfile, "a", "own")
	exposureClass = global(object.ExposureClass, "private")
	profileRefs   = []object.Ref{parentProfile, ownProfile, exposureClass}
	configMaps    = []object.Ref{
		inProject(object.ConfigMap, "a", "first"), inProject(object.ConfigMap, "a", "second"),
		inProject(object.ConfigMap, "b", "first"), inProject(object.ConfigMap, "b", "second"),
	}
	namedRefs  = slices.Concat(profileRefs, configMaps, secrets)
	holderRefs = append([]object.Ref{ownProfile}, shootRefs...)
)

const referenceFinalizer = "gardener.cloud/reference-protection"

// isKept reports whether the object has the finalizer that keeps it for those that name it.
func (w *world) isKept(ref object.Ref) bool {
	finalizer := referenceFinalizer
	if slices.Contains(profileRefs, ref) {
		finalizer = "gardener"
	}
	return slices.Contains(w.Target(ref).Finalizers, finalizer)
}

// createProfile creates a CloudProfile, NamespacedCloudProfile or ExposureClass, or edits one that exists.
func (w *world) createProfile(ref object.Ref) string {
	switch {
	case w.Meta(ref).Terminating:
		return ""
	case ref == ownProfile && !w.isOpen(ref) && (!w.mayCreate(ref) || !w.Meta(parentProfile).Exists()):
		return ""
	}
	w.PutTarget(w.Target(ref))
	if ref == ownProfile {
		w.Refer(ref, parentProfile)
		w.rememberNames(ref, parentProfile)
	}
	return fmt.Sprintf("%s is created or edited", ref)
}

// editNames has a Shoot name some of the objects that exist. As in the API, they may already be terminating.
func (w *world) editNames(d dice, holder object.Ref, resources []object.Ref) (told string) {
	var names []object.Ref
	for _, ref := range slices.Concat(profileRefs, secrets) {
		inReach := ref.Key.Namespace == "" || ref.Key.Namespace == holder.Key.Namespace
		if d.oneIn(2) && inReach && w.Meta(ref).Exists() {
			names = append(names, ref)
			told += fmt.Sprintf(", naming %s", ref)
		}
	}
	w.Refer(holder, names...)
	w.rememberNames(holder, slices.Concat(names, resources)...)
	return told
}

func (w *world) rememberNames(holder object.Ref, names ...object.Ref) {
	uid := w.Meta(holder).UID
	now := map[object.Ref]int{}
	for _, ref := range names {
		now[ref] = w.clock
		if since, before := w.named[uid][ref]; before {
			now[ref] = since
		}
	}
	w.named[uid] = now
}

// holdersOf returns the objects that have named the given one since before a step.
func (w *world) holdersOf(ref object.Ref, before int) []object.Ref {
	return slices.DeleteFunc(slices.Clone(holderRefs), func(holder object.Ref) bool {
		since, names := w.named[w.Meta(holder).UID][ref]
		return !names || since >= before
	})
}

func (w *world) isNamed(ref object.Ref) bool { return len(w.holdersOf(ref, w.clock+1)) > 0 }

// checkNamed objects if a controller takes the finalizer from an object that something names. It excuses only
// references that have been added since the pass looked.
func (w *world) checkNamed(ref object.Ref, byController bool) {
	was, is := w.kept[ref], w.isKept(ref)
	w.kept[ref] = is
	if !was || is {
		return
	}
	looked := w.clock + 1
	if byController {
		looked = w.running.began
	}
	holders := w.holdersOf(ref, looked)
	w.require(len(holders) == 0, "1: %s is released, though it is named by %v", ref, holders)
}

// checkNamedResults checks, once the world has settled, that exactly the objects that are to be kept are kept.
func (w *world) checkNamedResults() {
	for _, ref := range namedRefs {
		wanted := w.isNamed(ref) || w.isOpen(ref) && slices.Contains(profileRefs, ref)
		w.require(!w.isOpen(ref) || !wanted || w.isKept(ref), "settling: %s is not protected", ref)
		w.require(!w.isKept(ref) || wanted, "settling: %s is protected, though nothing names it", ref)
	}
}

type gatedReferences struct {
	ports.References
	w *world
}

func (g gatedReferences) Apply(ctx context.Context, change binding.Change) error {
	what, kind := nameOf(change), object.NamespacedCloudProfile
	if c, marks := change.(binding.Mark); marks {
		what, kind = "ProtectNamed", c.From.Kind
		if len(c.To.Finalizers) < len(c.From.Finalizers) {
			what = "ReleaseNamed"
		}
	}
	return g.w.write(what, kind, func() error { return g.References.Apply(ctx, change) })
}
