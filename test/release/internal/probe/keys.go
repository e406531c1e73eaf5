package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	controllermanager "github.com/gardener/gardener/pkg/apis/config/controllermanager/v1alpha1"
	gardenlet "github.com/gardener/gardener/pkg/apis/config/gardenlet/v1alpha1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/espalier-project/espalier/app"
)

// configurationKeys loads files that set every key of Gardener's, and returns the keys that are not ignored.
func configurationKeys() ([]string, error) {
	var keys []string
	for apiVersion, kind := range map[string]reflect.Type{
		controllermanager.SchemeGroupVersion.String(): reflect.TypeFor[controllermanager.ControllerManagerConfiguration](),
		gardenlet.SchemeGroupVersion.String():         reflect.TypeFor[gardenlet.GardenletConfiguration](),
	} {
		document := sampleObject(kind)
		document["apiVersion"] = apiVersion
		document["kind"] = kind.Name()
		ignored, err := ignoredKeys(document)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", kind.Name(), err)
		}
		for _, key := range keysBelow("", document, ignored) {
			keys = append(keys, kind.Name()+key)
		}
	}
	return keys, nil
}

func ignoredKeys(document map[string]any) ([]string, error) {
	text, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "espalier-probe")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // The list is right either way.
	path := filepath.Join(dir, "config.json")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return nil, err
	}
	// Many of the sample values are invalid. Load reports those, and lists the ignored keys all the same.
	config := app.DefaultConfig()
	loaded, err := config.Load(path)
	if len(loaded.Ignored) == 0 {
		return nil, errors.Join(errors.New("no key is reported as ignored, so the file was not read to its end"), err)
	}
	return loaded.Ignored, nil
}

// keysBelow returns the path of each value in a document, such as ".controllers.project.quotas[].config.kind".
func keysBelow(path string, node any, ignored []string) []string {
	if slices.Contains(ignored, strings.TrimPrefix(path, ".")) {
		return nil
	}
	switch node := node.(type) {
	case map[string]any:
		var keys []string
		for name, child := range node {
			keys = append(keys, keysBelow(path+"."+name, child, ignored)...)
		}
		return keys
	case []any:
		return keysBelow(path+"[]", node[0], ignored)
	}
	return []string{path}
}

// sample returns a value for JSON that decodes into the type, and leaves out no field.
func sample(of reflect.Type) any {
	switch {
	case of.Kind() == reflect.Pointer:
		return sample(of.Elem())
	case of == reflect.TypeFor[resource.Quantity]():
		return "1" // With a capacity of 0, resources.reserved would not be read.
	case reflect.PointerTo(of).Implements(reflect.TypeFor[json.Marshaler]()):
		return reflect.New(of).Interface()
	case of.Kind() == reflect.Struct:
		return sampleObject(of)
	case of.Kind() == reflect.Slice:
		return []any{sample(of.Elem())}
	case of.Kind() == reflect.Map:
		// The only entries that Espalier looks up by name are those of resources.capacity and resources.reserved.
		return map[string]any{"shoots": sample(of.Elem())}
	}
	return reflect.Zero(of).Interface()
}

func sampleObject(of reflect.Type) map[string]any {
	object := map[string]any{}
	for field := range of.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "":
			maps.Copy(object, sampleObject(field.Type))
		case name != "" && name != "-":
			object[name] = sample(field.Type)
		}
	}
	return object
}
