package apiserver

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// apiObject is an object of the API module's internal version.
type apiObject interface {
	runtime.Object
	metav1.Object
}

// row describes one kind, whose internal type is T. Only plural, versions and
// about are required. Whether it has a status is read off the type.
type row[T apiObject] struct {
	plural     string
	shortNames []string
	about      string
	namespaced bool
	// needsRevision refuses an update that does not name the resourceVersion.
	needsRevision bool
	// versions are those that serve the kind; the first stores it.
	versions []schema.GroupVersion
	// fields are the field selectors beyond name and namespace.
	fields  map[string]func(T) string
	columns []column[T]

	// prepare puts an object into its stored form. old is nil on creation.
	prepare func(o, old T)
	// holdsBack is true for a change of the spec that is not to raise the generation.
	holdsBack func(o, old T) bool
	// warn says what a write sets to no effect.
	warn func(o T) []string
	// validate checks the object on every write to it or its subresources. old is nil on creation.
	validate func(o, old T) field.ErrorList
}

// column is one of `kubectl get`, between Name and Age.
type column[T apiObject] struct {
	name string
	cell func(T) string
	// wide columns show only with -o wide.
	wide bool
}

// kind is a row with its type erased, so that all fit in one table.
type kind struct {
	row[apiObject]
	goType reflect.Type
}

func define[T apiObject](r row[T]) kind {
	k := kind{goType: reflect.TypeFor[T]().Elem(), row: row[apiObject]{
		plural: r.plural, shortNames: r.shortNames, about: r.about, namespaced: r.namespaced, versions: r.versions, needsRevision: r.needsRevision,
		fields: map[string]func(apiObject) string{},
		prepare: func(o, old apiObject) {
			if r.prepare != nil {
				r.prepare(as[T](o), as[T](old))
			}
		},
		holdsBack: func(o, old apiObject) bool { return r.holdsBack != nil && r.holdsBack(as[T](o), as[T](old)) },
		warn: func(o apiObject) []string {
			if r.warn == nil {
				return nil
			}
			return r.warn(as[T](o))
		},
		validate: func(o, old apiObject) field.ErrorList {
			if r.validate == nil {
				return nil
			}
			return r.validate(as[T](o), as[T](old))
		},
	}}
	for name, value := range r.fields {
		k.fields[name] = func(o apiObject) string { return value(o.(T)) }
	}
	for _, c := range r.columns {
		k.columns = append(k.columns, column[apiObject]{name: c.name, wide: c.wide, cell: func(o apiObject) string { return c.cell(o.(T)) }})
	}
	return k
}

// as returns nil for an absent object.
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

// copyStatus does nothing for a kind without one.
func copyStatus(to, from apiObject) {
	if status := reflect.ValueOf(to).Elem().FieldByName("Status"); status.IsValid() {
		status.Set(reflect.ValueOf(from).Elem().FieldByName("Status"))
	}
}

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
