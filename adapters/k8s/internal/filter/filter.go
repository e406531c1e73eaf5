// Package filter has the predicates with which the controllers choose the events that wake them.
package filter

import (
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
)

// Updates passes the updates that changed accepts, and all creations and deletions. An update to another UID passes
// too: it is how an informer that has missed a deletion reports the new object of the same name.
func Updates[O client.Object](changed func(before, after O) bool) predicate.TypedPredicate[O] {
	return predicate.TypedFuncs[O]{UpdateFunc: func(e event.TypedUpdateEvent[O]) bool {
		return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() || changed(e.ObjectOld, e.ObjectNew)
	}}
}

// NoUpdates passes creations and deletions, which include an update to another UID.
func NoUpdates[O client.Object]() predicate.TypedPredicate[O] {
	return Updates(func(_, _ O) bool { return false })
}

// NoCreations passes updates and deletions. It suits objects that the controller creates itself.
func NoCreations[O client.Object]() predicate.TypedPredicate[O] {
	return predicate.TypedFuncs[O]{CreateFunc: func(event.TypedCreateEvent[O]) bool { return false }}
}

// AfterStart drops the creations by which a new watch reports the objects that exist. It suits a controller that makes
// a first pass over all its own objects anyway, and does so only once all its caches are filled.
func AfterStart[O client.Object]() predicate.TypedPredicate[O] {
	return predicate.TypedFuncs[O]{CreateFunc: func(e event.TypedCreateEvent[O]) bool { return !e.IsInInitialList }}
}

// OnlyDeletions passes deletions, which include an update to another UID.
func OnlyDeletions[O client.Object]() predicate.TypedPredicate[O] {
	return predicate.And(NoCreations[O](), NoUpdates[O]())
}

// SpecChanged is true if the generation has risen, as it also does when a deletion begins, or if somebody has removed
// Espalier's finalizer. It is false for a write to the status.
func SpecChanged[O client.Object](before, after O) bool {
	lostFinalizer := convert.Meta(before).Protected && !convert.Meta(after).Protected
	return before.GetGeneration() != after.GetGeneration() || lostFinalizer
}

// LabelsOrFinalizersChanged sees edits that raise no generation.
func LabelsOrFinalizersChanged[O client.Object](before, after O) bool {
	return !maps.Equal(before.GetLabels(), after.GetLabels()) ||
		!slices.Equal(before.GetFinalizers(), after.GetFinalizers())
}
