package apiserver

import (
	"context"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var secretBindings = row[*core.SecretBinding]{
	plural: "secretbindings", shortNames: []string{"sb"}, versions: inCore, namespaced: true,
	about: "A SecretBinding lets a Project's Shoots use a Secret, and keeps that Secret from being deleted.",
	fields: map[string]func(*core.SecretBinding) string{
		core.SecretBindingSecretRefName:      func(b *core.SecretBinding) string { return b.SecretRef.Name },
		core.SecretBindingSecretRefNamespace: func(b *core.SecretBinding) string { return b.SecretRef.Namespace },
	},
	columns: []column[*core.SecretBinding]{
		{name: "Secret", cell: func(b *core.SecretBinding) string {
			return b.SecretRef.Namespace + "/" + b.SecretRef.Name
		}},
		{name: "Provider", cell: func(b *core.SecretBinding) string { return value(b.Provider).Type }},
	},
	mutate:   (*admitter).mutateSecretBinding,
	validate: validateSecretBinding,
	review:   (*review).checkSecretBinding,
}

func fromSecretBinding(b *core.SecretBinding) anyBinding {
	return anyBinding{
		apiObject: b,
		credentials: corev1.ObjectReference{
			APIVersion: secretKind.Version,
			Kind:       secretKind.Kind,
			Namespace:  b.SecretRef.Namespace,
			Name:       b.SecretRef.Name,
		},
		credentialsPath: field.NewPath("secretRef"),
		quotas:          b.Quotas,
		providers:       value(b.Provider).Type,
		isUsedBy:        func(s *core.Shoot) bool { return value(s.Spec.SecretBindingName) == b.Name },
	}
}

func (*admitter) mutateSecretBinding(_ context.Context, b, _ *core.SecretBinding, _ admission.Attributes) error {
	fromSecretBinding(b).labelProviders()
	return nil
}

func validateSecretBinding(b, old *core.SecretBinding) field.ErrorList {
	errs := fromSecretBinding(b).validate()
	if old == nil {
		return errs
	}
	return slices.Concat(errs,
		check.Immutable(b.SecretRef, old.SecretRef, field.NewPath("secretRef")),
		check.Immutable(b.Quotas, old.Quotas, quotasPath),
		check.Immutable(b.Provider, old.Provider, field.NewPath("provider")),
	)
}

func (r *review) checkSecretBinding(ctx context.Context, b, _ *core.SecretBinding) {
	r.checkBinding(ctx, fromSecretBinding(b))
}
