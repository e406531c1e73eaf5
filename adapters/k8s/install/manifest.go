package install

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Manifest is objects in the order in which they are to be applied.
type Manifest []*unstructured.Unstructured

// Parse reads YAML documents or JSON, as kubectl does: with or without a
// byte-order mark, skipping empty documents, and unpacking Lists.
func Parse(r io.Reader) (Manifest, error) {
	text, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err != nil {
		return nil, err
	}
	// YAML counts a lone CR as a line break, but the decoder splits documents only at LF.
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(lines), bufio.MaxScanTokenSize)
	var manifest Manifest
	for number := 1; ; number++ {
		var document runtime.RawExtension
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return manifest, nil
		}
		if err == nil && len(document.Raw) > 0 {
			err = manifest.add(document.Raw)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", number, err)
		}
	}
}

func (m *Manifest) add(document []byte) error {
	o := &unstructured.Unstructured{}
	// The library's own errors would quote the document, which may be a Secret.
	if json.Unmarshal(document, &o.Object) != nil || o.GetKind() == "" || o.GetAPIVersion() == "" {
		return errors.New("it needs an apiVersion and a kind")
	}
	if !o.IsList() {
		*m = append(*m, o)
		return nil
	}
	return o.EachListItem(func(item runtime.Object) error {
		text, err := json.Marshal(item)
		if err != nil {
			return err
		}
		return m.add(text)
	})
}

// Apply applies one object on the server side, and refuses unknown fields. It
// takes over the fields that the object sets, and leaves all others.
func Apply(ctx context.Context, c client.Client, o *unstructured.Unstructured) error {
	namespaced, err := c.IsObjectNamespaced(o)
	if err != nil {
		return err
	}
	if namespaced {
		o.SetNamespace(cmp.Or(o.GetNamespace(), metav1.NamespaceDefault))
	}
	text, err := o.MarshalJSON()
	if err != nil {
		return err
	}
	return c.Patch(ctx, o.DeepCopy(), client.RawPatch(types.ApplyPatchType, text),
		client.FieldOwner("espalier-apply"), client.ForceOwnership, client.FieldValidation(metav1.FieldValidationStrict))
}

// Describe names an object as "Kind namespace/name".
func Describe(o *unstructured.Unstructured) string {
	return o.GetKind() + " " + strings.TrimPrefix(o.GetNamespace()+"/"+o.GetName(), "/")
}
