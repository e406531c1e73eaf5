package shootcheck

import (
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var (
	dnsPath          = specPath.Child("dns")
	dnsProvidersPath = dnsPath.Child("providers")
)

// primaryOf returns the index of the provider that makes the Shoot's own records, or -1. A single one need not say so.
func primaryOf(providers []core.DNSProvider) int {
	if len(providers) == 1 && providers[0].Primary == nil {
		return 0
	}
	return slices.IndexFunc(providers, func(p core.DNSProvider) bool { return check.Value(p.Primary) })
}

func dns(spec *core.ShootSpec) field.ErrorList {
	d := check.Value(spec.DNS)
	errs := optionalText(d.Domain, validation.IsDNS1123Subdomain, dnsPath.Child("domain"))
	type account struct {
		dnsType     string
		credentials autoscalingv1.CrossVersionObjectReference
	}
	primary, seen := primaryOf(d.Providers), map[account]bool{}
	for i, p := range d.Providers {
		at := dnsProvidersPath.Index(i)
		credentials := credentialsOf(p)
		used := account{check.Value(p.Type), check.Value(credentials)}
		isPrimary := check.Value(p.Primary) || i == primary && check.Value(p.Type) == core.DNSUnmanaged
		needsDomain := check.Value(p.Primary) && p.Type != nil && *p.Type != core.DNSUnmanaged
		errs = append(errs, slices.Concat(
			optionalText(p.Type, validation.IsValidLabelValue, at.Child("type")),
			dnsCredentials(p, at),
			check.RequiredIf(needsDomain && d.Domain == nil, dnsPath.Child("domain"), "the primary provider needs it"),
			check.ForbiddenIf(i != primary && check.Value(p.Primary), at.Child("primary"), "only one provider can be"),
			check.RequiredIf(!isPrimary && credentials == nil, at.Child("credentialsRef"),
				"only the primary provider can do without"),
			check.ForbiddenIf(credentials != nil && seen[used], at, "an earlier provider has this type and credentials"),
		)...)
		seen[used] = true
	}
	return errs
}

func dnsCredentials(p core.DNSProvider, at *field.Path) field.ErrorList {
	ref, path := credentialsOf(p), at.Child("credentialsRef")
	if ref == nil {
		return nil
	}
	disagrees := p.SecretName != nil && *secretRef(*p.SecretName) != *ref
	return slices.Concat(
		check.OneOf(kindOf(*ref), path, secretKind, workloadIdentityKind),
		check.Text(ref.Name, validation.IsDNS1123Subdomain, path.Child("name")),
		check.ForbiddenIf(disagrees, at.Child("secretName"), "it must name the Secret in credentialsRef, or be left out"),
		check.RequiredIf(p.Type == nil, at.Child("type"), "a provider with credentials needs one"),
		check.ForbiddenIf(check.Value(p.Type) == core.DNSUnmanaged, path, "the type unmanaged takes no credentials"),
	)
}

func dnsChange(spec, was *core.ShootSpec) field.ErrorList {
	d, old := check.Value(spec.DNS), check.Value(was.DNS)
	errs := check.ImmutableOnceSet(d.Domain, old.Domain, dnsPath.Child("domain"))
	if was.DNS != nil && spec.DNS == nil && len(errs) == 0 {
		errs = append(errs, field.Forbidden(dnsPath, "it cannot be removed"))
	}
	before, now := primaryOf(old.Providers), primaryOf(d.Providers)
	// Once the Shoot has a Seed, its primary provider may hold records that no other could delete.
	if was.SeedName == nil || before < 0 {
		return errs
	}
	if now < 0 {
		return append(errs, field.Forbidden(dnsProvidersPath, "a Shoot that has a Seed must keep a primary provider"))
	}
	path := dnsProvidersPath.Index(now).Child("type")
	return append(errs, check.ImmutableOnceSet(d.Providers[now].Type, old.Providers[before].Type, path)...)
}
