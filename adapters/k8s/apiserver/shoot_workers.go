package apiserver

import (
	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/poolcheck"
)

var workersPath = specPath.Child("provider", "workers")

// validateWorkers checks a Shoot's pools and kubelets by themselves.
func validateWorkers(s *core.Shoot) field.ErrorList { return poolcheck.Spec(s.Spec) }

// validateWorkersChange checks what a write does to the pools and kubelets. On creation, old is nil.
func validateWorkersChange(s, old *core.Shoot) field.ErrorList {
	return poolcheck.Change(s.Spec, value(old).Spec)
}

// validateExtensionInputs checks the fields that become the names and labels of the Shoot's extension objects.
func validateExtensionInputs(s *core.Shoot) field.ErrorList {
	workers, extensions := s.Spec.Provider.Workers, specPath.Child("extensions")
	errs := check.Unique(s.Spec.Extensions, extensions, func(e core.Extension) string { return e.Type })
	for i, e := range s.Spec.Extensions {
		errs = append(errs, check.Text(e.Type, isTypeName, extensions.Index(i).Child("type"))...)
	}
	if domain := value(s.Spec.DNS).Domain; domain != nil {
		errs = append(errs, check.Text(*domain, validation.IsDNS1123Subdomain, specPath.Child("dns", "domain"))...)
	}
	if len(workers) > 0 {
		networkType := value(value(s.Spec.Networking).Type)
		errs = append(errs, check.Text(networkType, validation.IsValidLabelValue, networkingPath.Child("type"))...)
	}
	return append(errs, validateWorkers(s)...)
}

func isTypeName(text string) []string {
	return append(validation.IsDNS1123Subdomain(text), validation.IsValidLabelValue(text)...)
}
