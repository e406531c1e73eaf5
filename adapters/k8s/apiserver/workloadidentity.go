package apiserver

import (
	"strings"

	"github.com/gardener/gardener/pkg/apis/security"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var workloadIdentities = row[*security.WorkloadIdentity]{
	plural: "workloadidentities", shortNames: []string{"wi"}, versions: inSecurity, namespaced: true,
	about: "A WorkloadIdentity is an identity that an outside system is set up to trust. " +
		"Espalier issues no tokens for it.",
	columns: []column[*security.WorkloadIdentity]{
		{name: "Type", cell: func(w *security.WorkloadIdentity) string { return w.Spec.TargetSystem.Type }},
		{name: "Audiences", cell: func(w *security.WorkloadIdentity) string {
			return strings.Join(w.Spec.Audiences, ",")
		}},
	},
	validate: validateWorkloadIdentity,
}

// validateWorkloadIdentity keeps the type, which a binding's provider was checked against.
func validateWorkloadIdentity(w, old *security.WorkloadIdentity) field.ErrorList {
	if old == nil {
		return nil
	}
	return check.Immutable(w.Spec.TargetSystem.Type, old.Spec.TargetSystem.Type, specPath.Child("targetSystem", "type"))
}
