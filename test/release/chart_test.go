package release

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// valuesSchema is the part of JSON Schema that names values. Helm refuses a value that the chart's schema lacks.
type valuesSchema struct {
	Ref         string `json:"$ref"`
	Type        any
	Enum        []json.RawMessage
	Items       *valuesSchema
	Properties  map[string]valuesSchema
	Definitions map[string]valuesSchema
}

func chartValues(t *testing.T, v version) []string {
	text, err := os.ReadFile(filepath.Join(v.source, "deploy", "espalier", "values.schema.json"))
	require.NoError(t, err)
	return valuesIn(t, text)
}

func valuesIn(t *testing.T, text []byte) []string {
	var root valuesSchema
	require.NoError(t, json.Unmarshal(text, &root))
	var items []string
	var visit func(path string, schema valuesSchema)
	visit = func(path string, schema valuesSchema) {
		if schema.Ref != "" {
			schema = root.Definitions[strings.TrimPrefix(schema.Ref, "#/definitions/")]
		}
		// A schema gives one type, a list of them, or none.
		kinds, isList := schema.Type.([]any)
		if !isList && schema.Type != nil {
			kinds = []any{schema.Type}
		}
		items = append(items, path)
		for _, kind := range kinds {
			items = append(items, fmt.Sprintf("%s may be of type %s", path, kind))
		}
		for _, choice := range schema.Enum {
			items = append(items, fmt.Sprintf("%s may be %s", path, choice))
		}
		if schema.Items != nil {
			visit(path+"[]", *schema.Items)
		}
		for name, property := range schema.Properties {
			visit(path+"."+name, property)
		}
	}
	for name, property := range root.Properties {
		visit("."+name, property)
	}
	return items
}

func TestASchemaGivesEachValueWithItsTypesAndChoices(t *testing.T) {
	const schema = `{
		"properties": {"accounts": {"type": ["array", "null"], "items": {"$ref": "#/definitions/account"}}},
		"definitions": {"account": {"type": "object", "properties": {"role": {"enum": ["seed"]}}}}
	}`
	assert.ElementsMatch(t, []string{
		".accounts", ".accounts may be of type array", ".accounts may be of type null",
		".accounts[]", ".accounts[] may be of type object",
		".accounts[].role", `.accounts[].role may be "seed"`,
	}, valuesIn(t, []byte(schema)))
}
