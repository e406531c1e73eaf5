package apiserver

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/apis/security"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

// labelProviders lets providers' webhooks select their bindings, and no others.
func labelProviders(o apiObject, types string) {
	maps.DeleteFunc(o.GetLabels(), func(label, _ string) bool {
		return strings.HasPrefix(label, constants.LabelExtensionProviderTypePrefix)
	})
	for provider := range strings.SplitSeq(types, ",") {
		if types != "" {
			o.SetLabels(labels.Merge(o.GetLabels(), labels.Set{constants.LabelExtensionProviderTypePrefix + provider: "true"}))
		}
	}
}

func (r *review) binding(ctx context.Context, o apiObject) {
	b := bindingOf(o)
	users, err := list[*core.Shoot](ctx, r.stores, o.GetNamespace(), nil)
	r.ok(err)
	users = slices.DeleteFunc(users, func(s *core.Shoot) bool { return value(b.nameIn(s)) != o.GetName() })
	if len(users) > 0 && r.removed(core.GardenerName, o) {
		r.forbid(field.NewPath("metadata", "finalizers"), "%q must stay while Shoot %q uses the binding", core.GardenerName, users[0].Name)
	}
	if o.GetDeletionTimestamp() != nil {
		return
	}
	for _, s := range users {
		if !b.covers(s.Spec.Provider.Type) {
			r.forbid(field.NewPath("provider", "type"), "Shoot %q names the binding, and is of provider %q", s.Name, s.Spec.Provider.Type)
		}
	}
	// Who may not read an object does not learn whether it exists.
	if r.mayReadCredentials(ctx, b.credentials, b.credentialsPath) {
		r.credentials(ctx, b)
	}
	r.quotas(ctx, b.quotas)
}

func (r *review) mayReadCredentials(ctx context.Context, ref corev1.ObjectReference, path *field.Path) bool {
	return r.mayRead(ctx, ref.GroupVersionKind().Group, credentialsResources[ref.GroupVersionKind()], ref, path)
}

func (r *review) mayRead(ctx context.Context, group, resource string, ref corev1.ObjectReference, path *field.Path) bool {
	right := authorizer.AttributesRecord{Verb: "get", APIGroup: group, Resource: resource, Namespace: ref.Namespace, Name: ref.Name}
	return r.needs(ctx, right, path, fmt.Sprintf("you may not get %s %s/%s, so you may not refer to it", resource, ref.Namespace, ref.Name))
}

func (r *review) credentials(ctx context.Context, b anyBinding) {
	ref := b.credentials
	var found apiObject
	var err error
	switch ref.GroupVersionKind() {
	case secretKind:
		found, err = r.secrets.Secrets(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	case internalSecretKind:
		found, err = get[*core.InternalSecret](ctx, r.stores, ref.Namespace, ref.Name)
	case workloadIdentityKind:
		var identity *security.WorkloadIdentity
		if identity, err = get[*security.WorkloadIdentity](ctx, r.stores, ref.Namespace, ref.Name); err == nil && !b.covers(identity.Spec.TargetSystem.Type) {
			r.forbid(field.NewPath("provider", "type"), "the WorkloadIdentity is for provider %q", identity.Spec.TargetSystem.Type)
		}
		found = identity
	}
	// Their last holder may be letting go of them at this moment, and nothing could stop it.
	if r.exists(b.credentialsPath, ref.Namespace+"/"+ref.Name, err) && r.request.GetOperation() == admission.Create && found != nil && found.GetDeletionTimestamp() != nil {
		r.forbid(b.credentialsPath, "the credentials are being deleted")
	}
}

func (r *review) quotas(ctx context.Context, refs []corev1.ObjectReference) {
	taken := map[string]bool{}
	for i, ref := range refs {
		path := field.NewPath("quotas").Index(i)
		if !r.mayRead(ctx, core.GroupName, "quotas", ref, path) {
			continue
		}
		quota, err := get[*core.Quota](ctx, r.stores, ref.Namespace, ref.Name)
		if !r.exists(path, ref.Namespace+"/"+ref.Name, err) {
			continue
		}
		scope := quotaScopes[quota.Spec.Scope.GroupVersionKind()]
		if taken[scope] {
			r.forbid(path, "the binding has a Quota of scope %s already", scope)
		}
		taken[scope] = true
	}
}
