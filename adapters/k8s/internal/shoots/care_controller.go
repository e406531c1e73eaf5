package shoots

import (
	"context"
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/troubles"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
)

// AddCare adds the controller "shoot-care", which checks the Shoots' health.
func AddCare(g *controller.Group, s controller.Settings, care *service.Care) error {
	type managedResource = *resourcesv1alpha1.ManagedResource
	healthChanged := func(before, after shoot.ExtensionObject) bool { return !slices.Equal(before.Reports, after.Reports) }
	spec := controller.For(object.Shoot, s, care.Reconcile)
	_, err := controller.AddOnSeeds(g, spec, func(site controller.Site) []controller.Watch {
		return append(watchExtensionObjects(site, healthChanged),
			kit.Self[object.Key](g.Garden.Cache(), &gardenv1beta1.Shoot{},
				HostedOn(site), filter.NoCreations[*gardenv1beta1.Shoot](), filter.Updates(needsCheck)),
			kit.Events(g.Garden.Cache(), &gardenv1beta1.Shoot{}, firstChecks(care), HostedOn(site)),
			kit.Map(site.Cluster.Cache(), &resourcesv1alpha1.ManagedResource{}, shootOfObject[managedResource](site),
				filter.NoCreations[managedResource]()),
			kit.Func(site.Ports.ControlPlanes.Subscribe),
		)
	})
	return err
}

// needsCheck is true if something has changed that the Shoot's conditions or its status label depend on.
func needsCheck(before, after *gardenv1beta1.Shoot) bool {
	was, is := StatusOf(before.Status), StatusOf(after.Status)
	reports := func(s *gardenv1beta1.Shoot) int { return len(troubles.SubjectOf(object.Shoot, s).InStatus) }
	lostLabel := filter.LabelsOrFinalizersChanged(before, after) && after.Labels[constants.ShootStatus] == ""
	return was.Operation.Type != is.Operation.Type ||
		was.Operation.State != is.Operation.State ||
		len(was.Errors) != len(is.Errors) ||
		reports(before) != reports(after) ||
		lostLabel
}

// firstChecks spreads the checks after a restart: a Shoot that is found healthy waits until its next check is due.
func firstChecks(care *service.Care) handler.TypedFuncs[*gardenv1beta1.Shoot, object.Key] {
	type queue = workqueue.TypedRateLimitingInterface[object.Key]
	return handler.TypedFuncs[*gardenv1beta1.Shoot, object.Key]{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[*gardenv1beta1.Shoot], q queue) {
			found := FromAPI(e.Object)
			if found.AtRest() {
				q.AddAfter(found.Key, found.NextCheck(care.Period, care.Clock.Now()))
			} else {
				q.Add(found.Key)
			}
		},
	}
}
