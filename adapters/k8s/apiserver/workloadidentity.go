package apiserver

import (
	"strings"

	"github.com/gardener/gardener/pkg/apis/security"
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
}
