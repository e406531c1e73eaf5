package controlplane

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/espalier-project/espalier/domain/shoot"
)

// Only names from these lists reach a command line, so no text from a Shoot can
// add a flag or name a file.
var (
	// optionalPlugins may be switched on or off.
	optionalPlugins = []string{
		"AlwaysPullImages", "CertificateApproval", "CertificateSigning", "CertificateSubjectRestriction", "DefaultIngressClass",
		"DefaultStorageClass", "DefaultTolerationSeconds", "DenyServiceExternalIPs", "EventRateLimit", "ExtendedResourceToleration",
		"LimitPodHardAntiAffinityTopology", "LimitRanger", "MutatingAdmissionPolicy", "NamespaceAutoProvision", "NamespaceExists",
		"OwnerReferencesPermissionEnforcement", "PersistentVolumeClaimResize", "PodNodeSelector", "PodTolerationRestriction",
		"ResourceQuota", "RuntimeClass", "ServiceAccount", "TaintNodesByCondition", "ValidatingAdmissionPolicy",
	}
	// requiredPlugins may only be switched on.
	requiredPlugins = []string{
		"MutatingAdmissionWebhook", "NamespaceLifecycle", "NodeRestriction", "PodSecurity", "Priority", "StorageObjectInUseProtection", "ValidatingAdmissionWebhook",
	}
	// configurablePlugins have a configuration that cannot name a file.
	configurablePlugins = []string{"EventRateLimit", "PodNodeSelector", "PodSecurity", "PodTolerationRestriction", "ResourceQuota"}
	// optionalGroups are the stable API groups that a cluster can do without.
	optionalGroups = []string{"autoscaling", "batch"}
)

// gate is the life of a feature gate, in minor versions.
type gate struct {
	since, lockedSince int
	lockedTo           bool
}

// CheckSettings lists the settings that a control plane of a version that CanRun would not take.
func CheckSettings(s shoot.Settings, version string) field.ErrorList {
	minor, kubernetes := minorOf(version), field.NewPath("spec", "kubernetes")
	api := kubernetes.Child("kubeAPIServer")
	errs := slices.Concat(
		checkSwitches(s.APIServerGates, api.Child("featureGates"), minor, gateProblem),
		checkSwitches(s.ControllerManagerGates, kubernetes.Child("kubeControllerManager", "featureGates"), minor, gateProblem),
		checkSwitches(s.RuntimeConfig, api.Child("runtimeConfig"), minor, apiProblem),
	)
	for i, plugin := range s.AdmissionPlugins {
		switch at := api.Child("admissionPlugins").Index(i); {
		case slices.ContainsFunc(s.AdmissionPlugins[:i], func(earlier shoot.AdmissionPlugin) bool { return earlier.Name == plugin.Name }):
			errs = append(errs, field.Duplicate(at.Child("name"), plugin.Name))
		case !slices.Contains(optionalPlugins, plugin.Name) && !slices.Contains(requiredPlugins, plugin.Name):
			errs = append(errs, field.NotSupported(at.Child("name"), plugin.Name, slices.Concat(optionalPlugins, requiredPlugins)))
		case plugin.Disabled && slices.Contains(requiredPlugins, plugin.Name):
			errs = append(errs, field.Forbidden(at.Child("disabled"), "every cluster needs this plugin"))
		case plugin.Config != "" && !slices.Contains(configurablePlugins, plugin.Name):
			errs = append(errs, field.Forbidden(at.Child("config"), "only these plugins take one: "+strings.Join(configurablePlugins, ", ")))
		}
	}
	return errs
}

func checkSwitches(switches map[string]bool, path *field.Path, minor int, problem func(name string, on bool, minor int) string) field.ErrorList {
	var errs field.ErrorList
	for _, name := range slices.Sorted(maps.Keys(switches)) {
		if why := problem(name, switches[name], minor); why != "" {
			errs = append(errs, field.Invalid(path.Key(name), switches[name], why))
		}
	}
	return errs
}

func gateProblem(name string, on bool, minor int) string {
	switch g, known := gates[name]; {
	case !known || minor < g.since:
		return fmt.Sprintf("Kubernetes 1.%d has no such feature gate", minor)
	case name == "MutatingAdmissionPolicy" && on && minor < 36:
		// The embedded plugin waits for ever for an API version that these minors lack.
		return "it works on this Seed only from Kubernetes 1.36"
	case g.lockedSince != 0 && minor >= g.lockedSince && on != g.lockedTo:
		return fmt.Sprintf("it is locked to %t in Kubernetes 1.%d", g.lockedTo, minor)
	}
	return ""
}

// apiProblem takes api/alpha, api/beta, a built-in group/version, or group/version/resource.
func apiProblem(key string, on bool, minor int) string {
	if key == "api/alpha" || key == "api/beta" {
		return ""
	}
	for kind := range scheme.Scheme.AllKnownTypes() {
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		if version := kind.GroupVersion().String(); key != version && key != version+"/"+resource.Resource {
			continue
		}
		if blank, err := scheme.Scheme.New(kind); err != nil || !servedIn(blank, minor) {
			continue
		}
		prerelease := strings.Contains(kind.Version, "alpha") || strings.Contains(kind.Version, "beta")
		if !on && !prerelease && !slices.Contains(optionalGroups, kind.Group) {
			return "every cluster needs this API"
		}
		return ""
	}
	return fmt.Sprintf("Kubernetes 1.%d has no such API", minor)
}

func servedIn(blank runtime.Object, minor int) bool {
	born, dated := blank.(interface{ APILifecycleIntroduced() (int, int) })
	if !dated {
		return false
	}
	if mortal, ok := blank.(interface{ APILifecycleRemoved() (int, int) }); ok {
		if _, removed := mortal.APILifecycleRemoved(); minor >= removed {
			return false
		}
	}
	_, introduced := born.APILifecycleIntroduced()
	return minor >= introduced
}
