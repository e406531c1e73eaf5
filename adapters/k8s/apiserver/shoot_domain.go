package apiserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/domain/shoot"
)

var (
	dnsDomainPath    = specPath.Child("dns", "domain")
	dnsProvidersPath = specPath.Child("dns", "providers")
)

func domainOf(spec core.ShootSpec) string { return value(value(spec.DNS).Domain) }

func isBelow(domain, parent string) bool { return strings.HasSuffix(domain, "."+parent) }

// defaultDomainsAbove returns those of the Seeds' default domains that the domain lies in.
func defaultDomainsAbove(domain string, hosts ...*core.Seed) (parents []string) {
	for _, host := range hosts {
		for _, d := range value(host).Spec.DNS.Defaults {
			if isBelow(domain, d.Domain) {
				parents = append(parents, d.Domain)
			}
		}
	}
	return parents
}

// primaryProvider returns the index of the provider that is marked as primary, or -1.
func primaryProvider(spec core.ShootSpec) int {
	return slices.IndexFunc(value(spec.DNS).Providers, func(p core.DNSProvider) bool { return value(p.Primary) })
}

// wantsDefaultDomain reports whether the Shoot has neither a domain nor a provider of its own for one.
func wantsDefaultDomain(spec core.ShootSpec) bool {
	dns := value(spec.DNS)
	unmanaged := len(dns.Providers) > 0 && value(dns.Providers[0].Type) == core.DNSUnmanaged
	return dns.Domain == nil && primaryProvider(spec) < 0 && !unmanaged
}

func defaultDomain(s *core.Shoot, domain *string) {
	if domain != nil && value(s.Spec.DNS).Domain == nil {
		s.Spec.DNS = &core.DNS{Domain: domain, Providers: value(s.Spec.DNS).Providers}
	}
}

// keepPrimaryProvider marks the primary provider again if an edit has kept it, but dropped the mark.
func keepPrimaryProvider(s *core.Shoot, was core.ShootSpec) {
	if primaryProvider(was) < 0 || primaryProvider(s.Spec) >= 0 {
		return
	}
	primary := was.DNS.Providers[primaryProvider(was)]
	i := slices.IndexFunc(value(s.Spec.DNS).Providers, func(p core.DNSProvider) bool {
		return same(p.Type, primary.Type) && same(p.CredentialsRef, primary.CredentialsRef)
	})
	if i >= 0 {
		s.Spec.DNS.Providers[i].Primary = new(true)
	}
}

// defaultPrimaryProvider gives the first provider the Shoot's own domain. A default domain has the Seed's provider.
func defaultPrimaryProvider(s *core.Shoot, host *core.Seed) {
	providers := value(s.Spec.DNS).Providers
	switch {
	case len(providers) == 0 || primaryProvider(s.Spec) >= 0:
	case value(providers[0].CredentialsRef).Kind == internalSecretKind.Kind:
		// Making it primary puts an InternalSecret to use. That needs the right to read it, and no scheduling checks that.
	case len(defaultDomainsAbove(domainOf(s.Spec), host)) == 0:
		providers[0].Primary = new(true)
	case len(providers) == 1:
		providers[0].Primary = new(false) // The controllers would take an only provider without a mark as primary.
	}
}

// checkShootDomain checks a domain that is new, to the Shoot or to its Seed, and a new primary provider.
func (r *review) checkShootDomain(ctx context.Context, s *core.Shoot, was core.ShootSpec) {
	domain := domainOf(s.Spec)
	isNew := domain != domainOf(was) || !same(s.Spec.SeedName, was.SeedName)
	primary := primaryProvider(s.Spec)
	gainsPrimary := primary >= 0 && (isNew || primaryProvider(was) < 0)
	if domain == "" || !isNew && !gainsPrimary {
		return
	}
	parents := defaultDomainsAbove(domain, r.possibleSeeds(ctx, s)...)
	if gainsPrimary && len(parents) > 0 {
		r.forbid(dnsProvidersPath.Index(primary).Child("primary"),
			"%s is a default domain, whose records the Seed's provider makes", parents[0])
	}
	if isNew && len(parents) > 0 && !gainsPrimary {
		r.checkDefaultDomain(ctx, s, parents)
	}
	if domain != domainOf(was) && len(parents) == 0 {
		r.checkDomainIsFree(ctx, s)
	}
}

// possibleSeeds returns the Shoot's Seed. For a Shoot without one it returns all Seeds, because its domain is not
// checked again when the scheduler places it.
func (r *review) possibleSeeds(ctx context.Context, s *core.Shoot) []*core.Seed {
	if value(s.Spec.SeedName) != "" {
		host, _ := r.seedOf(ctx, s)
		return []*core.Seed{host}
	}
	all, err := listCached[*core.Seed](ctx, r.stores, nil)
	r.ok(err)
	return all
}

// checkDefaultDomain keeps a Shoot from taking another's name in a default domain. That also makes it unique.
func (r *review) checkDefaultDomain(ctx context.Context, s *core.Shoot, parents []string) {
	owner, err := r.projectOf(ctx, s.Namespace)
	if !r.ok(err) || owner == nil {
		return
	}
	domain := domainOf(s.Spec)
	own := convert(parents, func(parent string) string { return shoot.DefaultDomain(s.Name, owner.Name, parent) })
	why := fmt.Sprintf("in the Seed's default domain %s, this Shoot may have only %s", parents[0], own[0])
	r.add(check.InvalidIf(!slices.Contains(own, domain), dnsDomainPath, domain, why))
}

// checkDomainIsFree does not name the other Shoot, which may be in a Project that the caller cannot see.
func (r *review) checkDomainIsFree(ctx context.Context, s *core.Shoot) {
	all, err := listCached[*core.Shoot](ctx, r.stores, nil)
	if !r.ok(err) {
		return
	}
	domain := domainOf(s.Spec)
	collides := func(other *core.Shoot) bool {
		taken := domainOf(other.Spec)
		if taken == "" || other.Name == s.Name && other.Namespace == s.Namespace {
			return false
		}
		return domain == taken || isBelow(domain, taken) || isBelow(taken, domain)
	}
	if slices.ContainsFunc(all, collides) {
		r.forbid(dnsDomainPath, "another Shoot has the domain %q, or one above or below it", domain)
	}
}
