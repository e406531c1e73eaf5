package apiserver

import (
	"context"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/security"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var credentialsBindings = row[*security.CredentialsBinding]{
	plural: "credentialsbindings", shortNames: []string{"cb"}, versions: inSecurity, namespaced: true,
	about: "A CredentialsBinding lets a Project's Shoots use a Secret, InternalSecret or WorkloadIdentity, " +
		"and keeps that from being deleted.",
	needsResourceVersion: true,
	fields: map[string]func(*security.CredentialsBinding) string{
		security.CredentialsBindingCredentialsRefName:      credentialsName,
		security.CredentialsBindingCredentialsRefNamespace: credentialsNamespace,
		security.CredentialsBindingCredentialsRefKind:      credentialsKind,
	},
	columns: []column[*security.CredentialsBinding]{
		{name: "Provider", cell: func(b *security.CredentialsBinding) string { return b.Provider.Type }},
		{name: "Kind", cell: credentialsKind},
		{name: "Credentials", cell: func(b *security.CredentialsBinding) string {
			return credentialsNamespace(b) + "/" + credentialsName(b)
		}},
	},
	mutate:   (*admitter).mutateCredentialsBinding,
	validate: validateCredentialsBinding,
	review:   (*review).checkCredentialsBinding,
}

func credentialsName(b *security.CredentialsBinding) string      { return b.CredentialsRef.Name }
func credentialsNamespace(b *security.CredentialsBinding) string { return b.CredentialsRef.Namespace }
func credentialsKind(b *security.CredentialsBinding) string      { return b.CredentialsRef.Kind }

func fromCredentialsBinding(b *security.CredentialsBinding) anyBinding {
	return anyBinding{
		apiObject:       b,
		credentials:     b.CredentialsRef,
		credentialsPath: field.NewPath("credentialsRef"),
		quotas:          b.Quotas,
		providers:       b.Provider.Type,
		isUsedBy:        func(s *core.Shoot) bool { return value(s.Spec.CredentialsBindingName) == b.Name },
	}
}

func (*admitter) mutateCredentialsBinding(
	_ context.Context,
	b, _ *security.CredentialsBinding,
	_ admission.Attributes,
) error {
	fromCredentialsBinding(b).labelProviders()
	return nil
}

func validateCredentialsBinding(b, old *security.CredentialsBinding) field.ErrorList {
	errs := slices.Concat(
		fromCredentialsBinding(b).validate(),
		validateKind(b.CredentialsRef, field.NewPath("credentialsRef"), credentialsResources),
	)
	if strings.Contains(b.Provider.Type, ",") {
		errs = append(errs, field.Invalid(providerTypePath, b.Provider.Type, "must be one provider"))
	}
	if old == nil {
		return errs
	}
	return slices.Concat(errs,
		check.Immutable(b.CredentialsRef, old.CredentialsRef, field.NewPath("credentialsRef")),
		check.Immutable(b.Quotas, old.Quotas, quotasPath),
		check.Immutable(b.Provider, old.Provider, field.NewPath("provider")),
	)
}

func (r *review) checkCredentialsBinding(ctx context.Context, b, _ *security.CredentialsBinding) {
	r.checkBinding(ctx, fromCredentialsBinding(b))
}
