// Package effect knows which fields of the garden's kinds take effect. From one set of tables, it makes the warnings
// for all other fields (warnings.go) and the descriptions for `kubectl explain` (describe.go).
//
// A field takes effect if a controller or admission acts on it, or if an extension gets it in an object of its own
// kind. It is not enough that the field is validated, or that it is part of the copies in a Cluster object.
//
// The folder tables has a file for each kind. It lists the kind's types, and under each type the fields that take
// effect, with their descriptions. Listing these, and not the others, makes a field that Gardener adds later give a
// warning too. Fields that take effect only for some values are in values.go as well.
package effect

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"sync"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"
)

//go:embed tables
var files embed.FS

// entry is a field that takes effect. In a table it is its description, or an object with `about` and `warning`.
type entry struct {
	About string `json:"about"`
	// Warning is for a field that does only a part of what it promises. Whoever sets the field gets it.
	Warning string `json:"warning"`
}

func (e *entry) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, &e.About) == nil {
		return nil
	}
	type asObject entry
	return yaml.UnmarshalStrict(text, (*asObject)(e))
}

// table has the entries by the name of their Go type, and then by their name in JSON.
type table map[string]map[string]entry

// listed has all tables in one. Only a process that serves the API reads them.
var listed = sync.OnceValue(func() table {
	all, err := readTables(files)
	utilruntime.Must(err)
	return all
})

func readTables(from fs.FS) (table, error) {
	names, err := fs.Glob(from, "tables/*.yaml")
	if err != nil {
		return nil, err
	}
	all := table{}
	for _, name := range names {
		text, err := fs.ReadFile(from, name)
		if err != nil {
			return nil, err
		}
		var one table
		if err := yaml.UnmarshalStrict(text, &one); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for typeName, entries := range one {
			if all[typeName] != nil {
				return nil, fmt.Errorf("%s: another table lists %s too", name, typeName)
			}
			all[typeName] = entries
		}
	}
	return all, nil
}
