package shootcheck

import (
	"net/netip"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/internal/servicerange"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var (
	networkingPath = specPath.Child("networking")
	familiesPath   = networkingPath.Child("ipFamilies")
	servicesPath   = networkingPath.Child("services")
)

func networking(spec *core.ShootSpec) field.ErrorList {
	n := check.Value(spec.Networking)
	errs := slices.Concat(
		check.IPFamilies(n.IPFamilies, familiesPath),
		ranges(n),
		check.ExternalVersion(n.ProviderConfig, networkingPath.Child("providerConfig")),
	)
	if hasWorkers(spec) {
		errs = append(errs, check.Text(check.Value(n.Type), validation.IsValidLabelValue, networkingPath.Child("type"))...)
	}
	return errs
}

func ranges(n core.Networking) field.ErrorList {
	var errs field.ErrorList
	var given []check.Range
	add := func(name string, cidr *string) {
		if cidr != nil {
			r := check.Range{Path: networkingPath.Child(name), CIDR: *cidr}
			errs = slices.Concat(errs, check.Required(r.CIDR, r.Path), inFamily(r, n.IPFamilies))
			given = append(given, r)
		}
	}
	add("pods", n.Pods)
	add("services", n.Services)
	add("nodes", n.Nodes)
	return append(errs, check.Ranges(given)...)
}

func inFamily(r check.Range, families []core.IPFamily) field.ErrorList {
	prefix, err := netip.ParsePrefix(r.CIDR)
	foreign := core.IsIPv4SingleStack(families) && !prefix.Addr().Is4() ||
		core.IsIPv6SingleStack(families) && prefix.Addr().Unmap().Is4()
	return check.InvalidIf(err == nil && foreign, r.Path, r.CIDR, "must be of a family in "+familiesPath.String())
}

func networkingChange(s, old *core.Shoot) field.ErrorList {
	n, was := check.Value(s.Spec.Networking), check.Value(old.Spec.Networking)
	setsServicesLate := n.Services != nil && was.Services == nil && old.Status.UID != ""
	return slices.Concat(
		check.Immutable(n.Type, was.Type, networkingPath.Child("type")),
		check.ImmutableOnceSet(n.Pods, was.Pods, networkingPath.Child("pods")),
		servicesChange(n.Services, was.Services),
		check.ForbiddenIf(setsServicesLate, servicesPath, "the cluster has been created with the default range"),
		familiesChange(n.IPFamilies, was.IPFamilies),
	)
}

// servicesChange keeps the range of Services fixed, unless kube-apiserver can never have started with it.
func servicesChange(services, old *string) field.ErrorList {
	if servicerange.Problem(check.Value(old)) != "" {
		return nil
	}
	return check.ImmutableOnceSet(services, old, servicesPath)
}

func familiesChange(families, old []core.IPFamily) field.ErrorList {
	beginsWithIPv4 := func(list []core.IPFamily) bool { return len(list) == 0 || list[0] == core.IPFamilyIPv4 }
	allowed := slices.Equal(families, old) || beginsWithIPv4(families) && beginsWithIPv4(old)
	return check.ForbiddenIf(!allowed, familiesPath, "the only changes are between [IPv4] and [IPv4, IPv6]")
}
