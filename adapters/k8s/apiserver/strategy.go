package apiserver

import (
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/storage/names"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// strategy is how writes to a kind's main resource behave: the status is not
// theirs to set, and the generation follows the spec.
type strategy struct {
	runtime.ObjectTyper
	names.NameGenerator
	kind kind
}

func (s strategy) NamespaceScoped() bool                         { return s.kind.namespaced }
func (strategy) AllowCreateOnUpdate(context.Context) bool        { return false }
func (s strategy) AllowUnconditionalUpdate(context.Context) bool { return !s.kind.needsRevision }
func (strategy) Canonicalize(runtime.Object)                     {}

func (s strategy) WarningsOnCreate(_ context.Context, o runtime.Object) []string {
	return s.kind.warn(o.(apiObject))
}

func (s strategy) WarningsOnUpdate(_ context.Context, o, old runtime.Object) []string {
	if sameSpec(o.(apiObject), old.(apiObject)) {
		return nil
	}
	return s.kind.warn(o.(apiObject))
}

func sameSpec(o, old apiObject) bool { return equality.Semantic.DeepEqual(specOf(o), specOf(old)) }

func (s strategy) PrepareForCreate(_ context.Context, created runtime.Object) {
	o := created.(apiObject)
	copyStatus(o, s.kind.blank())
	o.SetGeneration(1)
	s.kind.prepare(o, nil)
}

func (s strategy) PrepareForUpdate(_ context.Context, updated, stored runtime.Object) {
	o, old := updated.(apiObject), stored.(apiObject)
	copyStatus(o, old)
	s.kind.prepare(o, old)
	if !sameSpec(o, old) && !s.kind.holdsBack(o, old) {
		o.SetGeneration(old.GetGeneration() + 1)
	}
}

func (s strategy) Validate(_ context.Context, created runtime.Object) field.ErrorList {
	o := created.(apiObject)
	errs := apivalidation.ValidateObjectMetaAccessor(o, s.kind.namespaced, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	return append(errs, s.kind.validate(o, nil)...)
}

func (s strategy) ValidateUpdate(_ context.Context, updated, stored runtime.Object) field.ErrorList {
	o, old := updated.(apiObject), stored.(apiObject)
	var errs field.ErrorList
	if old.GetDeletionTimestamp() != nil {
		errs = apivalidation.ValidateNoNewFinalizers(o.GetFinalizers(), old.GetFinalizers(), field.NewPath("metadata", "finalizers"))
	}
	return append(errs, s.kind.validate(o, old)...)
}

// GetResetFields keeps server-side apply from owning what the write ignores.
func (s strategy) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	return s.ignoring("status")
}

func (s strategy) ignoring(topLevel string) map[fieldpath.APIVersion]*fieldpath.Set {
	ignored := map[fieldpath.APIVersion]*fieldpath.Set{}
	for _, version := range s.kind.versions {
		ignored[fieldpath.APIVersion(version.String())] = fieldpath.NewSet(fieldpath.MakePathOrDie(topLevel))
	}
	return ignored
}

// subresourceStrategy lets a write change one part of an object and nothing else.
type subresourceStrategy struct {
	strategy
	// take copies that part from the request's object into a copy of the stored one.
	take func(to, from apiObject)
	// ignored is the top-level field that the subresource does not write.
	ignored string
}

func (s subresourceStrategy) PrepareForUpdate(_ context.Context, updated, stored runtime.Object) {
	o, result := updated.(apiObject), stored.DeepCopyObject().(apiObject)
	s.take(result, o)
	// These say whom the write is for and who makes it.
	result.SetUID(o.GetUID())
	result.SetResourceVersion(o.GetResourceVersion())
	result.SetManagedFields(o.GetManagedFields())
	reflect.ValueOf(o).Elem().Set(reflect.ValueOf(result).Elem())
}

func (s subresourceStrategy) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	return s.ignoring(s.ignored)
}
