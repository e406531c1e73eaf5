package apiserver

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/espalier-project/espalier/adapters/controlplane"
)

// effectiveFields are the fields of a Shoot's spec that take effect. Listing these, and
// not the others, makes a field that Gardener adds later give a warning too.
var effectiveFields = []string{
	"cloudProfile",
	"cloudProfileName",
	"credentialsBindingName",
	"dns",
	"extensions",
	"hibernation",
	"kubernetes.kubeAPIServer.admissionPlugins",
	"kubernetes.kubeAPIServer.featureGates",
	"kubernetes.kubeAPIServer.runtimeConfig",
	"kubernetes.kubeControllerManager.featureGates",
	"kubernetes.version",
	"maintenance.autoUpdate.kubernetesVersion",
	"maintenance.confineSpecUpdateRollout",
	"maintenance.timeWindow",
	"networking",
	"provider",
	"purpose",
	"region",
	"resources",
	"schedulerName",
	"secretBindingName",
	"seedName",
	"seedSelector",
	"tolerations",
}

// shootWarnings tells the user what the spec asks for and will not get.
func shootWarnings(s *core.Shoot) []string {
	var warnings []string
	for _, path := range ignoredFields(s) {
		warnings = append(warnings, "spec."+path+" has no effect in Espalier")
	}
	if len(s.Spec.Provider.Workers) > 0 {
		warnings = append(warnings, "spec.provider.workers: extensions get these pools, "+
			"but Espalier installs no node agent, so no node joins the cluster")
	}
	if !controlplane.CanRun(s.Spec.Kubernetes.Version) {
		const warning = "spec.kubernetes.version: Espalier runs only the minors of %v"
		warnings = append(warnings, fmt.Sprintf(warning, controlplane.KubernetesVersions()))
	}
	return warnings
}

// ignoredFields returns the path of each field of the spec that differs from its default and has no effect.
func ignoredFields(s *core.Shoot) []string {
	given := external(s)
	// Gardener's defaults depend on whether the Shoot has workers and credentials.
	defaulted := &gardenv1beta1.Shoot{ObjectMeta: given.ObjectMeta}
	defaulted.Spec.Provider.Workers = given.Spec.Provider.Workers
	defaulted.Spec.SecretBindingName = cmp.Or(given.Spec.SecretBindingName, given.Spec.CredentialsBindingName)
	atCreation := &core.Shoot{Spec: core.ShootSpec{Provider: s.Spec.Provider}}
	defaultNewShoot(atCreation)
	defaulted.Spec.Maintenance = external(atCreation).Spec.Maintenance
	defaulted.Spec.Kubernetes = external(atCreation).Spec.Kubernetes
	gardenv1beta1.SetObjectDefaults_Shoot(defaulted)

	ignored := ineffectiveDifferences("", fieldsOf(&given.Spec), fieldsOf(&defaulted.Spec))
	if strings.Contains(servicesRange(s.Spec).CIDR, ":") { // Control planes use their default in place of IPv6.
		ignored = append(ignored, "networking.services")
	}
	for i, plugin := range value(s.Spec.Kubernetes.KubeAPIServer).AdmissionPlugins {
		if plugin.KubeconfigSecretName != nil {
			const path = "kubernetes.kubeAPIServer.admissionPlugins[%d].kubeconfigSecretName"
			ignored = append(ignored, fmt.Sprintf(path, i))
		}
	}
	return ignored
}

func fieldsOf(spec *gardenv1beta1.ShootSpec) map[string]any {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
	utilruntime.Must(err)
	return fields
}

// ineffectiveDifferences returns the paths, outside effectiveFields, at which given differs from defaults.
func ineffectiveDifferences(prefix string, given, defaults map[string]any) []string {
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(given)) {
		path := prefix + name
		if slices.Contains(effectiveFields, path) || reflect.DeepEqual(given[name], defaults[name]) {
			continue
		}
		children, isMap := given[name].(map[string]any)
		childDefaults, hasDefaults := defaults[name].(map[string]any)
		hasEffectiveChild := slices.ContainsFunc(effectiveFields, func(effective string) bool {
			return strings.HasPrefix(effective, path+".")
		})
		if isMap && (hasDefaults || hasEffectiveChild) {
			paths = append(paths, ineffectiveDifferences(path+".", children, childDefaults)...)
		} else {
			paths = append(paths, path)
		}
	}
	return paths
}
