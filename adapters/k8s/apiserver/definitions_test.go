package apiserver

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

func TestEveryFieldOfEveryKindIsDescribed(t *testing.T) {
	all := definitions(spec.MustCreateRef)
	seen := map[string]bool{}
	var visit func(model string)
	visit = func(model string) {
		if seen[model] {
			return
		}
		seen[model] = true
		require.Contains(t, all, model)
		for name, property := range all[model].Schema.Properties {
			assert.NotEmpty(t, property.Description, "%s.%s", model, name)
		}
		for _, inner := range all[model].Dependencies {
			visit(inner)
		}
	}

	scheme := newStores().scheme
	for _, k := range kinds() {
		for _, version := range k.versions {
			o, err := scheme.New(version.WithKind(k.name()))
			require.NoError(t, err)
			model := util.GetCanonicalTypeName(o)
			visit(model)
			assert.Equal(t, k.about, all[model].Schema.Description)
		}
	}
}
