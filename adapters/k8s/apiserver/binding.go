package apiserver

import (
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/apis/security"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// labelProviders lets providers' webhooks select their bindings.
func labelProviders(binding apiObject, types string) {
	for provider := range strings.FieldsFuncSeq(types, func(r rune) bool { return r == ',' }) {
		binding.SetLabels(labels.Merge(binding.GetLabels(), labels.Set{constants.LabelExtensionProviderTypePrefix + provider: "true"}))
	}
}

func validateSecretBinding(b, old *core.SecretBinding) field.ErrorList {
	errs := required(b.SecretRef.Name, field.NewPath("secretRef", "name"))
	if old == nil {
		return append(errs, required(value(b.Provider).Type, field.NewPath("provider", "type"))...)
	}
	return slices.Concat(errs,
		immutable(b.SecretRef, old.SecretRef, field.NewPath("secretRef")),
		immutable(b.Quotas, old.Quotas, field.NewPath("quotas")),
		immutableOnceSet(b.Provider, old.Provider, field.NewPath("provider")),
	)
}

func validateCredentialsBinding(b, old *security.CredentialsBinding) field.ErrorList {
	errs := slices.Concat(
		required(b.CredentialsRef.Name, field.NewPath("credentialsRef", "name")),
		required(b.Provider.Type, field.NewPath("provider", "type")),
	)
	if old == nil {
		return errs
	}
	return slices.Concat(errs,
		immutable(b.CredentialsRef, old.CredentialsRef, field.NewPath("credentialsRef")),
		immutable(b.Quotas, old.Quotas, field.NewPath("quotas")),
		immutable(b.Provider, old.Provider, field.NewPath("provider")),
	)
}
