package app

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	strictjson "sigs.k8s.io/json"

	"github.com/espalier-project/espalier/adapters/k8s/install"
)

// maxConfigBytes is also the most that a ConfigMap can hold.
const maxConfigBytes = 1 << 20

// Loaded says what configuration files held.
type Loaded struct {
	// ControllerManager and Gardenlet say which kinds were given.
	ControllerManager, Gardenlet bool
	// NamesLease is true if leaderElection.resourceName was given.
	NamesLease bool
	// Ignored are the valid keys that Espalier does not implement.
	Ignored []string
}

// Load reads Gardener's ControllerManagerConfiguration and GardenletConfiguration,
// at most one of each, from files that may hold several documents.
func (c *Config) Load(paths ...string) (Loaded, error) {
	var loaded Loaded
	for _, path := range paths {
		if err := c.loadFile(path, &loaded); err != nil {
			return loaded, fmt.Errorf("configuration %s: %w", path, err)
		}
	}
	return loaded, nil
}

func (c *Config) loadFile(path string, loaded *Loaded) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	text, err := io.ReadAll(io.LimitReader(file, maxConfigBytes+1))
	if err != nil {
		return err
	}
	if len(text) > maxConfigBytes {
		return errors.New("it has more than 1 MiB")
	}
	documents, err := install.Parse(bytes.NewReader(text))
	if err != nil {
		return err
	}
	if len(documents) == 0 {
		return errors.New("it is empty")
	}
	for _, document := range documents {
		if err := c.loadDocument(document, loaded); err != nil {
			return err
		}
	}
	return nil
}

func (c *Config) loadDocument(document *unstructured.Unstructured, loaded *Loaded) error {
	keys := &keyReader{document: document.Object, used: []string{"apiVersion", "kind"}}
	var given *bool
	var read func(*keyReader) error
	switch document.GroupVersionKind() {
	case controllerManagerKind:
		given, read = &loaded.ControllerManager, c.readControllerManager
	case gardenletKind:
		given, read = &loaded.Gardenlet, c.readGardenlet
	default:
		return fmt.Errorf("kind %s of apiVersion %s is not supported; give a %s (%s) or a %s (%s)",
			document.GetKind(), document.GetAPIVersion(),
			controllerManagerKind.Kind, controllerManagerKind.GroupVersion(),
			gardenletKind.Kind, gardenletKind.GroupVersion())
	}
	if *given {
		return fmt.Errorf("it has a second %s; give only one", document.GetKind())
	}
	*given = true
	if err := read(keys); err != nil {
		return err
	}
	lease, _, _ := unstructured.NestedString(document.Object, "leaderElection", "resourceName")
	loaded.NamesLease = lease != ""
	loaded.Ignored = append(loaded.Ignored, keys.unused("", document.Object)...)
	return errors.Join(keys.errs...)
}

// keyReader notes which keys of a document are used, and which values are bad.
type keyReader struct {
	document map[string]any
	used     []string
	errs     []error
}

// use marks a key, and all below it, as implemented. A problem that is not empty makes its value
// an error. use reports whether the value is acceptable.
func (r *keyReader) use(key string, problem string) bool {
	r.used = append(r.used, key)
	if problem != "" {
		r.errs = append(r.errs, fmt.Errorf("%s: %s", key, problem))
	}
	return problem == ""
}

// unused returns the topmost keys under prefix that lead to no used one.
func (r *keyReader) unused(prefix string, node map[string]any) []string {
	var unused []string
	for _, name := range slices.Sorted(maps.Keys(node)) {
		key := prefix + name
		children, isMap := node[name].(map[string]any)
		isBelow := func(used string) bool { return strings.HasPrefix(used, key+".") }
		switch {
		case node[name] == nil, slices.Contains(r.used, key):
		case isMap && slices.ContainsFunc(r.used, isBelow):
			unused = append(unused, r.unused(key+".", children)...)
		default:
			unused = append(unused, key)
		}
	}
	return unused
}

// decode reads the document strictly. Decoders of durations and quantities do
// not say where they failed, so on an error each key is tried on its own.
func decode[T any](r *keyReader) (*T, error) {
	decoded, err := decodeStrictly[T](r.document)
	if err == nil {
		return decoded, nil
	}
	return nil, errors.Join(findBadKeys[T]("", r.document, func(alone any) any { return alone })...)
}

func decodeStrictly[T any](document any) (*T, error) {
	text, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	decoded := new(T)
	unknown, err := strictjson.UnmarshalStrict(text, decoded)
	if len(unknown) > 0 {
		return nil, errors.New("unknown key")
	}
	return decoded, err
}

// findBadKeys returns an error for each deepest key under node that fails to decode when it is alone
// in the document. within returns a document that has nothing but the given value, in node's place.
func findBadKeys[T any](key string, node any, within func(any) any) []error {
	_, err := decodeStrictly[T](within(node))
	if err == nil {
		return nil
	}
	var errs []error
	switch children := node.(type) {
	case map[string]any:
		if _, err := decodeStrictly[T](within(map[string]any{})); err != nil {
			break
		}
		for _, name := range slices.Sorted(maps.Keys(children)) {
			inMap := func(v any) any { return within(map[string]any{name: v}) }
			errs = append(errs, findBadKeys[T](key+"."+name, children[name], inMap)...)
		}
	case []any:
		if _, err := decodeStrictly[T](within([]any{})); err != nil {
			break
		}
		for i, child := range children {
			inList := func(v any) any { return within([]any{v}) }
			errs = append(errs, findBadKeys[T](fmt.Sprintf("%s[%d]", key, i), child, inList)...)
		}
	}
	if len(errs) == 0 {
		return []error{fmt.Errorf("%s: %w", strings.TrimPrefix(key, "."), err)}
	}
	return errs
}
