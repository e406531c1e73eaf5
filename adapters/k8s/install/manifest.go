package install

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/internal/documents"
)

// Manifest is a list of objects, in the order in which they are to be applied.
type Manifest []*unstructured.Unstructured

// Parse reads YAML documents or JSON, as kubectl does: with or without a
// byte-order mark, skipping empty documents, and unpacking Lists.
func Parse(r io.Reader) (Manifest, error) {
	var manifest Manifest
	if err := documents.Each(r, manifest.addDocument); err != nil {
		return nil, err
	}
	return manifest, nil
}

// errNoObject replaces the decoder's own errors, which would quote the document, and that may be a Secret.
var errNoObject = errors.New("it needs an apiVersion and a kind")

func (m *Manifest) addDocument(document []byte) error {
	o := &unstructured.Unstructured{}
	if json.Unmarshal(document, &o.Object) != nil {
		return errNoObject
	}
	return m.add(o)
}

// add copies nothing, so that Lists within Lists take no more memory than their text.
func (m *Manifest) add(o *unstructured.Unstructured) error {
	if o.GetKind() == "" || o.GetAPIVersion() == "" {
		return errNoObject
	}
	if !o.IsList() {
		*m = append(*m, o)
		return nil
	}
	return o.EachListItem(func(item runtime.Object) error { return m.add(item.(*unstructured.Unstructured)) })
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
