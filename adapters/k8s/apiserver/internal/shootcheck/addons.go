package shootcheck

import (
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

func addons(spec *core.ShootSpec) field.ErrorList {
	path, chosen := specPath.Child("addons"), check.Value(spec.Addons)
	errs := check.ForbiddenIf(check.Value(chosen.NginxIngress).Enabled, path.Child("nginxIngress", "enabled"),
		"this addon has been retired; install an ingress controller in the cluster instead")
	dashboard := check.Value(chosen.KubernetesDashboard)
	if !dashboard.Enabled {
		return errs
	}
	at := path.Child("kubernetesDashboard")
	forEvaluation := spec.Purpose == nil || *spec.Purpose == core.ShootPurposeEvaluation
	return slices.Concat(errs,
		check.ForbiddenIf(!forEvaluation, at.Child("enabled"), "only a Shoot with the purpose evaluation can have addons"),
		check.OptionalOneOf(dashboard.AuthenticationMode, at.Child("authenticationMode"),
			core.KubernetesDashboardAuthModeToken),
	)
}

// coreDNS leaves out the mode of autoscaling, because defaulting replaces one that is unknown.
func coreDNS(settings core.CoreDNS) field.ErrorList {
	path := specPath.Child("systemComponents", "coreDNS", "rewriting", "commonSuffixes")
	suffixes := check.Value(settings.Rewriting).CommonSuffixes
	withoutDot := func(suffix string) string { return strings.TrimPrefix(suffix, ".") }
	return slices.Concat(
		check.Unique(suffixes, path, withoutDot),
		check.Each(suffixes, path, func(suffix string, at *field.Path) field.ErrorList {
			domain := withoutDot(suffix)
			valid := strings.Contains(domain, ".") && len(validation.IsDNS1123Subdomain(strings.TrimSuffix(domain, "."))) == 0
			return check.InvalidIf(!valid, at, suffix, "must be a domain with a dot in it, such as .example.com")
		}),
	)
}
