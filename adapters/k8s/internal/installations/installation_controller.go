package installations

import (
	"context"
	"maps"
	"strings"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/internal/catalogs"
	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
)

// AddInstaller adds the controller "controllerinstallation", which deploys and removes the charts.
func AddInstaller(g *controller.Group, s controller.Settings, installer *service.Installations) error {
	garden := g.Garden
	edited := func(before, after apiInstallation) bool {
		mayGoNow := after.DeletionTimestamp != nil && catalogs.RequiredChanged(before, after)
		return filter.SpecChanged(before, after) || !maps.Equal(before.Annotations, after.Annotations) || mayGoNow
	}
	seedChanged := func(before, after client.Object) bool {
		was, is := before.(*gardenv1beta1.Seed), after.(*gardenv1beta1.Seed)
		return seeds.Edited(was, is) || seeds.FromAPI(was).Status.Cluster != seeds.FromAPI(is).Status.Cluster
	}
	comesOrGoes, deleted := filter.NoUpdates[client.Object](), filter.OnlyDeletions[client.Object]()
	spec := controller.For(object.ControllerInstallation, s, installer.Install)
	_, err := controller.AddOnSeeds(g, spec, func(site controller.Site) []controller.Watch {
		onSeed := site.Cluster.Cache()
		return []controller.Watch{
			watchInstallations(garden, site, filter.Updates(edited)),
			catalogs.InstallationsBySeed.QueueReferrers(garden, &gardenv1beta1.Seed{}, filter.Updates(seedChanged)),
			// An edit of these two reaches the installation as a new reference.
			byRegistration.QueueReferrers(garden, &gardenv1beta1.ControllerRegistration{}, comesOrGoes),
			byDeployment.QueueReferrers(garden, &gardenv1.ControllerDeployment{}, comesOrGoes),
			kit.Map[object.Key, client.Object](onSeed, &resourcesv1alpha1.ManagedResource{}, ofReleaseObject, deleted),
			kit.Map[object.Key, client.Object](onSeed, kube.Metadata(object.Secret), ofReleaseObject, deleted),
			kit.Map[object.Key, client.Object](onSeed, &corev1.Namespace{}, ofNamespace, deleted),
		}
	})
	return err
}

// AddCare adds the controller "controllerinstallation-care", which checks the installations' health.
func AddCare(g *controller.Group, s controller.Settings, checker *service.Installations) error {
	garden := g.Garden
	spec := controller.For(object.ControllerInstallation, s, checker.Check)
	_, err := controller.AddOnSeeds(g, spec, func(site controller.Site) []controller.Watch {
		return []controller.Watch{
			watchInstallations(garden, site),
			kit.Map[object.Key, client.Object](site.Cluster.Cache(), &resourcesv1alpha1.ManagedResource{}, ofReleaseObject),
			byDeployment.QueueReferrers(garden, &gardenv1.ControllerDeployment{}, filter.NoUpdates[client.Object]()),
			controller.AwaitCache(garden, &gardenv1beta1.ControllerRegistration{}),
			controller.AwaitCache(garden, &gardenv1beta1.Seed{}),
			controller.AwaitCache(site.Cluster, &corev1.Namespace{}),
		}
	})
	return err
}

// watchInstallations queues the installations on a site's Seed when they change.
func watchInstallations(
	garden *kube.Cluster, site controller.Site, filters ...predicate.TypedPredicate[apiInstallation],
) controller.Watch {
	filters = append([]predicate.TypedPredicate[apiInstallation]{catalogs.InstalledOn(site)}, filters...)
	return kit.Self[object.Key](garden.Cache(), &gardenv1beta1.ControllerInstallation{}, filters...)
}

// ofReleaseObject maps a release's ManagedResource or Secret to its installation.
func ofReleaseObject(_ context.Context, o client.Object) ([]object.Key, error) {
	name := o.GetLabels()[installationLabel]
	if name == "" || o.GetNamespace() != constants.GardenNamespace {
		return nil, nil
	}
	return convert.ClusterKeys(name), nil
}

// ofNamespace maps an extension's namespace to its installation.
func ofNamespace(_ context.Context, n client.Object) ([]object.Key, error) {
	prefix := extension.Installation{}.Namespace()
	name, found := strings.CutPrefix(n.GetName(), prefix)
	if !found {
		return nil, nil
	}
	return convert.ClusterKeys(name), nil
}
