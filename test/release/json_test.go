package release

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"
)

// documents are the Go types that the commands print as JSON or YAML. They are read from the source, because
// no single run shows every optional field. If a type moves or is renamed, add its new name and keep the old.
var documents = map[string][]string{
	"ready":   {"cmd/espalier.readyLine"},
	"status":  {"cmd/espalier/internal/insight.Status"},
	"explain": {"cmd/espalier/internal/insight.Explanation"},
	"plan":    {"cmd/espalier/internal/insight.Plan"},
}

func jsonFields(t *testing.T, v version) []string {
	// Without the syntax, unexported types would be missing.
	mode := packages.NeedName | packages.NeedTypes | packages.NeedSyntax
	loaded, err := packages.Load(&packages.Config{Context: t.Context(), Dir: v.source, Mode: mode}, "./cmd/espalier/...")
	require.NoError(t, err)
	declared := map[string]types.Type{}
	for _, p := range loaded {
		require.Empty(t, p.Errors)
		for _, name := range p.Types.Scope().Names() {
			declared[strings.TrimPrefix(p.PkgPath, module+"/")+"."+name] = p.Types.Scope().Lookup(name).Type()
		}
	}
	var items []string
	for document, names := range documents {
		for _, name := range names {
			if root, found := declared[name]; found {
				items = append(items, describeJSON(document, root, nil)...)
			}
		}
	}
	return items
}

// describeJSON lists what encoding/json writes for a type. The types around it end the descent into a tree.
func describeJSON(path string, of types.Type, around []types.Type) []string {
	if types.NewMethodSet(of).Lookup(nil, "MarshalJSON") != nil {
		return []string{path + " is a " + strings.TrimPrefix(of.String(), "*")}
	}
	switch shape := of.Underlying().(type) {
	case *types.Pointer:
		return describeJSON(path, shape.Elem(), around)
	case *types.Slice:
		return describeJSON(path+"[]", shape.Elem(), around)
	case *types.Map:
		return describeJSON(path+".*", shape.Elem(), around)
	case *types.Struct:
		if slices.Contains(around, of) {
			return []string{path + " is an object"}
		}
		return append(describeFields(path, shape, append(around, of)), path+" is an object")
	case *types.Basic:
		if shape.Info()&types.IsNumeric != 0 {
			return []string{path + " is a number"}
		}
	}
	return []string{path + " is a " + of.Underlying().String()}
}

func describeFields(path string, object *types.Struct, around []types.Type) []string {
	var items []string
	for i := range object.NumFields() {
		field := object.Field(i)
		name, options, _ := strings.Cut(reflect.StructTag(object.Tag(i)).Get("json"), ",")
		switch {
		case field.Embedded() && name == "":
			items = append(items, describeJSON(path, field.Type(), around)...)
		case field.Exported() && name != "-":
			fieldPath := path + "." + cmp.Or(name, field.Name())
			items = append(items, describeJSON(fieldPath, field.Type(), around)...)
			if !strings.Contains(options, "omit") {
				items = append(items, fieldPath+" is always present")
			}
		}
	}
	return items
}

func TestATypeGivesItsJSONFields(t *testing.T) {
	const source = `package p
		type Name struct { Name string "json:\"name\"" }
		type Tree struct {
			Name
			Size     *int    "json:\"size,omitempty\""
			Children []*Tree "json:\"children,omitempty\""
			Left     bool    "json:\"-\""
			private  bool
		}`
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", source, 0)
	require.NoError(t, err)
	checked, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
	require.NoError(t, err)

	items := describeJSON("tree", checked.Scope().Lookup("Tree").Type(), nil)

	assert.Equal(t, []string{
		"tree is an object",
		"tree.children[] is an object",
		"tree.name is a string",
		"tree.name is always present",
		"tree.size is a number",
	}, slices.Compact(slices.Sorted(slices.Values(items))))
}
