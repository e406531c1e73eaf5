package apiserver

import (
	"maps"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/apis/security"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var (
	secretKind           = corev1.SchemeGroupVersion.WithKind("Secret")
	internalSecretKind   = gardenv1beta1.SchemeGroupVersion.WithKind("InternalSecret")
	workloadIdentityKind = securityv1alpha1.SchemeGroupVersion.WithKind("WorkloadIdentity")

	// credentialsResources has the resource of each kind that a binding can refer to.
	credentialsResources = map[schema.GroupVersionKind]schema.GroupResource{
		secretKind:           corev1.Resource("secrets"),
		internalSecretKind:   core.Resource("internalsecrets"),
		workloadIdentityKind: security.Resource("workloadidentities"),
	}

	providerTypePath = field.NewPath("provider", "type")
	quotasPath       = field.NewPath("quotas")
)

// anyBinding is what a SecretBinding and a CredentialsBinding have in common.
type anyBinding struct {
	apiObject
	credentials     corev1.ObjectReference
	credentialsPath *field.Path
	quotas          []corev1.ObjectReference
	// providers is a comma-separated list of provider types.
	providers string
	// isUsedBy reports whether a Shoot in the binding's namespace names the binding.
	isUsedBy func(*core.Shoot) bool
}

func (b anyBinding) isForProvider(provider string) bool {
	return slices.Contains(strings.Split(b.providers, ","), provider)
}

// labelProviders lets each provider's webhooks select that provider's bindings, and no others.
func (b anyBinding) labelProviders() {
	const prefix = constants.LabelExtensionProviderTypePrefix
	maps.DeleteFunc(b.GetLabels(), func(label, _ string) bool { return strings.HasPrefix(label, prefix) })
	if b.providers == "" {
		return
	}
	for provider := range strings.SplitSeq(b.providers, ",") {
		b.SetLabels(labels.Merge(b.GetLabels(), labels.Set{prefix + provider: "true"}))
	}
}

func (b anyBinding) validate() field.ErrorList {
	errs := slices.Concat(
		validateReference(b.credentials, b.credentialsPath),
		check.Required(b.providers, providerTypePath),
	)
	for i, quota := range b.quotas {
		errs = append(errs, validateReference(quota, quotasPath.Index(i))...)
	}
	return errs
}

func validateReference(ref corev1.ObjectReference, path *field.Path) field.ErrorList {
	return slices.Concat(
		check.Text(ref.Name, validation.IsDNS1123Subdomain, path.Child("name")),
		check.Text(ref.Namespace, validation.IsDNS1123Label, path.Child("namespace")),
	)
}
