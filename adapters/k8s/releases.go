package k8s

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

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/ports"
)

// installationLabel leads from a release's objects back to the installation.
const installationLabel = "controllerinstallation-name"

type releases struct{ garden, seed *Cluster }

func releaseOf(i extension.Installation) *resourcesv1alpha1.ManagedResource {
	return &resourcesv1alpha1.ManagedResource{ObjectMeta: metav1.ObjectMeta{Namespace: constants.GardenNamespace, Name: i.Key.Name}}
}

func manifestsOf(i extension.Installation) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: constants.GardenNamespace, Name: "managedresource-" + i.Key.Name}}
}

func (r releases) Capabilities(ctx context.Context) (installation.Capabilities, error) {
	version, err := r.seed.api.ServerVersionWithContext(ctx)
	if err != nil {
		return installation.Capabilities{}, err
	}
	capabilities := installation.Capabilities{KubernetesVersion: version.GitVersion}
	_, lists, err := r.seed.api.ServerGroupsAndResourcesWithContext(ctx)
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

func (r releases) Release(ctx context.Context, i extension.Installation, fresh ports.Freshness) (installation.Release, error) {
	resource, namespace := &resourcesv1alpha1.ManagedResource{}, &corev1.Namespace{}
	err := errors.Join(
		r.seed.get(ctx, fresh, client.ObjectKeyFromObject(releaseOf(i)), resource),
		r.seed.get(ctx, fresh, client.ObjectKey{Name: i.Namespace()}, namespace),
	)
	release := installation.Release{Managed: managedOf(resource), HasNamespace: namespace.UID != ""}
	if err != nil || !release.Managed.RunsPods() || release.Managed.Lacks(managed.Healthy).Reason == "" {
		return release, err
	}
	nodes := metadataListOf(corev1.SchemeGroupVersion.WithKind("Node"))
	err = r.seed.live.List(ctx, nodes, client.Limit(1))
	release.Nodeless = len(nodes.Items) == 0
	return release, err
}

func (r releases) Deploy(ctx context.Context, i extension.Installation, rendering installation.Rendering) error {
	manifests, err := r.adapt(i, rendering)
	if err != nil {
		return installation.Invalid(installation.RenderingFailed, "%w", err)
	}
	if err := r.ensureNamespace(ctx, i); err != nil {
		return err
	}
	if err := r.shareGardenAccess(ctx, i, rendering.NeedsGarden); err != nil {
		return err
	}
	labels := map[string]string{installationLabel: i.Key.Name, "controllerregistration-name": i.Registration}
	secret, resource := manifestsOf(i), releaseOf(i)
	if err := upsert(ctx, r.seed.live, secret, func(s *corev1.Secret) {
		addLabels(s, labels)
		s.Data = map[string][]byte{"manifests.yaml": manifests}
	}); err != nil {
		return err
	}
	err = upsert(ctx, r.seed.cached, resource, func(m *resourcesv1alpha1.ManagedResource) {
		addLabels(m, labels)
		m.Spec.Class, m.Spec.SecretRefs = new(string(managed.ForSeed)), []corev1.LocalObjectReference{{Name: secret.Name}}
	})
	if err == nil && resource.DeletionTimestamp != nil {
		return fmt.Errorf("ManagedResource %s is still being deleted", keyOf(resource))
	}
	return err
}

func (r releases) ensureNamespace(ctx context.Context, i extension.Installation) error {
	stored := &gardenv1beta1.ControllerInstallation{}
	if err := r.garden.cached.Get(ctx, client.ObjectKey(i.Key), stored); err != nil {
		return asConflict(err)
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: i.Namespace()}}
	err := upsert(ctx, r.seed.cached, namespace, func(n *corev1.Namespace) {
		addLabels(n, map[string]string{
			constants.GardenRole: constants.GardenRoleExtension, constants.LabelControllerRegistrationName: i.Registration, resourcesv1alpha1.HighAvailabilityConfigConsider: "true",
		})
		mirror(n.Labels, podSecurityLabel, stored.Annotations, constants.AnnotationPodSecurityEnforce)
	})
	if err == nil && namespace.DeletionTimestamp != nil {
		return fmt.Errorf("namespace %s is still being deleted", namespace.Name)
	}
	return err
}

func (r releases) Uninstall(ctx context.Context, i extension.Installation) error {
	resource := releaseOf(i)
	if err := r.seed.get(ctx, ports.Live, client.ObjectKeyFromObject(resource), resource); err != nil || resource.DeletionTimestamp != nil {
		return err
	}
	if resource.UID != "" {
		return asConflict(r.seed.cached.Delete(ctx, resource, exactly(metaOf(resource))))
	}
	if err := r.seed.live.Delete(ctx, manifestsOf(i)); client.IgnoreNotFound(err) != nil {
		return err
	}
	_, err := r.seed.deleteNamespace(ctx, i.Namespace(), constants.GardenRoleExtension)
	return err
}
