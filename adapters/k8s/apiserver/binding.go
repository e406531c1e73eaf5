package apiserver

import (
	"maps"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/security"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var (
	secretKind           = corev1.SchemeGroupVersion.WithKind("Secret")
	internalSecretKind   = gardenv1beta1.SchemeGroupVersion.WithKind("InternalSecret")
	workloadIdentityKind = securityv1alpha1.SchemeGroupVersion.WithKind("WorkloadIdentity")

	// credentialsResources has the resource of each kind that a binding can hold.
	credentialsResources = map[schema.GroupVersionKind]string{
		secretKind: "secrets", internalSecretKind: "internalsecrets", workloadIdentityKind: "workloadidentities",
	}
	// quotaScopes has what a Quota of each scope counts for.
	quotaScopes = map[schema.GroupVersionKind]string{
		gardenv1beta1.SchemeGroupVersion.WithKind("Project"): "project", secretKind: "credentials", workloadIdentityKind: "credentials",
	}
)

// anyBinding is what the two kinds of binding have in common.
type anyBinding struct {
	credentials     corev1.ObjectReference
	credentialsPath *field.Path
	quotas          []corev1.ObjectReference
	// providers is a list with commas.
	providers string
	// nameIn returns the name of a Shoot's binding of this kind.
	nameIn func(*core.Shoot) *string
}

func bindingOf(o apiObject) anyBinding {
	if b, ok := o.(*core.SecretBinding); ok {
		return anyBinding{
			credentials:     corev1.ObjectReference{APIVersion: secretKind.Version, Kind: secretKind.Kind, Namespace: b.SecretRef.Namespace, Name: b.SecretRef.Name},
			credentialsPath: field.NewPath("secretRef"), quotas: b.Quotas, providers: value(b.Provider).Type,
			nameIn: func(s *core.Shoot) *string { return s.Spec.SecretBindingName },
		}
	}
	b := o.(*security.CredentialsBinding)
	return anyBinding{
		credentials: b.CredentialsRef, credentialsPath: field.NewPath("credentialsRef"), quotas: b.Quotas, providers: b.Provider.Type,
		nameIn: func(s *core.Shoot) *string { return s.Spec.CredentialsBindingName },
	}
}

func (b anyBinding) covers(provider string) bool {
	return slices.Contains(strings.Split(b.providers, ","), provider)
}

func (b anyBinding) validate() field.ErrorList {
	errs := slices.Concat(validateReference(b.credentials, b.credentialsPath), required(b.providers, field.NewPath("provider", "type")))
	for i, quota := range b.quotas {
		errs = append(errs, validateReference(quota, field.NewPath("quotas").Index(i))...)
	}
	return errs
}

func validateReference(ref corev1.ObjectReference, path *field.Path) field.ErrorList {
	return slices.Concat(
		validateName(ref.Name, validation.IsDNS1123Subdomain, path.Child("name")),
		validateName(ref.Namespace, validation.IsDNS1123Label, path.Child("namespace")),
	)
}

func validateSecretBinding(b, old *core.SecretBinding) field.ErrorList {
	errs := bindingOf(b).validate()
	if old == nil {
		return errs
	}
	return slices.Concat(errs,
		immutable(b.SecretRef, old.SecretRef, field.NewPath("secretRef")),
		immutable(b.Quotas, old.Quotas, field.NewPath("quotas")),
		immutable(b.Provider, old.Provider, field.NewPath("provider")),
	)
}

func validateCredentialsBinding(b, old *security.CredentialsBinding) field.ErrorList {
	errs := slices.Concat(bindingOf(b).validate(), validateKind(b.CredentialsRef, field.NewPath("credentialsRef"), credentialsResources))
	if strings.Contains(b.Provider.Type, ",") {
		errs = append(errs, field.Invalid(field.NewPath("provider", "type"), b.Provider.Type, "must be one provider"))
	}
	if old == nil {
		return errs
	}
	return slices.Concat(errs,
		immutable(b.CredentialsRef, old.CredentialsRef, field.NewPath("credentialsRef")),
		immutable(b.Quotas, old.Quotas, field.NewPath("quotas")),
		immutable(b.Provider, old.Provider, field.NewPath("provider")),
	)
}

func validateKind(ref corev1.ObjectReference, path *field.Path, known map[schema.GroupVersionKind]string) field.ErrorList {
	text := func(kind schema.GroupVersionKind) string { return kind.GroupVersion().String() + " " + kind.Kind }
	return oneOf(ref.APIVersion+" "+ref.Kind, path, slices.Sorted(slices.Values(convert(slices.Collect(maps.Keys(known)), text)))...)
}

func validateQuota(q, old *core.Quota) field.ErrorList {
	spec := field.NewPath("spec")
	errs := validateKind(q.Spec.Scope, spec.Child("scope"), quotaScopes)
	if days := q.Spec.ClusterLifetimeDays; days != nil && *days < 1 {
		errs = append(errs, field.Invalid(spec.Child("clusterLifetimeDays"), *days, "must be at least 1"))
	}
	for _, metric := range slices.Sorted(maps.Keys(q.Spec.Metrics)) {
		at, limit := spec.Child("metrics").Key(string(metric)), q.Spec.Metrics[metric]
		errs = append(errs, oneOf(metric, at, core.QuotaMetricCPU, core.QuotaMetricGPU, core.QuotaMetricMemory,
			core.QuotaMetricStorageStandard, core.QuotaMetricStoragePremium, core.QuotaMetricLoadbalancer)...)
		if limit.Sign() < 0 {
			errs = append(errs, field.Invalid(at, limit.String(), "must not be negative"))
		}
	}
	if old != nil {
		errs = append(errs, immutable(q.Spec.Scope, old.Spec.Scope, spec.Child("scope"))...)
	}
	return errs
}
