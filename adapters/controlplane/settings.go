package controlplane

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/espalier-project/espalier/adapters/internal/servicerange"
	"github.com/espalier-project/espalier/domain/shoot"
)

// optionalGroups are the stable API groups that a cluster can do without.
var optionalGroups = []string{"autoscaling", "batch"}

// problem is a setting that a control plane would not take.
type problem struct {
	err *field.Error
	// cause stays the same through edits that leave the setting alone, such as an upgrade or a new order of plugins.
	cause string
}

// CheckSettings lists the settings that a control plane would refuse. The version must be one that CanRun.
func CheckSettings(s shoot.Settings, version string) field.ErrorList {
	return CheckSettingsChange(s, version, shoot.Settings{}, "")
}

// CheckSettingsChange is CheckSettings without the problems that the old settings had at the old version. So a
// cluster that was accepted under laxer rules keeps running, and can be edited, upgraded and repaired.
func CheckSettingsChange(s shoot.Settings, version string, old shoot.Settings, oldVersion string) field.ErrorList {
	known := sets.New[string]()
	if CanRun(oldVersion) {
		for _, p := range problemsOf(old, minorOf(oldVersion)) {
			known.Insert(p.cause)
		}
	}
	var errs field.ErrorList
	for _, p := range problemsOf(s, minorOf(version)) {
		if !known.Has(p.cause) {
			errs = append(errs, p.err)
		}
	}
	return errs
}

func problemsOf(s shoot.Settings, minor int) []problem {
	kubernetes := field.NewPath("spec", "kubernetes")
	api := kubernetes.Child("kubeAPIServer")
	return slices.Concat(
		chosenGates(s.APIServerGates).check(api.Child("featureGates"), minor),
		chosenGates(s.ControllerManagerGates).check(kubernetes.Child("kubeControllerManager", "featureGates"), minor),
		checkSwitches(s.RuntimeConfig, api.Child("runtimeConfig"), minor, apiProblem),
		checkPlugins(s.AdmissionPlugins, api.Child("admissionPlugins")),
		checkServiceRange(s, minor),
	)
}

// switchCheck says why a feature gate or an API cannot be switched on or off in a minor. It returns "" if it can.
type switchCheck func(name string, on bool, minor int) string

func checkSwitches(switches map[string]bool, path *field.Path, minor int, check switchCheck) []problem {
	var problems []problem
	for _, name := range slices.Sorted(maps.Keys(switches)) {
		if why := check(name, switches[name], minor); why != "" {
			err := field.Invalid(path.Key(name), switches[name], why)
			cause := strings.ReplaceAll(err.Error(), fmt.Sprintf("Kubernetes 1.%d", minor), "")
			problems = append(problems, problem{err: err, cause: cause})
		}
	}
	return problems
}

func checkServiceRange(s shoot.Settings, minor int) []problem {
	why := servicerange.Problem(s.ServiceRange)
	// While it writes to its old allocator, kube-apiserver keeps a bitmap of the whole range.
	const largestBitmap = 12
	prefix, _ := netip.ParsePrefix(s.ServiceRange) // One that is not IPv4 is not used.
	hasBitmap := !chosenGates(s.APIServerGates).isOn("DisableAllocatorDualWrite", minor)
	if hasBitmap && prefix.Addr().Is4() && prefix.Bits() < largestBitmap {
		why = fmt.Sprintf("must be no larger than /%d while the feature gate DisableAllocatorDualWrite is off", largestBitmap)
	}
	if why == "" {
		return nil
	}
	err := field.Invalid(field.NewPath("spec", "networking", "services"), s.ServiceRange, why)
	return []problem{{err: err, cause: err.Error()}}
}

// apiProblem takes api/alpha, api/beta, a built-in group/version, or group/version/resource.
func apiProblem(key string, on bool, minor int) string {
	if key == "api/alpha" || key == "api/beta" {
		return ""
	}
	for kind := range scheme.Scheme.AllKnownTypes() {
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		version := kind.GroupVersion().String()
		if key != version && key != version+"/"+resource.Resource {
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
	introduction, known := blank.(interface{ APILifecycleIntroduced() (int, int) })
	if !known {
		return false
	}
	if removal, ok := blank.(interface{ APILifecycleRemoved() (int, int) }); ok {
		if _, removed := removal.APILifecycleRemoved(); minor >= removed {
			return false
		}
	}
	_, introduced := introduction.APILifecycleIntroduced()
	return minor >= introduced
}
