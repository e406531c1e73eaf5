package apiserver

import (
	"context"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/storage/names"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

// strategy runs a kind's hooks on writes to its main resource. Such a write cannot set the status.
type strategy struct {
	runtime.ObjectTyper
	names.NameGenerator
	kind kind
}

func (s strategy) NamespaceScoped() bool                         { return s.kind.namespaced }
func (strategy) AllowCreateOnUpdate(context.Context) bool        { return false }
func (s strategy) AllowUnconditionalUpdate(context.Context) bool { return !s.kind.needsResourceVersion }
func (strategy) Canonicalize(runtime.Object)                     {}

func (s strategy) WarningsOnCreate(_ context.Context, o runtime.Object) []string {
	return s.warnings(o.(apiObject))
}

func (s strategy) WarningsOnUpdate(_ context.Context, o, old runtime.Object) []string {
	if sameSpec(o.(apiObject), old.(apiObject)) {
		return nil
	}
	return s.warnings(o.(apiObject))
}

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
	s.kind.setGeneration(o, old)
}

func (s strategy) Validate(_ context.Context, created runtime.Object) field.ErrorList {
	o := created.(apiObject)
	// Kubernetes itself checks the rest of the metadata.
	errs := check.Text(o.GetName(), validation.IsDNS1123Subdomain, namePath)
	return firstErrors(slices.Concat(errs, s.kind.validateSpec(o), s.kind.validate(o, nil)))
}

func (s strategy) ValidateUpdate(_ context.Context, updated, stored runtime.Object) field.ErrorList {
	o, old := updated.(apiObject), stored.(apiObject)
	return firstErrors(slices.Concat(s.validateSpecChange(o, old), s.kind.validate(o, old)))
}

// maxErrors limits a refusal, because Kubernetes takes quadratic time to join errors into one message.
const maxErrors = 100

func firstErrors(errs field.ErrorList) field.ErrorList { return errs[:min(len(errs), maxErrors)] }

// validateSpecChange judges only what an update changes.
func (s strategy) validateSpecChange(o, old apiObject) field.ErrorList {
	if sameSpec(o, old) {
		return nil
	}
	errs := s.kind.validateSpec(o)
	if len(errs) == 0 {
		return nil
	}
	return check.Added(errs, s.kind.validateSpec(old))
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
	// The request's preconditions and its record of field managers must survive the copy.
	result.SetUID(o.GetUID())
	result.SetResourceVersion(o.GetResourceVersion())
	result.SetManagedFields(o.GetManagedFields())
	reflect.ValueOf(o).Elem().Set(reflect.ValueOf(result).Elem())
}

func (s subresourceStrategy) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	return s.ignoring(s.ignored)
}
