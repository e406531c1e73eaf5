package apiserver

import (
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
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
	setDefaults := func(plain runtime.Object) {
		if shoot, isShoot := plain.(*gardenv1beta1.Shoot); isShoot {
			addDefaultsOfAdmission(shoot)
		}
		scheme.Default(plain)
	}
	return append(effect.Warnings(served, setDefaults), s.kind.warn(o)...)
}
