package installations

import (
	"context"
	"errors"
	"fmt"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/managedresources"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/ports"
)

// installationLabel leads from a release's objects back to the installation.
const installationLabel = "controllerinstallation-name"

// NewReleases returns the Releases port of a Seed's cluster. A release is a namespace, a Secret with the rendered
// chart, and a ManagedResource that applies it.
func NewReleases(garden, seedCluster *kube.Cluster) ports.Releases {
	return releasePort{garden: garden, seed: seedCluster}
}

type releasePort struct{ garden, seed *kube.Cluster }

func managedResourceOf(i extension.Installation) *resourcesv1alpha1.ManagedResource {
	name := metav1.ObjectMeta{Namespace: constants.GardenNamespace, Name: i.Key.Name}
	return &resourcesv1alpha1.ManagedResource{ObjectMeta: name}
}

func manifestSecretOf(i extension.Installation) *corev1.Secret {
	name := metav1.ObjectMeta{Namespace: constants.GardenNamespace, Name: "managedresource-" + i.Key.Name}
	return &corev1.Secret{ObjectMeta: name}
}

func (p releasePort) Capabilities(ctx context.Context) (installation.Capabilities, error) {
	version, err := p.seed.Discovery.ServerVersionWithContext(ctx)
	if err != nil {
		return installation.Capabilities{}, err
	}
	capabilities := installation.Capabilities{KubernetesVersion: version.GitVersion}
	_, lists, err := p.seed.Discovery.ServerGroupsAndResourcesWithContext(ctx)
	// A broken APIService must not keep every extension from being installed.
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return capabilities, err
	}
	for _, list := range lists {
		capabilities.APIVersions = append(capabilities.APIVersions, list.GroupVersion)
		for _, resource := range list.APIResources {
			capabilities.APIVersions = append(capabilities.APIVersions, list.GroupVersion+"/"+resource.Kind)
		}
	}
	return capabilities, nil
}

func (p releasePort) Release(
	ctx context.Context, i extension.Installation, fresh ports.Freshness,
) (installation.Release, error) {
	resource, namespace := &resourcesv1alpha1.ManagedResource{}, &corev1.Namespace{}
	err := errors.Join(
		p.seed.Get(ctx, fresh, client.ObjectKeyFromObject(managedResourceOf(i)), resource),
		p.seed.Get(ctx, fresh, client.ObjectKey{Name: i.Namespace()}, namespace),
	)
	release := installation.Release{Managed: managedresources.FromAPI(resource), HasNamespace: namespace.UID != ""}
	if err != nil || !release.Managed.RunsPods() || release.Managed.Lacks(managed.Healthy).Reason == "" {
		return release, err
	}
	// Its pods are not healthy, and the cause may be that the Seed has no node.
	nodes := kube.MetadataListOf(corev1.SchemeGroupVersion.WithKind("Node"))
	err = p.seed.Live.List(ctx, nodes, client.Limit(1))
	release.Nodeless = len(nodes.Items) == 0
	return release, err
}

func (p releasePort) Deploy(ctx context.Context, i extension.Installation, rendering installation.Rendering) error {
	chart, manifests, err := p.manifestsOf(i, rendering)
	if err != nil {
		return installation.Invalid(installation.RenderingFailed, "%w", err)
	}
	if err := p.ensureNamespace(ctx, i); err != nil {
		return err
	}
	if err := p.ensureStandIns(ctx, chart); err != nil {
		return err
	}
	if err := p.syncGardenAccess(ctx, i, rendering.NeedsGarden); err != nil {
		return err
	}
	labels := map[string]string{installationLabel: i.Key.Name, "controllerregistration-name": i.Registration}
	secret := manifestSecretOf(i)
	err = kube.Upsert(ctx, p.seed.Live, secret, func(s *corev1.Secret) {
		kube.AddLabels(s, labels)
		s.Data = map[string][]byte{"manifests.yaml": manifests}
	})
	if err != nil {
		return err
	}
	resource := managedResourceOf(i)
	err = kube.Upsert(ctx, p.seed.Cached, resource, func(m *resourcesv1alpha1.ManagedResource) {
		kube.AddLabels(m, labels)
		m.Spec.Class = new(string(managed.ForSeed))
		m.Spec.SecretRefs = []corev1.LocalObjectReference{{Name: secret.Name}}
	})
	if err == nil && resource.DeletionTimestamp != nil {
		return fmt.Errorf("ManagedResource %s is still being deleted", convert.Key(resource))
	}
	return err
}

func (p releasePort) ensureNamespace(ctx context.Context, i extension.Installation) error {
	current := &gardenv1beta1.ControllerInstallation{}
	if err := p.garden.Cached.Get(ctx, client.ObjectKey(i.Key), current); err != nil {
		return kube.AsConflict(err)
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: i.Namespace()}}
	err := kube.Upsert(ctx, p.seed.Cached, namespace, func(n *corev1.Namespace) {
		kube.AddLabels(n, map[string]string{
			constants.GardenRole:                             constants.GardenRoleExtension,
			constants.LabelControllerRegistrationName:        i.Registration,
			resourcesv1alpha1.HighAvailabilityConfigConsider: "true",
		})
		kube.CopyEntry(n.Labels, kube.PodSecurityLabel, current.Annotations, constants.AnnotationPodSecurityEnforce)
	})
	if err == nil && namespace.DeletionTimestamp != nil {
		return fmt.Errorf("namespace %s is still being deleted", namespace.Name)
	}
	return err
}

// Uninstall deletes the ManagedResource and, in a later call when that is gone, the Secret and the namespace.
func (p releasePort) Uninstall(ctx context.Context, i extension.Installation) error {
	resource := managedResourceOf(i)
	err := p.seed.Get(ctx, ports.Live, client.ObjectKeyFromObject(resource), resource)
	if err != nil || resource.DeletionTimestamp != nil {
		return err
	}
	if resource.UID != "" {
		return kube.DeleteAsSeen(ctx, p.seed.Cached, resource, convert.Meta(resource))
	}
	if err := p.seed.Live.Delete(ctx, manifestSecretOf(i)); client.IgnoreNotFound(err) != nil {
		return err
	}
	_, err = p.seed.DeleteNamespace(ctx, i.Namespace(), constants.GardenRoleExtension)
	return err
}
