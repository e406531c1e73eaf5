package references

import (
	"context"
	"fmt"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

type (
	watch = kit.Watch[object.Ref]
	pass  = controller.Pass[object.Ref]
)

// Add adds the controller that is named after a kind: "cloudprofile", "namespacedcloudprofile", "exposureclass" or,
// for Shoot, "shoot-reference".
func Add(g *controller.Group, s controller.Settings, kind object.Kind, pass pass) error {
	switch kind {
	case object.CloudProfile, object.NamespacedCloudProfile, object.ExposureClass:
		return addForKind(g, s, kind, pass)
	case object.Shoot:
		return addForResources(g, s, pass)
	default:
		return fmt.Errorf("no controller of references is named after the kind %q", kind)
	}
}

// addForKind adds the controller of a kind whose objects have their finalizer whether or not something names them.
func addForKind(g *controller.Group, s controller.Settings, kind object.Kind, pass pass) error {
	garden := g.Garden
	rights := controller.RightsTo(kind, "get", "list", "watch", "patch")
	watches := []watch{watchSelf(garden, kind)}
	for _, holder := range holderKinds[kind] {
		rights = append(rights, controller.RightsTo(holder, "list", "watch")...)
		watches = append(watches,
			kit.Map(garden.Cache(), kube.Blank(holder), terminatingNamed(garden, kind), referencesChanged()))
	}
	if kind == object.NamespacedCloudProfile {
		rights = append(rights, controller.RightsTo(object.CloudProfile, "get", "list", "watch")...)
		rights = append(rights, controller.Right{Verb: "patch", Kind: kind, Subresource: "status"})
		watches = append(watches, watchParents(garden))
	}
	return controller.AddWhenAllowed(g, specFor(s, pass, kind), rights, watches...)
}

// addForResources adds the controller of the Secrets, ConfigMaps and WorkloadIdentities that are named.
func addForResources(g *controller.Group, s controller.Settings, pass pass) error {
	garden := g.Garden
	kinds := slices.Concat(resourceKinds, resourceHolderKinds)
	var rights []controller.Right
	for _, kind := range kinds {
		rights = append(rights, controller.RightsTo(kind, "get", "list", "watch", "patch")...)
	}
	var watches []watch
	for _, kind := range resourceKinds {
		watches = append(watches, watchResources(garden, kind))
	}
	named := func(_ context.Context, holder client.Object) ([]object.Ref, error) {
		return namedOfKinds(holder, resourceKinds...), nil
	}
	for _, holder := range resourceHolderKinds {
		watches = append(watches,
			kit.Map(garden.Cache(), kube.Blank(holder), named, referencesChanged()),
			watchSelf(garden, holder, predicate.NewPredicateFuncs(awaitsRelease)))
	}
	return controller.AddWhenAllowed(g, specFor(s, pass, kinds...), rights, watches...)
}

func specFor(s controller.Settings, pass pass, kinds ...object.Kind) controller.Spec[object.Ref] {
	itself := func(_ context.Context, ref object.Ref) object.Ref { return ref }
	subjects := controller.Subjects[object.Ref]{Kinds: kinds, Of: itself}
	return controller.Spec[object.Ref]{Settings: s, Pass: pass, Subjects: subjects}
}

func watchSelf(garden *kube.Cluster, kind object.Kind, only ...predicate.Predicate) watch {
	itself := func(_ context.Context, o client.Object) ([]object.Ref, error) {
		return []object.Ref{{Kind: kind, Key: convert.Key(o)}}, nil
	}
	return kit.Map(garden.Cache(), kube.Blank(kind), itself, append(only, filter.Updates(changedBeyondStatus))...)
}

// watchResources queues only the objects that are protected or named, because most Secrets of a garden are neither.
func watchResources(garden *kube.Cluster, kind object.Kind) watch {
	ifConcerned := func(ctx context.Context, o client.Object) ([]object.Ref, error) {
		ref := object.Ref{Kind: kind, Key: convert.Key(o)}
		if !isProtected(o) {
			if holders, err := (port{garden}).holders(ctx, ref, ports.Cached); err == nil && len(holders) == 0 {
				return nil, nil
			}
		}
		return []object.Ref{ref}, nil
	}
	changed := filter.Updates(func(before, after client.Object) bool {
		deleted := !before.GetDeletionTimestamp().Equal(after.GetDeletionTimestamp())
		return deleted || isProtected(before) != isProtected(after)
	})
	// The holders' watches start later, and then queue all that is named.
	newOrProtected := predicate.Or(filter.AfterStart[client.Object](), predicate.NewPredicateFuncs(isProtected))
	return kit.Map(garden.Cache(), kube.Blank(kind), ifConcerned, changed, newOrProtected)
}

// changedBeyondStatus ignores writes to the status. So a webhook that changes the status of a NamespacedCloudProfile,
// in whatever way, cannot make its controller write again.
func changedBeyondStatus(before, after client.Object) bool {
	return before.GetGeneration() != after.GetGeneration() ||
		!before.GetDeletionTimestamp().Equal(after.GetDeletionTimestamp()) ||
		!slices.Equal(before.GetFinalizers(), after.GetFinalizers())
}

func isProtected(o client.Object) bool {
	return slices.Contains(o.GetFinalizers(), constants.ReferenceProtectionFinalizerName)
}

// awaitsRelease is true for a deleted holder on which Gardener has left its finalizer.
func awaitsRelease(holder client.Object) bool {
	return holder.GetDeletionTimestamp() != nil && isProtected(holder)
}

// referencesChanged passes the holders that come, go, or name other objects than before.
func referencesChanged() predicate.Predicate {
	return filter.Updates(func(before, after client.Object) bool {
		return !slices.Equal(namedBy(before), namedBy(after))
	})
}

func namedOfKinds(holder client.Object, kinds ...object.Kind) []object.Ref {
	return slices.DeleteFunc(namedBy(holder), func(ref object.Ref) bool { return !slices.Contains(kinds, ref.Kind) })
}

// terminatingNamed maps a holder to the objects of a kind that it names and that are being deleted. The others need no
// pass, and a pass over a CloudProfile would look at all of its Shoots whenever one of them comes or goes.
func terminatingNamed(
	garden *kube.Cluster, kind object.Kind,
) func(context.Context, client.Object) ([]object.Ref, error) {
	return func(ctx context.Context, holder client.Object) ([]object.Ref, error) {
		return slices.DeleteFunc(namedOfKinds(holder, kind), func(ref object.Ref) bool {
			cached := kube.Blank(kind)
			err := garden.Cache().Get(ctx, client.ObjectKey(ref.Key), cached, client.UnsafeDisableDeepCopy)
			return err == nil && cached.GetDeletionTimestamp() == nil
		}), nil
	}
}

// watchParents queues the NamespacedCloudProfiles of a CloudProfile that changes.
func watchParents(garden *kube.Cluster) watch {
	children := func(ctx context.Context, parent client.Object) ([]object.Ref, error) {
		ref := object.Ref{Kind: object.CloudProfile, Key: convert.Key(parent)}
		keys, err := byReference[object.NamespacedCloudProfile].Keys(ctx, garden, ref.String())
		return object.Refs(object.NamespacedCloudProfile, keys), err
	}
	return kit.Map(garden.Cache(), kube.Blank(object.CloudProfile), children)
}
