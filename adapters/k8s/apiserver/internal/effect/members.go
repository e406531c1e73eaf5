package effect

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// member is a field of one of Gardener's types, with what the tables say of it.
type member struct {
	name string
	// index is for reflect.Value.FieldByIndex.
	index       []int
	takesEffect bool
	warning     string
}

// membersByType caches the results of settingsOf, by reflect.Type.
var membersByType sync.Map

// settingsOf returns the fields of a struct that a user sets: all but the metadata and the status. They are sorted.
func settingsOf(t reflect.Type) []member {
	if cached, found := membersByType.Load(t); found {
		return cached.([]member)
	}
	members := slices.DeleteFunc(jsonFields(t), func(m member) bool { return m.name == "metadata" || m.name == "status" })
	for i, m := range members {
		e, found := listed()[t.Name()][m.name]
		members[i].takesEffect, members[i].warning = found, e.Warning
	}
	slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	membersByType.Store(t, members)
	return members
}

// jsonFields returns the fields that a struct has in JSON, where those of an inline struct are its own.
func jsonFields(t reflect.Type) []member {
	var members []member
	for i := range t.NumField() {
		f := t.Field(i)
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case name == "-" || f.Type == reflect.TypeFor[metav1.TypeMeta]():
		case name == "" && f.Anonymous:
			for _, inner := range jsonFields(f.Type) {
				members = append(members, member{name: inner.name, index: append([]int{i}, inner.index...)})
			}
		default:
			members = append(members, member{name: name, index: []int{i}})
		}
	}
	return members
}

// isGardeners reports whether the tables judge a value field by field. Kubernetes' own types, such as a reference or
// a selector, take effect as a whole or not at all.
func isGardeners(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && strings.HasPrefix(t.PkgPath(), "github.com/gardener/")
}

// isListOfGardeners is isGardeners for the items of a list.
func isListOfGardeners(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && isGardeners(t.Elem())
}

// isAbsent reports whether a manifest has left a field out. A plain false or 0 may have been written.
func isAbsent(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Pointer:
		return v.IsNil()
	case reflect.Slice, reflect.Map, reflect.String:
		return v.Len() == 0
	default:
		return false
	}
}
