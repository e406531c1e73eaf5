package k8s

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// bindingsByTarget has an index for each kind of binding. Each binding is
// under the Ref of each of its targets, and under that target's namespace, and may be under terminating.
var bindingsByTarget = map[object.Kind]index[client.Object]{
	object.SecretBinding: {
		name: "secretbindings-by-target", blank: &gardenv1beta1.SecretBinding{}, list: &gardenv1beta1.SecretBindingList{}, values: targetsOf,
	},
	object.CredentialsBinding: {
		name: "credentialsbindings-by-target", blank: &securityv1alpha1.CredentialsBinding{}, list: &securityv1alpha1.CredentialsBindingList{}, values: targetsOf,
	},
}

const terminating = "/terminating"

var bindingKinds = []object.Kind{object.SecretBinding, object.CredentialsBinding}

func targetsOf(o client.Object) []string {
	targets := bindingOf(o).Targets()
	values := append(convert(targets, object.Ref.String), convert(targets, func(t object.Ref) string { return t.Key.Namespace })...)
	if o.GetDeletionTimestamp() != nil {
		values = append(values, terminating)
	}
	return values
}

func blankBinding(kind object.Kind) client.Object {
	return bindingsByTarget[kind].blank.DeepCopyObject().(client.Object)
}

// NewBindings returns the Bindings port of a garden.
func NewBindings(garden *Cluster) ports.Bindings { return bindings{garden} }

type bindings struct{ *Cluster }

// Facts reads the binding's own Shoots before those of the others. So of two
// bindings that let go at once, at least one sees that the other is unused.
func (g bindings) Facts(ctx context.Context, ref object.Ref, fresh ports.Freshness) (binding.Facts, error) {
	b, err := g.binding(ctx, ref, ports.Cached, fresh)
	// A deletion is final, and the release of a binding that has changed since fails. So only one that holds is read again.
	if err == nil && fresh == ports.Live && (b.Holds() || !b.Exists()) {
		b, err = g.binding(ctx, ref, fresh, fresh)
	}
	if err != nil || !b.Exists() {
		return binding.Facts{}, err
	}
	facts := binding.Facts{Binding: b}
	for _, ref := range b.Targets() {
		// So it is with taking marks off. Only marks that the cache has missed would stay behind.
		target, err := g.target(ctx, ports.Cached, ref)
		if err == nil && fresh == ports.Live && (b.Holds() || target.Labels[binding.ReferenceLabel(b.Kind)] == "") {
			target, err = g.target(ctx, fresh, ref)
		}
		if err != nil {
			return facts, err
		}
		facts.Targets = append(facts.Targets, target)
	}
	if !b.Holds() {
		facts.Others, err = g.holdersBeside(ctx, fresh, b)
	}
	return facts, err
}

// binding is absent if there is none.
func (c *Cluster) binding(ctx context.Context, ref object.Ref, itself, shoots ports.Freshness) (binding.Binding, error) {
	stored := blankBinding(ref.Kind)
	if err := c.get(ctx, itself, client.ObjectKey(ref.Key), stored); err != nil || stored.GetUID() == "" {
		return binding.Binding{}, err
	}
	return c.withShoots(ctx, shoots, bindingOf(stored))
}

// withShoots adds the Shoots of a terminating binding. A live one holds its targets anyway.
func (c *Cluster) withShoots(ctx context.Context, fresh ports.Freshness, b binding.Binding) (binding.Binding, error) {
	if !b.Terminating {
		return b, nil
	}
	var err error
	b.Shoots, err = c.usersOf(ctx, fresh, b)
	return b, err
}

func (c *Cluster) usersOf(ctx context.Context, fresh ports.Freshness, b binding.Binding) ([]object.Key, error) {
	shoots, err := shootsByBinding.findIn(ctx, c, fresh, b.Key.Namespace, b.Ref().String())
	return keysOf(shoots), err
}

func (g bindings) Quota(ctx context.Context, key object.Key, fresh ports.Freshness) (binding.QuotaFacts, error) {
	quota, err := g.target(ctx, fresh, object.Ref{Kind: object.Quota, Key: key})
	if err != nil || !quota.Exists() {
		return binding.QuotaFacts{}, err
	}
	var listers []binding.Binding
	if quota.Terminating {
		listers, err = g.bindingsBy(ctx, fresh, quota.UID, quota.Ref().String())
	}
	return binding.QuotaFacts{Quota: quota.Meta, Listers: convert(listers, binding.Binding.Ref)}, err
}

func (c *Cluster) target(ctx context.Context, fresh ports.Freshness, ref object.Ref) (binding.Target, error) {
	stored := metadataOf(gvkOf(ref.Kind))
	err := c.get(ctx, fresh, client.ObjectKey(ref.Key), stored)
	target := binding.Target{Meta: metaOf(stored), Kind: ref.Kind, Labels: stored.Labels, Finalizers: stored.Finalizers}
	target.Key = ref.Key
	return target, err
}

func (g bindings) Apply(ctx context.Context, change binding.Change) error {
	switch c := change.(type) {
	case binding.Protect:
		return g.protect(ctx, blankHolder(c.Kind), c.Object)
	case binding.Release:
		return g.release(ctx, blankHolder(c.Kind), c.Object)
	case binding.Mark:
		return asConflict(g.cached.Patch(ctx, apiTarget(c.To), lockedPatch(apiTarget(c.From))))
	}
	return fmt.Errorf("unknown change %T", change)
}

// blankHolder returns a binding or a Quota in the form in which it is cached.
func blankHolder(kind object.Kind) client.Object {
	if kind == object.Quota {
		return metadataOf(gvkOf(kind))
	}
	return blankBinding(kind)
}

func apiTarget(t binding.Target) client.Object {
	o := identified(metadataOf(gvkOf(t.Kind)), t.Meta)
	o.Labels, o.Finalizers = t.Labels, t.Finalizers
	return o
}

func bindingOf(o client.Object) binding.Binding {
	b := binding.Binding{Meta: metaOf(o)}
	key := func(ref corev1.ObjectReference) object.Key {
		return object.Key{Namespace: cmp.Or(ref.Namespace, o.GetNamespace()), Name: ref.Name}
	}
	var credentials corev1.ObjectReference
	var providers string
	switch stored := o.(type) {
	case *gardenv1beta1.SecretBinding:
		b.Kind, b.Quotas = object.SecretBinding, convert(stored.Quotas, key)
		credentials = corev1.ObjectReference{Kind: string(object.Secret), Namespace: stored.SecretRef.Namespace, Name: stored.SecretRef.Name}
		if stored.Provider != nil {
			providers = stored.Provider.Type
		}
	case *securityv1alpha1.CredentialsBinding:
		b.Kind, b.Quotas = object.CredentialsBinding, convert(stored.Quotas, key)
		credentials, providers = stored.CredentialsRef, stored.Provider.Type
	}
	b.Credentials = object.Ref{Kind: object.Kind(credentials.Kind), Key: key(credentials)}
	b.Providers = strings.FieldsFunc(providers, func(r rune) bool { return r == ',' })
	return b
}
