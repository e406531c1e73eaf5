package bindings

import (
	"cmp"
	"strings"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
)

// Kinds returns the two kinds of binding.
func Kinds() []object.Kind { return []object.Kind{object.SecretBinding, object.CredentialsBinding} }

// Blank returns an empty binding of one of the Kinds.
func Blank(kind object.Kind) client.Object {
	return byTarget[kind].Blank.DeepCopyObject().(client.Object)
}

// FromAPI returns the domain's form of a SecretBinding or a CredentialsBinding.
func FromAPI(o client.Object) binding.Binding {
	b := binding.Binding{Meta: convert.Meta(o)}
	keyOf := func(ref corev1.ObjectReference) object.Key {
		return object.Key{Namespace: cmp.Or(ref.Namespace, o.GetNamespace()), Name: ref.Name}
	}
	var credentials corev1.ObjectReference
	var providers string
	switch stored := o.(type) {
	case *gardenv1beta1.SecretBinding:
		b.Kind = object.SecretBinding
		b.Quotas = convert.Each(stored.Quotas, keyOf)
		secret := stored.SecretRef
		credentials = corev1.ObjectReference{Kind: string(object.Secret), Namespace: secret.Namespace, Name: secret.Name}
		if stored.Provider != nil {
			providers = stored.Provider.Type
		}
	case *securityv1alpha1.CredentialsBinding:
		b.Kind = object.CredentialsBinding
		b.Quotas = convert.Each(stored.Quotas, keyOf)
		credentials = stored.CredentialsRef
		providers = stored.Provider.Type
	}
	b.Credentials = object.Ref{Kind: object.Kind(credentials.Kind), Key: keyOf(credentials)}
	b.Providers = strings.FieldsFunc(providers, func(r rune) bool { return r == ',' })
	return b
}

// UsedBy returns the bindings that a Shoot names.
func UsedBy(s *gardenv1beta1.Shoot) []object.Ref {
	var refs []object.Ref
	add := func(kind object.Kind, name *string) {
		if name != nil {
			refs = append(refs, object.Ref{Kind: kind, Key: object.Key{Namespace: s.Namespace, Name: *name}})
		}
	}
	add(object.SecretBinding, s.Spec.SecretBindingName)
	add(object.CredentialsBinding, s.Spec.CredentialsBindingName)
	return refs
}

// apiTarget returns the object in the form in which its kind is cached, so that the next read waits for the write.
func apiTarget(t binding.Target) client.Object {
	o := convert.WithIdentity(kube.Blank(t.Kind), t.Meta)
	o.SetLabels(t.Labels)
	o.SetFinalizers(t.Finalizers)
	return o
}
