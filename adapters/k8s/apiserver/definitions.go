package apiserver

import (
	"strings"

	"k8s.io/kube-openapi/pkg/common"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/openapi"
)

// definitions returns the generated definitions, with a description of each
// kind for `kubectl explain`.
func definitions(ref common.ReferenceCallback) map[string]common.OpenAPIDefinition {
	about := map[string]string{}
	for _, k := range kinds() {
		about[k.name()] = k.about
	}
	all := openapi.GetOpenAPIDefinitions(ref)
	for model, definition := range all {
		if strings.HasPrefix(model, "com.github.gardener.") {
			definition.Schema.Description = about[model[strings.LastIndexByte(model, '.')+1:]]
			all[model] = definition
		}
	}
	return all
}
