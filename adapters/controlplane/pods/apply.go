package pods

import (
	"context"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/internal/digest"
)

// apply writes an object, unless it has every field as wanted. What others have added stays.
func apply(ctx context.Context, c client.Client, wanted client.Object) error {
	kind, err := c.GroupVersionKindFor(wanted)
	if err != nil {
		return err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(wanted)
	if err != nil {
		return err
	}
	delete(fields, "status")
	applied := &unstructured.Unstructured{Object: fields}
	// The digest tells when a field is no longer wanted.
	annotations := map[string]string{digestAnnotation: digest.Of(fields)}
	maps.Copy(annotations, wanted.GetAnnotations())
	applied.SetAnnotations(annotations)

	stored := reflect.New(reflect.TypeOf(wanted).Elem()).Interface().(client.Object)
	if err := c.Get(ctx, client.ObjectKeyFromObject(wanted), stored); client.IgnoreNotFound(err) != nil {
		return err
	}
	have, err := runtime.DefaultUnstructuredConverter.ToUnstructured(stored)
	if err != nil || equality.Semantic.DeepDerivative(fields, have) {
		return err
	}
	applied.SetGroupVersionKind(kind)
	text, err := applied.MarshalJSON()
	if err != nil {
		return err
	}
	return c.Patch(ctx, wanted, client.RawPatch(types.ApplyPatchType, text), client.ForceOwnership)
}
