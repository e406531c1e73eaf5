package apiserver

import (
	"context"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
)

// apiObject is an object of the API module's internal version.
type apiObject interface {
	runtime.Object
	metav1.Object
}

// row describes one kind, whose internal type is T. Only plural, versions and
// about are required. The kind has a status subresource if T has a Status field.
type row[T apiObject] struct {
	plural     string
	shortNames []string
	// about is what `kubectl explain` says of the kind.
	about      string
	namespaced bool
	// needsResourceVersion refuses an update that does not name the resourceVersion.
	needsResourceVersion bool
	// versions are the API versions that serve the kind. It is stored in the first.
	versions []schema.GroupVersion
	// fields are the field selectors beyond name and namespace.
	fields  map[string]func(T) string
	columns []column[T]
	// subresources returns the kind's routes other than the main one and status, by their names.
	subresources func(*stores, *registry.Store, authorizer.Authorizer) map[string]rest.Storage

	// A write passes the following hooks in this order. On creation, old is nil.

	// mutate fills in the defaults that depend on the caller or on other objects. A write to the status skips it.
	mutate func(a *admitter, ctx context.Context, o, old T, request admission.Attributes) error
	// prepare sets what the server derives from the object itself. A write to a subresource skips it.
	prepare func(o, old T)
	// setGeneration runs on an update of the main resource. By default, any change of the spec raises the generation.
	setGeneration func(o, old T)
	// validateSpec checks a new or changed spec by itself. Its errors make the request Invalid, unless the stored
	// spec has them too. So a rule can be added here without locking the objects that are already stored.
	validateSpec func(o T) field.ErrorList
	// validate checks the rest, such as the name, and what an update may change. Its errors make the request Invalid.
	validate func(o, old T) field.ErrorList
	// warn adds to the warnings that come from the tables in internal/effect. It runs only for a new or changed spec.
	warn func(o T) []string
	// review checks the object against the caller's rights and other objects. Its objections make the
	// request Forbidden. A write to the status skips it.
	review func(r *review, ctx context.Context, o, old T)

	// checkDeletion returns why the stored object may not be deleted.
	checkDeletion func(a *admitter, ctx context.Context, o T, request admission.Attributes) error
}

// column is a column of `kubectl get`, between Name and Age.
type column[T apiObject] struct {
	name string
	cell func(T) string
	// wide columns show only with -o wide.
	wide bool
}

// kind is a row with its type erased, so that all rows fit into one list.
type kind struct {
	row[apiObject]
	goType reflect.Type
}

// withDefaults gives the row every hook that it leaves out.
func (r row[T]) withDefaults() row[T] {
	if r.mutate == nil {
		r.mutate = func(*admitter, context.Context, T, T, admission.Attributes) error { return nil }
	}
	if r.prepare == nil {
		r.prepare = func(T, T) {}
	}
	if r.setGeneration == nil {
		r.setGeneration = func(o, old T) {
			if !sameSpec(o, old) {
				o.SetGeneration(old.GetGeneration() + 1)
			}
		}
	}
	if r.validateSpec == nil {
		r.validateSpec = func(T) field.ErrorList { return nil }
	}
	if r.validate == nil {
		r.validate = func(T, T) field.ErrorList { return nil }
	}
	if r.warn == nil {
		r.warn = func(T) []string { return nil }
	}
	if r.review == nil {
		r.review = func(*review, context.Context, T, T) {}
	}
	if r.checkDeletion == nil {
		r.checkDeletion = func(*admitter, context.Context, T, admission.Attributes) error { return nil }
	}
	return r
}

// define erases the type of a row.
func define[T apiObject](typed row[T]) kind {
	typed = typed.withDefaults()
	erased := row[apiObject]{
		plural:               typed.plural,
		shortNames:           typed.shortNames,
		about:                typed.about,
		namespaced:           typed.namespaced,
		needsResourceVersion: typed.needsResourceVersion,
		versions:             typed.versions,
		subresources:         typed.subresources,
		fields:               map[string]func(apiObject) string{},

		mutate: func(a *admitter, ctx context.Context, o, old apiObject, request admission.Attributes) error {
			return typed.mutate(a, ctx, as[T](o), as[T](old), request)
		},
		prepare:       func(o, old apiObject) { typed.prepare(as[T](o), as[T](old)) },
		setGeneration: func(o, old apiObject) { typed.setGeneration(as[T](o), as[T](old)) },
		validateSpec:  func(o apiObject) field.ErrorList { return typed.validateSpec(as[T](o)) },
		validate:      func(o, old apiObject) field.ErrorList { return typed.validate(as[T](o), as[T](old)) },
		warn:          func(o apiObject) []string { return typed.warn(as[T](o)) },
		review: func(r *review, ctx context.Context, o, old apiObject) {
			typed.review(r, ctx, as[T](o), as[T](old))
		},
		checkDeletion: func(a *admitter, ctx context.Context, o apiObject, request admission.Attributes) error {
			return typed.checkDeletion(a, ctx, as[T](o), request)
		},
	}
	for name, read := range typed.fields {
		erased.fields[name] = func(o apiObject) string { return read(o.(T)) }
	}
	for _, c := range typed.columns {
		cell := func(o apiObject) string { return c.cell(o.(T)) }
		erased.columns = append(erased.columns, column[apiObject]{name: c.name, cell: cell, wide: c.wide})
	}
	return kind{row: erased, goType: reflect.TypeFor[T]().Elem()}
}

// as converts an object to its type, and gives nil for an absent object.
func as[T apiObject](o runtime.Object) T {
	typed, _ := o.(T)
	return typed
}

func (k kind) name() string { return k.goType.Name() }

func (k kind) resource() schema.GroupResource {
	return k.versions[0].WithResource(k.plural).GroupResource()
}

func (k kind) blank() apiObject { return reflect.New(k.goType).Interface().(apiObject) }

func (k kind) hasStatus() bool {
	_, found := k.goType.FieldByName("Status")
	return found
}

// copyStatus does nothing for a kind without a status.
func copyStatus(to, from apiObject) {
	if status := reflect.ValueOf(to).Elem().FieldByName("Status"); status.IsValid() {
		status.Set(reflect.ValueOf(from).Elem().FieldByName("Status"))
	}
}

func sameSpec(o, old apiObject) bool { return same(specOf(o), specOf(old)) }

// specOf returns the object without metadata and status. Some kinds, such as
// the bindings, keep their spec in top-level fields.
func specOf(o apiObject) apiObject {
	spec := reflect.New(reflect.TypeOf(o).Elem())
	spec.Elem().Set(reflect.ValueOf(o).Elem())
	for _, name := range []string{"TypeMeta", "ObjectMeta", "Status"} {
		if f := spec.Elem().FieldByName(name); f.IsValid() {
			f.SetZero()
		}
	}
	return spec.Interface().(apiObject)
}
