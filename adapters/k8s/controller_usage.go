package k8s

import (
	"context"
	"slices"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

// AddRequired runs service.Installations' Require.
func (c *Controllers) AddRequired(s Settings, installations *service.Installations) error {
	garden := c.Garden
	required, err := onSeeds(c, s, each(object.ControllerInstallation), options{}, installations.Require, func(on site) []watch {
		return []watch{
			kit.Self[object.Key](garden.cache(), &gardenv1beta1.ControllerInstallation{}, installedOn(on)),
			kit.Map(garden.cache(), &gardenv1beta1.ControllerRegistration{}, func(ctx context.Context, r *gardenv1beta1.ControllerRegistration) ([]object.Key, error) {
				return installationsByRegistration.keys(ctx, garden, "", r.Name)
			}),
		}
	})
	if err != nil {
		return err
	}
	kinds := &extensionKinds{garden: garden, sites: c.Sites, required: required}
	alone := Settings{Name: s.Name + "-kinds", Workers: 1, SyncTimeout: s.SyncTimeout}
	about := subjects[servedKind]{
		kinds: []object.Kind{object.Seed},
		of:    func(_ context.Context, key servedKind) object.Ref { return seedRef(key.seed) },
	}
	_, err = onSeeds(c, alone, about, kit.Options[servedKind]{}, kinds.follow, func(on site) []kit.Watch[servedKind] {
		return []kit.Watch[servedKind]{kit.Map(on.cache(), blankCRD(), func(_ context.Context, crd *metav1.PartialObjectMetadata) ([]servedKind, error) {
			matching := slices.DeleteFunc(extension.Kinds(), func(kind extension.Kind) bool { return crdName(kind) != crd.Name })
			return convert(matching, func(kind extension.Kind) servedKind { return servedKind{on.name, kind} }), nil
		})}
	})
	return err
}

type servedKind struct {
	seed seed.Name
	kind extension.Kind
}

func (k servedKind) String() string { return "kind " + string(k.kind) }

// extensionKinds gives the Required controller a watch on each extension kind
// as soon as a Seed serves it. It has one worker, so it needs no lock.
type extensionKinds struct {
	garden   *Cluster
	required *controller
	sites    *Sites
}

func (k *extensionKinds) follow(ctx context.Context, served servedKind) (time.Duration, error) {
	on, open := k.sites.find(served.seed)
	if !open {
		return 0, nil
	}
	crd := blankCRD()
	if err := on.get(ctx, ports.Cached, client.ObjectKey{Name: crdName(served.kind)}, crd); err != nil {
		return 0, err
	}
	if !on.counted[served.kind] && crd.UID != "" {
		if err := watchOn(on, k.required, k.objectsOf(on, served.kind)); err != nil {
			return 0, err
		}
		on.counted[served.kind] = true
	}
	// A kind without objects sends no event, yet its usage has just become known.
	waiting, err := k.installationsFor(ctx, string(served.kind))
	for _, installation := range waiting {
		k.required.Enqueue(installation)
	}
	return 0, err
}

func (k *extensionKinds) objectsOf(on site, kind extension.Kind) watch {
	retyped := func(before, after client.Object) bool { return !slices.Equal(typeInUse(before), typeInUse(after)) }
	return kit.Map(on.cache(), on.extensionsByType(kind).blank, func(ctx context.Context, o client.Object) ([]object.Key, error) {
		for _, used := range typeInUse(o) {
			return k.installationsFor(ctx, extension.Resource{Kind: kind, Type: used}.String())
		}
		return nil, nil
	}, when(retyped))
}

// installationsFor takes a value of registrationsByResource.
func (k *extensionKinds) installationsFor(ctx context.Context, resource string) ([]object.Key, error) {
	registrations, err := registrationsByResource.keys(ctx, k.garden, "", resource)
	if err != nil {
		return nil, err
	}
	return installationsByRegistration.keysOfAll(ctx, k.garden, registrations)
}
