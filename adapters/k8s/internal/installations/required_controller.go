package installations

import (
	"context"
	"slices"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/extensions"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

// AddRequired adds the controller "controllerinstallation-required", which says whether any object on a Seed needs an
// installation. A companion gives it a watch on each extension kind as soon as the Seed serves that kind.
func AddRequired(g *controller.Group, s controller.Settings, usage *service.Installations) error {
	spec := controller.For(object.ControllerInstallation, s, usage.Require)
	required, err := controller.AddOnSeeds(g, spec, func(site controller.Site) []controller.Watch {
		return []controller.Watch{
			watchInstallations(g.Garden, site),
			byRegistration.QueueReferrers(g.Garden, &gardenv1beta1.ControllerRegistration{}),
		}
	})
	if err != nil {
		return err
	}
	kinds := &kindWatcher{garden: g.Garden, sites: g.Sites, required: required}
	companion := controller.Spec[servedKind]{
		Settings: s.Companion("-kinds", 1),
		Pass:     kinds.watchIfServed,
		Subjects: controller.Subjects[servedKind]{
			Kinds: []object.Kind{object.Seed},
			Of:    func(_ context.Context, key servedKind) object.Ref { return seeds.Ref(key.seed) },
		},
	}
	_, err = controller.AddOnSeeds(g, companion, watchCRDs)
	return err
}

// servedKind is an extension kind on one Seed.
type servedKind struct {
	seed seed.Name
	kind extension.Kind
}

func (k servedKind) String() string { return "kind " + string(k.kind) }

func watchCRDs(site controller.Site) []kit.Watch[servedKind] {
	kindOf := func(_ context.Context, crd *metav1.PartialObjectMetadata) ([]servedKind, error) {
		for _, kind := range extension.Kinds() {
			if extensions.CRDName(kind) == crd.Name {
				return []servedKind{{site.Name, kind}}, nil
			}
		}
		return nil, nil
	}
	return []kit.Watch[servedKind]{kit.Map(site.Cluster.Cache(), extensions.BlankCRD(), kindOf)}
}

// kindWatcher adds a watch to the Required controller for each extension kind that a Seed serves. It has one worker,
// and so needs no lock for a site's WatchedKinds.
type kindWatcher struct {
	garden   *kube.Cluster
	sites    *controller.Sites
	required *kit.Controller[object.Key]
}

func (k *kindWatcher) watchIfServed(ctx context.Context, served servedKind) (time.Duration, error) {
	site, open := k.sites.Find(served.seed)
	if !open {
		return 0, nil
	}
	crd := extensions.BlankCRD()
	key := client.ObjectKey{Name: extensions.CRDName(served.kind)}
	if err := site.Cluster.Get(ctx, ports.Cached, key, crd); err != nil {
		return 0, err
	}
	if crd.UID != "" && !site.WatchedKinds[served.kind] {
		if err := controller.WatchOn(site, k.required, k.watchObjects(site, served.kind)); err != nil {
			return 0, err
		}
		site.WatchedKinds[served.kind] = true
	}
	// A kind without objects sends no event, yet it has just become known that none of its types is in use.
	waiting, err := k.installationsFor(ctx, string(served.kind))
	for _, key := range waiting {
		k.required.Enqueue(key)
	}
	return 0, err
}

// watchObjects queues the installations for an object's type when the object comes, goes or changes its type.
func (k *kindWatcher) watchObjects(site controller.Site, kind extension.Kind) controller.Watch {
	installationsOf := func(ctx context.Context, o client.Object) ([]object.Key, error) {
		used := extensions.TypeInUse(o)
		if len(used) == 0 {
			return nil, nil
		}
		return k.installationsFor(ctx, extension.Resource{Kind: kind, Type: used[0]}.String())
	}
	typeChanged := func(before, after client.Object) bool {
		return !slices.Equal(extensions.TypeInUse(before), extensions.TypeInUse(after))
	}
	blank := extensions.ByType(site.Cluster, kind).Blank
	return kit.Map(site.Cluster.Cache(), blank, installationsOf, filter.Updates(typeChanged))
}

// installationsFor takes a value of registrationsByResource.
func (k *kindWatcher) installationsFor(ctx context.Context, resource string) ([]object.Key, error) {
	registrations, err := registrationsByResource.Keys(ctx, k.garden, resource)
	if err != nil {
		return nil, err
	}
	var keys []object.Key
	for _, registration := range registrations {
		found, err := byRegistration.Keys(ctx, k.garden, registration.Name)
		if err != nil {
			return keys, err
		}
		keys = append(keys, found...)
	}
	return keys, nil
}
