package effect

import (
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	authenticationv1alpha1 "github.com/gardener/gardener/pkg/apis/authentication/v1alpha1"
	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
)

// reachable returns "Type.field" for each field of a served kind that only listed fields lead to.
func reachable(t *testing.T) map[string]bool {
	t.Helper()
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(
		gardenv1beta1.AddToScheme, gardenv1.AddToScheme, securityv1alpha1.AddToScheme, authenticationv1alpha1.AddToScheme)
	require.NoError(t, groups.AddToScheme(scheme))
	found := map[string]bool{}
	var visit func(reflect.Type)
	visit = func(of reflect.Type) {
		for of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice {
			of = of.Elem()
		}
		if !isGardeners(of) {
			return
		}
		for _, m := range jsonFields(of) {
			found[of.Name()+"."+m.name] = true
			if _, isListed := listed()[of.Name()][m.name]; isListed {
				visit(of.FieldByIndex(m.index).Type)
			}
		}
	}
	for _, kind := range scheme.AllKnownTypes() {
		visit(kind)
	}
	return found
}

func TestEveryListedFieldIsPartOfAKind(t *testing.T) {
	exists := reachable(t)

	for typeName, entries := range listed() {
		for name := range entries {
			assert.True(t, exists[typeName+"."+name], "%s.%s", typeName, name)
		}
	}
}

func TestEveryListedFieldHasADescription(t *testing.T) {
	for typeName, entries := range listed() {
		for name, e := range entries {
			assert.True(t, strings.HasSuffix(e.About, "."), "%s.%s: %q", typeName, name, e.About)
		}
	}
}

func TestADescriptionSaysHowMuchEffectAFieldHas(t *testing.T) {
	assert.Contains(t, Describe("ShootSpec", "region"), "One of the profile's regions.")
	assert.Contains(t, Describe("SeedSpec", "ingress"), "gives a warning: extensions' charts get the domain")
	assert.Equal(t, Unused, Describe("ShootSpec", "addons"))
	assert.Equal(t, Unused, Describe("Addons", "nginxIngress"))
}

func TestAMistakeInATableIsReported(t *testing.T) {
	for want, texts := range map[string][2]string{
		"another table lists Seed too": {`Seed: {spec: A.}`, `Seed: {status: B.}`},
		`unknown field "warn"`:         {`Seed: {spec: {about: A., warn: b}}`, ``},
	} {
		_, err := readTables(fstest.MapFS{
			"tables/a.yaml": {Data: []byte(texts[0])},
			"tables/b.yaml": {Data: []byte(texts[1])},
		})
		assert.ErrorContains(t, err, want)
	}
}
