package apiserver

import (
	"context"
	"slices"
	"time"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/security"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/warning"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/quota"
)

// checkShootQuotas holds a Shoot to the Quotas of its binding, if the garden enforces them.
func (r *review) checkShootQuotas(ctx context.Context, s, old *core.Shoot) {
	if !r.enforceQuotas || s.DeletionTimestamp != nil {
		return
	}
	needsChanged := old == nil || !sameNeeds(s.Spec, old.Spec)
	dateChanged := s.Annotations[quota.ExpirationAnnotation] != checkedExpiration(s, old)
	if !needsChanged && !dateChanged {
		return
	}
	listed, err := r.quotasOf(ctx, s)
	if !r.ok(err) || len(listed) == 0 {
		return
	}
	if dateChanged {
		r.checkExpiration(ctx, s, old, listed)
	}
	if needsChanged {
		r.checkMetrics(ctx, s, old, listed)
	}
}

// sameNeeds is true if nothing has changed that bears on how much a Shoot needs, or of which Quotas.
func sameNeeds(spec, was core.ShootSpec) bool {
	return same(spec.Provider.Workers, was.Provider.Workers) &&
		same(spec.Addons, was.Addons) &&
		same(spec.CloudProfile, was.CloudProfile) &&
		sameBinding(spec, was)
}

func sameBinding(spec, was core.ShootSpec) bool {
	return same(spec.SecretBindingName, was.SecretBindingName) &&
		same(spec.CredentialsBindingName, was.CredentialsBindingName)
}

// checkedExpiration returns the stored annotation, unless that was set under another binding and so other Quotas.
func checkedExpiration(s, old *core.Shoot) string {
	if old == nil || !sameBinding(s.Spec, old.Spec) {
		return ""
	}
	return old.Annotations[quota.ExpirationAnnotation]
}

// listedQuota is a Quota that a Shoot's binding lists.
type listedQuota struct {
	quota.Quota
	scope  quotaScope
	exists bool
	// path is the field of the Shoot that names the binding.
	path *field.Path
}

// quotasOf returns none for a Shoot whose binding does not exist. That is another rule's objection.
func (a *admitter) quotasOf(ctx context.Context, s *core.Shoot) ([]listedQuota, error) {
	var refs []corev1.ObjectReference
	var path *field.Path
	if name := value(s.Spec.SecretBindingName); name != "" {
		b, err := get[*core.SecretBinding](ctx, a.stores, s.Namespace, name)
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		refs, path = b.Quotas, specPath.Child("secretBindingName")
	} else if name := value(s.Spec.CredentialsBindingName); name != "" {
		b, err := get[*security.CredentialsBinding](ctx, a.stores, s.Namespace, name)
		if err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		refs, path = b.Quotas, specPath.Child("credentialsBindingName")
	}
	var listed []listedQuota
	for _, ref := range refs {
		q := listedQuota{Quota: quota.Quota{Key: keyOf(ref)}, path: path}
		stored, err := get[*core.Quota](ctx, a.stores, ref.Namespace, ref.Name)
		if err == nil {
			q.Quota, q.scope, q.exists = fromQuota(stored), quotaScopes[stored.Spec.Scope.GroupVersionKind()], true
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
		listed = append(listed, q)
	}
	return listed, nil
}

func (r *review) checkExpiration(ctx context.Context, s, old *core.Shoot, listed []listedQuota) {
	facts := quota.Facts{
		Annotations: quota.Annotations{Expiration: checkedExpiration(s, old)},
		Quotas:      convert(listed, func(q listedQuota) quota.Quota { return q.Quota }),
	}
	for _, c := range value(old).Status.Constraints {
		if object.ConditionType(c.Type) == quota.UnlimitedLifetime {
			facts.Constraint = quota.UnlimitedLifetime.Is(object.ConditionStatus(c.Status), object.Reason(c.Reason), c.Message)
		}
	}
	path := annotationsPath.Key(quota.ExpirationAnnotation)
	caution, err := quota.CheckExtension(facts, s.Annotations[quota.ExpirationAnnotation], time.Now())
	if err != nil {
		r.forbid(path, "%v", err)
	}
	if caution != "" {
		warning.AddWarning(ctx, "", path.String()+": "+caution)
	}
}

// raisedQuota is a Quota of which a request asks more.
type raisedQuota struct {
	listedQuota
	request quota.Request
}

func (r *review) checkMetrics(ctx context.Context, s, old *core.Shoot, listed []listedQuota) {
	meter := newMeter(r.admitter)
	raised, err := r.raisedQuotas(ctx, meter, s, old, listed)
	if !r.ok(err) || len(raised) == 0 {
		return
	}
	keys := convert(raised, func(q raisedQuota) object.Key { return q.Key })
	if !r.request.IsDryRun() && !r.ok(r.quotaLocks.holdForWrite(ctx, keys)) {
		return
	}
	for _, q := range raised {
		if !q.exists {
			r.forbid(q.path, "the binding lists Quota %s, which does not exist, so the Shoot cannot ask for more", q.Key)
			continue
		}
		others, err := meter.othersUnder(ctx, q.listedQuota, s)
		if !r.ok(err) {
			return
		}
		for _, metric := range q.Exceeded(q.request, others) {
			text := func(a quota.Amounts) string { return formatAmount(a[metric], metric) }
			r.forbid(q.path, "Quota %s limits %s to %s; other Shoots use %s, and this one would need %s",
				q.Key, metric, text(q.Limits), text(others), text(q.request.After))
		}
	}
}

// raisedQuotas returns the Quotas of which the request asks more. A missing Quota counts as limiting every metric.
func (r *review) raisedQuotas(
	ctx context.Context, meter *meter, s, old *core.Shoot, listed []listedQuota,
) ([]raisedQuota, error) {
	after, err := meter.needs(ctx, s)
	if err != nil {
		return nil, err
	}
	before, listedBefore, err := r.needsAndQuotas(ctx, meter, old)
	if err != nil {
		return nil, err
	}
	var raised []raisedQuota
	for _, q := range listed {
		request := quota.Request{After: after}
		if slices.ContainsFunc(listedBefore, func(was listedQuota) bool { return was.Key == q.Key }) {
			request.Before = before
		}
		if !q.exists {
			q.Limits = after
		}
		if len(q.Raised(request)) > 0 {
			raised = append(raised, raisedQuota{q, request})
		}
	}
	return raised, nil
}

// needsAndQuotas returns what a Shoot needs, and the Quotas of its binding. Both are empty if the Shoot is nil.
func (r *review) needsAndQuotas(ctx context.Context, m *meter, s *core.Shoot) (quota.Amounts, []listedQuota, error) {
	if s == nil {
		return nil, nil, nil
	}
	needs, err := m.needs(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	listed, err := r.quotasOf(ctx, s)
	return needs, listed, err
}
