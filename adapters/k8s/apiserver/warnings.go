package apiserver

import (
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/effect"
)

// warnings tells the user what a new or changed spec asks for and will not get.
func (s strategy) warnings(o apiObject) []string {
	scheme := s.ObjectTyper.(*runtime.Scheme)
	served, err := scheme.ConvertToVersion(o, s.kind.versions[0])
	if err != nil {
		return nil // Storing the object needs the same conversion, and reports its error.
	}
	withDefaults := func(plain runtime.Object) runtime.Object {
		scheme.Default(plain)
		return plain
	}
	return append(effect.Warnings(served, withDefaults), s.kind.warn(o)...)
}
