package shoots

import (
	"maps"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
)

// HostedOn passes the events of the Shoots on a site's Seed.
func HostedOn(site controller.Site) predicate.TypedPredicate[*gardenv1beta1.Shoot] {
	return predicate.NewTypedPredicateFuncs(func(s *gardenv1beta1.Shoot) bool {
		on, _ := convert.Whereabouts(s)
		return on == site.Name
	})
}

// Edited is true if a Shoot's spec or annotations have changed. It also sees an edit that raises no generation, such
// as one to a Shoot whose updates are confined to its maintenance window, and the handover to another Seed.
func Edited(before, after *gardenv1beta1.Shoot) bool {
	return filter.SpecChanged(before, after) ||
		before.Status.SeedName != nil && after.Status.SeedName == nil ||
		!maps.Equal(before.Annotations, after.Annotations) ||
		!equality.Semantic.DeepEqual(before.Spec, after.Spec)
}

// watchEdits queues a Shoot on the site's Seed when it is created, edited or deleted, or needs its first backup.
func watchEdits(garden *kube.Cluster, site controller.Site) controller.Watch {
	needsPass := func(before, after *gardenv1beta1.Shoot) bool {
		return Edited(before, after) || after.Status.IsHibernated && FromAPI(after).WaitsForFirstSave()
	}
	return kit.Self[object.Key](garden.Cache(), &gardenv1beta1.Shoot{}, HostedOn(site), filter.Updates(needsPass))
}
