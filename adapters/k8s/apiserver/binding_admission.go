package apiserver

import (
	"context"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/security"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"

	"github.com/espalier-project/espalier/domain/object"
)

// checkBinding is the review of both kinds of binding.
func (r *review) checkBinding(ctx context.Context, b anyBinding) {
	inNamespace, err := list[*core.Shoot](ctx, r.stores, b.GetNamespace(), nil)
	r.ok(err)
	users := slices.DeleteFunc(inNamespace, func(s *core.Shoot) bool { return !b.isUsedBy(s) })
	if len(users) > 0 && r.removesFinalizer(core.GardenerName, b) {
		r.forbid(finalizersPath, "%q must stay while Shoot %q uses the binding", core.GardenerName, users[0].Name)
	}
	if b.GetDeletionTimestamp() != nil {
		return
	}
	for _, s := range users {
		if provider := s.Spec.Provider.Type; !b.isForProvider(provider) {
			r.forbid(providerTypePath, "Shoot %q names the binding, and is of provider %q", s.Name, provider)
		}
	}
	// A caller who may not read the credentials must not learn whether they exist.
	if r.requireReadableCredentials(ctx, b.credentials, b.credentialsPath) {
		r.checkCredentials(ctx, b)
	}
	r.checkQuotas(ctx, b.quotas)
}

func (r *review) requireReadableCredentials(ctx context.Context, ref corev1.ObjectReference, path *field.Path) bool {
	return r.requireReadable(ctx, credentialsResources[ref.GroupVersionKind()], keyOf(ref), path)
}

func keyOf(ref corev1.ObjectReference) object.Key {
	return object.Key{Namespace: ref.Namespace, Name: ref.Name}
}

func (r *review) checkCredentials(ctx context.Context, b anyBinding) {
	ref := b.credentials
	found, err := r.getCredentials(ctx, ref)
	if !r.requireFound(b.credentialsPath, ref.Namespace+"/"+ref.Name, err) {
		return
	}
	if identity, ok := found.(*security.WorkloadIdentity); ok && !b.isForProvider(identity.Spec.TargetSystem.Type) {
		r.forbid(providerTypePath, "the WorkloadIdentity is for provider %q", identity.Spec.TargetSystem.Type)
	}
	// An object that is being deleted takes no new finalizer, so a new binding could not protect it.
	if r.request.GetOperation() == admission.Create && found.GetDeletionTimestamp() != nil {
		r.forbid(b.credentialsPath, "the credentials are being deleted")
	}
}

// getCredentials takes a reference that has passed validation, and so is to one of credentialsResources.
func (a *admitter) getCredentials(ctx context.Context, ref corev1.ObjectReference) (apiObject, error) {
	switch ref.GroupVersionKind() {
	case internalSecretKind:
		return get[*core.InternalSecret](ctx, a.stores, ref.Namespace, ref.Name)
	case workloadIdentityKind:
		return get[*security.WorkloadIdentity](ctx, a.stores, ref.Namespace, ref.Name)
	default:
		return a.kube.Secrets(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	}
}

func (r *review) checkQuotas(ctx context.Context, refs []corev1.ObjectReference) {
	taken := map[quotaScope]bool{}
	for i, ref := range refs {
		path := quotasPath.Index(i)
		if !r.requireReadable(ctx, core.Resource("quotas"), keyOf(ref), path) {
			continue
		}
		quota, err := get[*core.Quota](ctx, r.stores, ref.Namespace, ref.Name)
		if !r.requireFound(path, ref.Namespace+"/"+ref.Name, err) {
			continue
		}
		scope := quotaScopes[quota.Spec.Scope.GroupVersionKind()]
		if taken[scope] {
			r.forbid(path, "the binding has a Quota of scope %s already", scope)
		}
		taken[scope] = true
	}
}
