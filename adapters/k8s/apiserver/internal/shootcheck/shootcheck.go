// Package shootcheck has the rules for a Shoot by itself: for its spec without the machines, and for a change of it.
package shootcheck

import (
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var (
	specPath       = field.NewPath("spec")
	kubernetesPath = specPath.Child("kubernetes")
	providerPath   = specPath.Child("provider")
)

// Spec checks a Shoot's spec.
func Spec(s *core.Shoot) field.ErrorList {
	spec := &s.Spec
	return slices.Concat(
		provider(spec.Provider),
		check.Required(spec.Region, specPath.Child("region")),
		check.Text(spec.Kubernetes.Version, isVersion, versionPath),
		purpose(spec.Purpose, s.Namespace),
		bindings(spec),
		placement(spec),
		highAvailability(check.Value(spec.ControlPlane)),
		networking(spec),
		dns(spec),
		extensions(spec.Extensions),
		resources(spec.Resources),
		addons(spec),
		coreDNS(check.Value(check.Value(spec.SystemComponents).CoreDNS)),
		maintenance(check.Value(spec.Maintenance)),
		alerting(check.Value(check.Value(spec.Monitoring).Alerting)),
		apiServer(spec),
		encryption(spec),
		controllerManager(spec),
		scheduler(check.Value(spec.Kubernetes.KubeScheduler)),
		proxy(check.Value(spec.Kubernetes.KubeProxy)),
		etcd(check.Value(spec.Kubernetes.ETCD)),
		clusterAutoscaler(check.Value(spec.Kubernetes.ClusterAutoscaler)),
		verticalPodAutoscaler(check.Value(spec.Kubernetes.VerticalPodAutoscaler)),
		needsWorkers(spec),
		retiredFields(spec),
	)
}

// Change checks what an update changes in a Shoot's spec.
func Change(s, old *core.Shoot) field.ErrorList {
	spec, was := &s.Spec, &old.Spec
	const why = "a Shoot cannot gain its first workers or lose its last"
	return slices.Concat(
		check.Immutable(spec.Region, was.Region, specPath.Child("region")),
		check.Immutable(spec.Provider.Type, was.Provider.Type, providerPath.Child("type")),
		check.ForbiddenIf(hasWorkers(spec) != hasWorkers(was), providerPath.Child("workers"), why),
		versionChange(spec.Kubernetes.Version, was.Kubernetes.Version),
		bindingChange(spec, was),
		placementChange(spec, was),
		highAvailabilityChange(s, old),
		networkingChange(s, old),
		dnsChange(spec, was),
		encryptionChange(s, old),
		nodeMaskChange(spec, was),
	)
}

func provider(p core.Provider) field.ErrorList {
	return slices.Concat(
		check.Text(p.Type, validation.IsDNS1123Label, providerPath.Child("type")),
		check.ExternalVersion(p.InfrastructureConfig, providerPath.Child("infrastructureConfig")),
		check.ExternalVersion(p.ControlPlaneConfig, providerPath.Child("controlPlaneConfig")),
	)
}

func purpose(chosen *core.ShootPurpose, namespace string) field.ErrorList {
	choices := []core.ShootPurpose{
		core.ShootPurposeEvaluation, core.ShootPurposeTesting, core.ShootPurposeDevelopment, core.ShootPurposeProduction,
	}
	if namespace == constants.GardenNamespace {
		choices = append(choices, core.ShootPurposeInfrastructure)
	}
	return check.OptionalOneOf(chosen, specPath.Child("purpose"), choices...)
}

// optionalText is check.Text for a field that may be left out.
func optionalText(text *string, problems func(string) []string, path *field.Path) field.ErrorList {
	if text == nil {
		return nil
	}
	return check.Text(*text, problems, path)
}

// eachText is check.Text for a list, in which no item may repeat.
func eachText(texts []string, problems func(string) []string, path *field.Path) field.ErrorList {
	errs := check.Distinct(texts, path)
	for i, text := range texts {
		errs = append(errs, check.Text(text, problems, path.Index(i))...)
	}
	return errs
}

// problemIf returns one problem or none, for a function that check.Text takes.
func problemIf(broken bool, problem string) []string {
	if broken {
		return []string{problem}
	}
	return nil
}
