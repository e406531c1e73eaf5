package controlplane

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/domain/shoot"
)

// Only names from these lists reach a command line, so no text from a Shoot can
// add a flag or name a file.
var (
	// optionalPlugins may be switched on or off.
	optionalPlugins = []string{
		"AlwaysPullImages",
		"CertificateApproval",
		"CertificateSigning",
		"CertificateSubjectRestriction",
		"DefaultIngressClass",
		"DefaultStorageClass",
		"DefaultTolerationSeconds",
		"DenyServiceExternalIPs",
		"EventRateLimit",
		"ExtendedResourceToleration",
		"LimitPodHardAntiAffinityTopology",
		"LimitRanger",
		"MutatingAdmissionPolicy",
		"NamespaceAutoProvision",
		"NamespaceExists",
		"OwnerReferencesPermissionEnforcement",
		"PersistentVolumeClaimResize",
		"PodNodeSelector",
		"PodTolerationRestriction",
		"ResourceQuota",
		"RuntimeClass",
		"ServiceAccount",
		"TaintNodesByCondition",
		"ValidatingAdmissionPolicy",
	}
	// requiredPlugins may only be switched on.
	requiredPlugins = []string{
		"MutatingAdmissionWebhook",
		"NamespaceLifecycle",
		"NodeRestriction",
		"PodSecurity",
		"Priority",
		"StorageObjectInUseProtection",
		"ValidatingAdmissionWebhook",
	}
	// configurablePlugins have a configuration that cannot name a file, and a check for it.
	configurablePlugins = map[string]func(config []byte) error{
		"EventRateLimit":           checkEventRateLimit,
		"PodNodeSelector":          checkPodNodeSelector,
		"PodSecurity":              checkPodSecurity,
		"PodTolerationRestriction": checkPodTolerationRestriction,
		"ResourceQuota":            checkResourceQuota,
	}
)

func checkPlugins(plugins []shoot.AdmissionPlugin, path *field.Path) []problem {
	var problems []problem
	seen := map[string]shoot.AdmissionPlugin{}
	for i, plugin := range plugins {
		earlier, isRepeated := seen[plugin.Name]
		if isRepeated && earlier == plugin { // An exact repetition contradicts nothing.
			continue
		}
		if isRepeated {
			err := field.Duplicate(path.Index(i).Child("name"), plugin.Name)
			problems = append(problems, problem{err: err, cause: "twice " + plugin.Name})
		} else if err := checkPlugin(plugin, path.Index(i)); err != nil {
			cause := fmt.Sprintf("plugin %s, disabled %t: %s", plugin.Name, plugin.Disabled, canonical(plugin.Config))
			problems = append(problems, problem{err: err, cause: cause})
		}
		seen[plugin.Name] = plugin
	}
	return problems
}

func checkPlugin(plugin shoot.AdmissionPlugin, at *field.Path) *field.Error {
	checkConfig, configurable := configurablePlugins[plugin.Name]
	switch {
	case !slices.Contains(optionalPlugins, plugin.Name) && !slices.Contains(requiredPlugins, plugin.Name):
		return field.NotSupported(at.Child("name"), plugin.Name, slices.Concat(optionalPlugins, requiredPlugins))
	case plugin.Disabled && slices.Contains(requiredPlugins, plugin.Name):
		return field.Forbidden(at.Child("disabled"), "every cluster needs this plugin")
	case plugin.Config != "" && !configurable:
		names := slices.Sorted(maps.Keys(configurablePlugins))
		return field.Forbidden(at.Child("config"), "only these plugins take one: "+strings.Join(names, ", "))
	case plugin.Disabled:
		return nil
	case plugin.Config == "" && plugin.Name == "EventRateLimit":
		return field.Required(at.Child("config"), "EventRateLimit cannot start without limits")
	case plugin.Config == "":
		return nil
	}
	if err := checkConfig([]byte(plugin.Config)); err != nil {
		return field.Invalid(at.Child("config"), field.OmitValueType{}, err.Error())
	}
	return nil
}

// canonical sorts the keys of JSON. A patch of any other field of a Shoot may put them in another order.
func canonical(config string) string {
	var parsed any
	if json.Unmarshal([]byte(config), &parsed) != nil {
		return config
	}
	text, _ := json.Marshal(parsed) // What was JSON can be JSON again.
	return string(text)
}
