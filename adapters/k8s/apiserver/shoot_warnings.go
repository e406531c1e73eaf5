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

// honoured are the fields of a Shoot's spec that take effect. Listing these, and
// not the others, makes a field that Gardener adds later give a warning too.
var honoured = []string{
	"cloudProfile", "cloudProfileName", "credentialsBindingName", "secretBindingName", "region", "purpose", "seedName", "schedulerName", "seedSelector", "tolerations",
	"provider", "hibernation", "networking", "dns", "extensions", "resources",
	"maintenance.timeWindow", "maintenance.confineSpecUpdateRollout", "maintenance.autoUpdate.kubernetesVersion",
	"kubernetes.version", "kubernetes.kubeControllerManager.featureGates",
	"kubernetes.kubeAPIServer.featureGates", "kubernetes.kubeAPIServer.runtimeConfig", "kubernetes.kubeAPIServer.admissionPlugins",
}

// ignoredSettings warns of each field that differs from its default to no effect.
func ignoredSettings(s *core.Shoot) []string {
	given := external(s)
	plain := &gardenv1beta1.Shoot{ObjectMeta: given.ObjectMeta, Spec: gardenv1beta1.ShootSpec{
		Provider: gardenv1beta1.Provider{Workers: given.Spec.Provider.Workers}, SecretBindingName: cmp.Or(given.Spec.SecretBindingName, given.Spec.CredentialsBindingName),
	}}
	gardenv1beta1.SetObjectDefaults_Shoot(plain)
	ignored := differences("", fieldsOf(&given.Spec), fieldsOf(&plain.Spec))
	if strings.Contains(value(value(s.Spec.Networking).Services), ":") {
		ignored = append(ignored, "networking.services")
	}
	for i, plugin := range value(s.Spec.Kubernetes.KubeAPIServer).AdmissionPlugins {
		if plugin.KubeconfigSecretName != nil {
			ignored = append(ignored, fmt.Sprintf("kubernetes.kubeAPIServer.admissionPlugins[%d].kubeconfigSecretName", i))
		}
	}
	warnings := convert(ignored, func(path string) string { return "spec." + path + " has no effect in Espalier" })
	if len(s.Spec.Provider.Workers) > 0 {
		warnings = append(warnings, "spec.provider.workers: extensions get these pools, but Espalier installs no node agent, so no node joins the cluster")
	}
	if !controlplane.CanRun(s.Spec.Kubernetes.Version) {
		warnings = append(warnings, fmt.Sprintf("spec.kubernetes.version: Espalier runs only the minors of %v", controlplane.KubernetesVersions()))
	}
	return warnings
}

func fieldsOf(spec *gardenv1beta1.ShootSpec) map[string]any {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
	utilruntime.Must(err)
	return fields
}

func differences(prefix string, given, plain map[string]any) []string {
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(given)) {
		children, isMap := given[name].(map[string]any)
		defaults, hasDefaults := plain[name].(map[string]any)
		leadsToHonoured := slices.ContainsFunc(honoured, func(path string) bool { return strings.HasPrefix(path, prefix+name+".") })
		switch {
		case slices.Contains(honoured, prefix+name), reflect.DeepEqual(given[name], plain[name]):
		case isMap && (hasDefaults || leadsToHonoured):
			paths = append(paths, differences(prefix+name+".", children, defaults)...)
		default:
			paths = append(paths, prefix+name)
		}
	}
	return paths
}
