package references

import (
	"slices"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/domain/object"
)

// resourceKinds are those that a list of resources can name.
var resourceKinds = []object.Kind{object.Secret, object.ConfigMap, object.WorkloadIdentity}

// namedBy returns the objects that a holder names. An object may be there more than once.
func namedBy(holder client.Object) []object.Ref {
	switch holder := holder.(type) {
	case *gardenv1beta1.Shoot:
		return namedByShoot(holder)
	case *gardenv1beta1.NamespacedCloudProfile:
		return []object.Ref{{Kind: object.CloudProfile, Key: object.Key{Name: holder.Spec.Parent.Name}}}
	case *gardenv1beta1.Seed:
		return namedBySeed(holder)
	case *gardenv1.ControllerDeployment:
		return namedByDeployment(holder)
	}
	return nil
}

func namedByShoot(s *gardenv1beta1.Shoot) []object.Ref {
	named := &refList{namespace: s.Namespace}
	named.add(object.CloudProfile, ptr.Deref(s.Spec.CloudProfileName, ""))
	if profile := s.Spec.CloudProfile; profile != nil {
		kind := object.CloudProfile
		if profile.Kind == constants.CloudProfileReferenceKindNamespacedCloudProfile {
			kind = object.NamespacedCloudProfile
		}
		named.add(kind, profile.Name)
	}
	named.add(object.ExposureClass, ptr.Deref(s.Spec.ExposureClassName, ""))
	for _, resource := range s.Spec.Resources {
		named.addResource(resource.ResourceRef)
	}
	for _, provider := range ptr.Deref(s.Spec.DNS, gardenv1beta1.DNS{}).Providers {
		named.add(object.Secret, ptr.Deref(provider.SecretName, ""))
		if provider.CredentialsRef != nil {
			named.addResource(*provider.CredentialsRef)
		}
	}
	if api := s.Spec.Kubernetes.KubeAPIServer; api != nil {
		named.addAPIServer(api)
	}
	return named.refs
}

func namedBySeed(s *gardenv1beta1.Seed) []object.Ref {
	named := &refList{namespace: constants.GardenNamespace}
	for _, resource := range s.Spec.Resources {
		named.addResource(resource.ResourceRef)
	}
	return named.refs
}

func namedByDeployment(d *gardenv1.ControllerDeployment) []object.Ref {
	named := &refList{namespace: constants.GardenNamespace}
	for _, resource := range d.Resources {
		named.addResource(resource.ResourceRef)
	}
	if d.Helm != nil && d.Helm.OCIRepository != nil {
		named.add(object.Secret, convert.LocalName(d.Helm.OCIRepository.PullSecretRef))
		named.add(object.Secret, convert.LocalName(d.Helm.OCIRepository.CABundleSecretRef))
	}
	return named.refs
}

// refList collects references to the objects in one namespace, and to those that have none.
type refList struct {
	namespace string
	refs      []object.Ref
}

// add skips an empty name, which stands for a field that is not set.
func (l *refList) add(kind object.Kind, name string) {
	if name == "" {
		return
	}
	key := object.Key{Namespace: l.namespace, Name: name}
	if kind == object.CloudProfile || kind == object.ExposureClass {
		key.Namespace = ""
	}
	l.refs = append(l.refs, object.Ref{Kind: kind, Key: key})
}

// addResource skips what Gardener does not protect either: any other kind, and the same kind in another API group.
func (l *refList) addResource(ref autoscalingv1.CrossVersionObjectReference) {
	kind := object.Kind(ref.Kind)
	if slices.Contains(resourceKinds, kind) && ref.APIVersion == convert.GVK(kind).GroupVersion().String() {
		l.add(kind, ref.Name)
	}
}

func (l *refList) addAPIServer(api *gardenv1beta1.KubeAPIServerConfig) {
	for _, plugin := range api.AdmissionPlugins {
		l.add(object.Secret, ptr.Deref(plugin.KubeconfigSecretName, ""))
	}
	if audit := api.AuditConfig; audit != nil && audit.AuditPolicy != nil {
		l.add(object.ConfigMap, convert.ReferredName(audit.AuditPolicy.ConfigMapRef))
	}
	if authentication := api.StructuredAuthentication; authentication != nil {
		l.add(object.ConfigMap, authentication.ConfigMapName)
	}
	if authorization := api.StructuredAuthorization; authorization != nil {
		l.add(object.ConfigMap, authorization.ConfigMapName)
		for _, kubeconfig := range authorization.Kubeconfigs {
			l.add(object.Secret, kubeconfig.SecretName)
		}
	}
}
