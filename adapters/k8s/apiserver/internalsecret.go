package apiserver

import (
	"strconv"

	"github.com/gardener/gardener/pkg/apis/core"
)

var internalSecrets = row[*core.InternalSecret]{
	plural: "internalsecrets", shortNames: []string{"ins"}, versions: inCore, namespaced: true,
	about: "An InternalSecret is a Secret in a Project's namespace that its members cannot read.",
	fields: map[string]func(*core.InternalSecret) string{
		core.InternalSecretType: func(s *core.InternalSecret) string { return string(s.Type) },
	},
	columns: []column[*core.InternalSecret]{
		{name: "Type", cell: func(s *core.InternalSecret) string { return string(s.Type) }},
		{name: "Data", cell: func(s *core.InternalSecret) string { return strconv.Itoa(len(s.Data)) }},
	},
}
