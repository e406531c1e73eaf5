package effect

import (
	"slices"
	"strings"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

var specPath = field.NewPath("spec")

// ignoredValues returns the warnings for fields that take effect, but not with the values that they have.
func ignoredValues(o runtime.Object) []string {
	switch o := o.(type) {
	case *gardenv1beta1.Shoot:
		return slices.Concat(ipv6OfShoot(o.Spec.Networking), ignoredDNSProviders(o.Spec.DNS), nodelessPools(o.Spec.Provider))
	case *gardenv1beta1.Seed:
		return ipv6OfSeed(o.Spec.Networks)
	case *gardenv1beta1.ControllerRegistration:
		return enabledForSeeds(o.Spec.Resources)
	}
	return nil
}

func nodelessPools(p gardenv1beta1.Provider) []string {
	if len(p.Workers) == 0 || p.Type == "local" {
		return nil
	}
	const why = ": unless the provider is simulated, no node joins the cluster, because Espalier installs no node agent"
	return []string{specPath.Child("provider", "workers").String() + why}
}

func ipv6OfShoot(networking *gardenv1beta1.Networking) []string {
	n, at := ptr.Deref(networking, gardenv1beta1.Networking{}), specPath.Child("networking")
	warnings := slices.Concat(
		ipv6Family(at.Child("ipFamilies"), n.IPFamilies),
		ipv6Range(at.Child("nodes"), n.Nodes),
		ipv6Range(at.Child("pods"), n.Pods),
	)
	if isIPv6(n.Services) { // Control planes use their default in its place.
		warnings = append(warnings, noEffect(at.Child("services")))
	}
	return warnings
}

func ipv6OfSeed(n gardenv1beta1.SeedNetworks) []string {
	defaults, at := ptr.Deref(n.ShootDefaults, gardenv1beta1.ShootNetworks{}), specPath.Child("networks")
	return slices.Concat(
		ipv6Family(at.Child("ipFamilies"), n.IPFamilies),
		ipv6Range(at.Child("nodes"), n.Nodes),
		ipv6Range(at.Child("pods"), &n.Pods),
		ipv6Range(at.Child("services"), &n.Services),
		ipv6Range(at.Child("shootDefaults", "pods"), defaults.Pods),
		ipv6Range(at.Child("shootDefaults", "services"), defaults.Services),
	)
}

const onlyIPv4 = ": IPv6 has no effect in Espalier, whose control planes and Services use only IPv4"

func ipv6Family(at *field.Path, families []gardenv1beta1.IPFamily) []string {
	if slices.Contains(families, gardenv1beta1.IPFamilyIPv6) {
		return []string{at.String() + onlyIPv4}
	}
	return nil
}

func ipv6Range(at *field.Path, cidr *string) []string {
	if isIPv6(cidr) {
		return []string{at.String() + onlyIPv4}
	}
	return nil
}

func isIPv6(cidr *string) bool { return strings.Contains(ptr.Deref(cidr, ""), ":") }

// ignoredDNSProviders knows that a Shoot's DNSRecord is made with its primary provider alone, and names one zone.
func ignoredDNSProviders(dns *gardenv1beta1.DNS) []string {
	providers := ptr.Deref(dns, gardenv1beta1.DNS{}).Providers
	var warnings []string
	for i, provider := range providers {
		at := specPath.Child("dns", "providers").Index(i)
		isPrimary := ptr.Deref(provider.Primary, len(providers) == 1)
		switch {
		case !isPrimary:
			warnings = append(warnings, noEffect(at)+", which uses only the primary provider")
		case provider.Zones != nil && len(provider.Zones.Include) > 1:
			warnings = append(warnings, noEffect(at.Child("zones", "include"))+" unless it has exactly one zone")
		}
	}
	return warnings
}

func enabledForSeeds(resources []gardenv1beta1.ControllerResource) []string {
	const why = ": Seeds get the extension installed, but Espalier creates no Extension object for a Seed"
	var warnings []string
	for i, resource := range resources {
		if slices.Contains(resource.AutoEnable, gardenv1beta1.ClusterTypeSeed) {
			warnings = append(warnings, specPath.Child("resources").Index(i).Child("autoEnable").String()+why)
		}
	}
	return warnings
}
