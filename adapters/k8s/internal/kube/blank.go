package kube

import (
	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/object"
)

// Blank returns an empty object in the form in which the kind's controllers cache it, so that reading it starts no
// second cache.
func Blank(kind object.Kind) client.Object {
	switch kind {
	case object.Project:
		return &gardenv1beta1.Project{}
	case object.Shoot:
		return &gardenv1beta1.Shoot{}
	case object.Seed:
		return &gardenv1beta1.Seed{}
	case object.CloudProfile:
		return &gardenv1beta1.CloudProfile{}
	case object.NamespacedCloudProfile:
		return &gardenv1beta1.NamespacedCloudProfile{}
	case object.ControllerInstallation:
		return &gardenv1beta1.ControllerInstallation{}
	case object.ControllerRegistration:
		return &gardenv1beta1.ControllerRegistration{}
	case object.ControllerDeployment:
		return &gardenv1.ControllerDeployment{}
	case object.SecretBinding:
		return &gardenv1beta1.SecretBinding{}
	case object.CredentialsBinding:
		return &securityv1alpha1.CredentialsBinding{}
	case object.ResourceQuota:
		return &corev1.ResourceQuota{}
	}
	return Metadata(kind)
}
