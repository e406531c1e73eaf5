package apiserver

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/warning"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var quotas = row[*core.Quota]{
	plural: "quotas", shortNames: []string{"squota"}, versions: inCore, namespaced: true,
	about: "A Quota states limits for the Shoots that use a binding.",
	columns: []column[*core.Quota]{
		{name: "Scope", cell: func(q *core.Quota) string { return q.Spec.Scope.Kind }},
		{name: "Cluster Lifetime", cell: func(q *core.Quota) string {
			if q.Spec.ClusterLifetimeDays == nil {
				return ""
			}
			return fmt.Sprintf("%dd", *q.Spec.ClusterLifetimeDays)
		}},
	},
	validate: validateQuota,
	review:   (*review).warnUnlessEnforced,
}

// quotaScope is what the limits of a Quota apply to. A binding may have one Quota of each scope.
type quotaScope string

const (
	perProject     quotaScope = "project"
	perCredentials quotaScope = "credentials"
)

// quotaScopes has the kinds that spec.scope may name.
var quotaScopes = map[schema.GroupVersionKind]quotaScope{
	gardenv1beta1.SchemeGroupVersion.WithKind("Project"): perProject,

	secretKind:           perCredentials,
	workloadIdentityKind: perCredentials,
}

func validateQuota(q, old *core.Quota) field.ErrorList {
	errs := validateKind(q.Spec.Scope, specPath.Child("scope"), quotaScopes)
	errs = append(errs, check.AtLeast(q.Spec.ClusterLifetimeDays, 1, specPath.Child("clusterLifetimeDays"))...)
	for _, metric := range slices.Sorted(maps.Keys(q.Spec.Metrics)) {
		at := specPath.Child("metrics").Key(string(metric))
		errs = append(errs, check.OneOf(metric, at, core.QuotaMetricCPU, core.QuotaMetricGPU, core.QuotaMetricMemory,
			core.QuotaMetricStorageStandard, core.QuotaMetricStoragePremium, core.QuotaMetricLoadbalancer)...)
		errs = append(errs, check.NotNegative(new(q.Spec.Metrics[metric]), at)...)
	}
	if old != nil {
		errs = append(errs, check.Immutable(q.Spec.Scope, old.Spec.Scope, specPath.Child("scope"))...)
	}
	return errs
}

// warnUnlessEnforced runs at admission, because only that knows how the server is configured.
func (r *review) warnUnlessEnforced(ctx context.Context, q, old *core.Quota) {
	if r.enforceQuotas || old != nil && sameSpec(q, old) {
		return
	}
	const noEffect = " has no effect until the garden's operator switches on --enforce-quotas"
	if q.Spec.ClusterLifetimeDays != nil {
		warning.AddWarning(ctx, "", "spec.clusterLifetimeDays"+noEffect)
	}
	if len(q.Spec.Metrics) > 0 {
		warning.AddWarning(ctx, "", "spec.metrics"+noEffect)
	}
}
