package seeds

import (
	"context"
	"maps"
	"sync"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
)

// AddHeartbeats adds the controller "seed", which gives the heartbeats of the Seeds that are served.
func AddHeartbeats(g *controller.Group, s controller.Settings, beats *service.Seeds, health *Health) error {
	g.GivesHeartbeats = true
	health.patience = MissedHeartbeats * beats.Period
	spec := controller.For(object.Seed, s, beats.Reconcile)
	spec.Options.MaxBackoff = beats.Period
	spec.Options.After = health.note
	_, err := controller.AddOnSeeds(g, spec, func(site controller.Site) []controller.Watch {
		specChanged := filter.Updates(filter.SpecChanged[*gardenv1beta1.Seed])
		return []controller.Watch{kit.Self[object.Key](g.Garden.Cache(), &gardenv1beta1.Seed{}, Is(site), specChanged)}
	})
	return err
}

// AddMonitor adds the controller "seed-lifecycle", which notices a Seed without heartbeats.
func AddMonitor(g *controller.Group, s controller.Settings, monitor *service.Monitor) error {
	spec := controller.For(object.Seed, s, monitor.Reconcile)
	// A replica may start to work long after it was set up.
	noteStart := sync.OnceFunc(func() { monitor.Policy.Started = monitor.Clock.Now() })
	spec.Options.Prepare = func(context.Context) error {
		noteStart()
		return nil
	}
	scheduled := func(before, after *gardenv1beta1.Shoot) bool {
		return !ptr.Equal(before.Spec.SeedName, after.Spec.SeedName)
	}
	return controller.Add(g, spec,
		kit.Self[object.Key](g.Garden.Cache(), &gardenv1beta1.Seed{}, filter.Updates(Changed)),
		kit.Map(g.Garden.Cache(), &gardenv1beta1.Shoot{}, unreadySeedOf(g.Garden), filter.Updates(scheduled)),
	)
}

// unreadySeedOf maps a Shoot to its Seed, unless that is ready. A pass for each Shoot would cost a request each.
func unreadySeedOf(garden *kube.Cluster) func(context.Context, *gardenv1beta1.Shoot) ([]object.Key, error) {
	return func(ctx context.Context, hosted *gardenv1beta1.Shoot) ([]object.Key, error) {
		name := ptr.Deref(hosted.Spec.SeedName, "")
		stored := &gardenv1beta1.Seed{}
		err := garden.Cache().Get(ctx, client.ObjectKey{Name: name}, stored)
		if name == "" || FromAPI(stored).Status.Ready.Status == object.True {
			return nil, nil
		}
		return convert.ClusterKeys(name), client.IgnoreNotFound(err)
	}
}

// Is passes the events of the site's own Seed.
func Is(site controller.Site) predicate.TypedPredicate[*gardenv1beta1.Seed] {
	return predicate.NewTypedPredicateFuncs(func(s *gardenv1beta1.Seed) bool { return s.Name == string(site.Name) })
}

// Changed is true if the rules would read the Seed differently, in its status too.
func Changed(before, after *gardenv1beta1.Seed) bool {
	return Edited(before, after) || FromAPI(before).Status != FromAPI(after).Status
}

// Edited is true if the Seed's spec, labels or annotations have changed.
func Edited(before, after *gardenv1beta1.Seed) bool {
	return filter.SpecChanged(before, after) ||
		!maps.Equal(before.Labels, after.Labels) ||
		!maps.Equal(before.Annotations, after.Annotations)
}
