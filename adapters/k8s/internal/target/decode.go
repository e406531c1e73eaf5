package target

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/andybalholm/brotli"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/espalier-project/espalier/adapters/k8s/install"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/domain/managed"
)

const maxUnpackedBytes = 32 << 20

// Decode reads the manifests under one key of a ManagedResource's Secret, and gives them the labels.
func Decode(key string, data []byte, inject map[string]string) ([]managed.Manifest, error) {
	if strings.HasSuffix(key, resourcesv1alpha1.BrotliCompressionSuffix) {
		unpacked, err := io.ReadAll(io.LimitReader(brotli.NewReader(bytes.NewReader(data)), maxUnpackedBytes+1))
		if err != nil {
			return nil, err
		}
		if len(unpacked) > maxUnpackedBytes {
			return nil, fmt.Errorf("it unpacks to more than %d MiB", maxUnpackedBytes>>20)
		}
		data = unpacked
	}
	objects, err := install.Parse(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	manifests := make([]managed.Manifest, len(objects))
	for i, o := range objects {
		if manifests[i], err = manifestOf(o, inject); err != nil {
			return nil, fmt.Errorf("%s: %w", install.Describe(o), err)
		}
	}
	return manifests, nil
}

func manifestOf(o *unstructured.Unstructured, inject map[string]string) (managed.Manifest, error) {
	if o.GetName() == "" {
		return managed.Manifest{}, errors.New("it needs a metadata.name")
	}
	if err := dropUnknownFields(o); err != nil {
		return managed.Manifest{}, err
	}
	// Manifests that were written from Go types, or copied from a cluster, have these.
	delete(o.Object, "status")
	for _, field := range []string{"creationTimestamp", "resourceVersion", "uid", "managedFields"} {
		unstructured.RemoveNestedField(o.Object, "metadata", field)
	}
	managedBy := labels.Set{resourcesv1alpha1.ManagedBy: resourcesv1alpha1.GardenerManager}
	if err := addTo(o, labels.Merge(inject, managedBy), "metadata", "labels"); err != nil {
		return managed.Manifest{}, err
	}
	gvk := o.GroupVersionKind()
	_, hasPods, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "template")
	if hasPods && gvk.Group == "apps" && len(inject) > 0 {
		if err := addTo(o, inject, "spec", "template", "metadata", "labels"); err != nil {
			return managed.Manifest{}, err
		}
	}
	text, err := o.MarshalJSON()
	return managed.Manifest{
		ID:       managed.ID{Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind, Key: convert.Key(o)},
		JSON:     text,
		Released: o.GetAnnotations()[resourcesv1alpha1.Mode] == resourcesv1alpha1.ModeIgnore,
	}, err
}

// dropUnknownFields does for built-in kinds what the API does on a plain write. Server-side apply
// would refuse the object, and charts that work on Gardener have such fields.
func dropUnknownFields(o *unstructured.Unstructured) error {
	typed, err := scheme.Scheme.New(o.GroupVersionKind())
	if runtime.IsNotRegisteredError(err) {
		return nil
	}
	err = runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(o.Object, typed, true)
	if runtime.IsStrictDecodingError(err) {
		o.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		return err
	}
	return nil // Any other fault is for the cluster to name.
}

// addTo fails on a value that is no text, where the object's own setters would drop the whole map.
func addTo(o *unstructured.Unstructured, entries map[string]string, path ...string) error {
	present, _, err := unstructured.NestedNullCoercingStringMap(o.Object, path...)
	if err != nil {
		return err
	}
	return unstructured.SetNestedStringMap(o.Object, labels.Merge(present, entries), path...)
}
