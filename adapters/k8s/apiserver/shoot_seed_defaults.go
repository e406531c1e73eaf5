package apiserver

import (
	"cmp"
	"context"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/storage/names"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/seedcheck"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/shootcheck"
	"github.com/espalier-project/espalier/domain/shoot"
)

// bindShoot copies what a write to shoots/binding may change: the Seed, and the defaults that come with it.
func bindShoot(to, from apiObject) {
	s, bound := to.(*core.Shoot), from.(*core.Shoot)
	if value(s.Spec.SeedName) == value(bound.Spec.SeedName) {
		return
	}
	old := s.DeepCopy()
	s.Spec.SeedName = bound.Spec.SeedName
	if s.Annotations[shoot.ConfirmSeedIsOff] == value(s.Spec.SeedName) { // It must not count for a later move.
		delete(s.Annotations, shoot.ConfirmSeedIsOff)
	}
	networking, dns := value(bound.Spec.Networking), value(bound.Spec.DNS)
	defaultPods(s, networking.Pods)
	defaultServices(s, networking.Services)
	defaultDomain(s, dns.Domain)
	if own := value(s.Spec.DNS).Providers; len(own) > 0 && len(dns.Providers) > 0 && primaryProvider(s.Spec) < 0 {
		own[0].Primary = dns.Providers[0].Primary
	}
	labelWithSeed(s)
	if editOf(s, old).RaisesGeneration() {
		s.Generation++
	}
}

// labelWithSeed lets a Seed's controllers select their Shoots.
func labelWithSeed(s *core.Shoot) { labelWithSeedName(s, value(s.Spec.SeedName)) }

// defaultFromSeed fills in what comes from a Shoot's Seed. A Shoot that stays on its Seed only gets back what the edit
// has dropped, as when its first manifest replaces it.
func (a *admitter) defaultFromSeed(ctx context.Context, s, old *core.Shoot, request admission.Attributes) error {
	was := value(old).Spec
	arrives, dnsEdited := was.SeedName == nil, !same(s.Spec.DNS, was.DNS)
	if value(s.Spec.SeedName) == "" || !arrives && !dnsEdited && same(s.Spec.Networking, was.Networking) {
		return nil
	}
	host, err := get[*core.Seed](ctx, a.stores, "", *s.Spec.SeedName)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	apply := func(fill func(*core.Shoot)) {
		// The scheduler cannot correct a refused Shoot, so a scheduling skips a default that would make the Shoot invalid.
		if !isScheduling(s, request) || a.staysValid(s, old, fill) {
			fill(s)
		}
	}
	ranges := value(host.Spec.Networks.ShootDefaults)
	if arrives || value(was.Networking).Pods != nil {
		apply(func(s *core.Shoot) { defaultPods(s, ofOwnFamily(s, ranges.Pods)) })
	}
	if arrives || value(was.Networking).Services != nil {
		apply(func(s *core.Shoot) { defaultServices(s, ofOwnFamily(s, ranges.Services)) })
	}
	if arrives || domainOf(was) != "" {
		domain, err := a.domainFromSeed(ctx, s, host)
		if err != nil {
			return err
		}
		apply(func(s *core.Shoot) { defaultDomain(s, domain) })
	}
	markPrimary := func(s *core.Shoot) { defaultPrimaryProvider(s, host) }
	// Marking a stored provider as primary could make the Shoot invalid, and so block its scheduling and maintenance.
	hadUnmarked := len(value(was.DNS).Providers) > 0 && was.DNS.Providers[0].Primary == nil
	if (arrives || dnsEdited) && (!hadUnmarked || a.staysValid(s, old, markPrimary)) {
		markPrimary(s)
	}
	return nil
}

// staysValid reports whether an edit would add no error to an update of the Shoot.
func (a *admitter) staysValid(s, old *core.Shoot, edit func(*core.Shoot)) bool {
	edited := s.DeepCopy()
	edit(edited)
	k, _ := a.stores.kindOf(s)
	ofChange := check.Added(shootcheck.Change(edited, old), shootcheck.Change(s, old))
	return len(strategy{kind: k}.validateSpecChange(edited, s))+len(ofChange) == 0
}

// domainFromSeed returns the default domain for the Shoot, or nil if it gets none.
func (a *admitter) domainFromSeed(ctx context.Context, s *core.Shoot, host *core.Seed) (*string, error) {
	if len(host.Spec.DNS.Defaults) == 0 || !wantsDefaultDomain(s.Spec) {
		return nil, nil
	}
	owner, err := a.projectOf(ctx, s.Namespace)
	if owner == nil {
		return nil, err
	}
	if s.Name == "" && s.GenerateName != "" { // The store would generate the name too late for the domain.
		s.Name = names.SimpleNameGenerator.GenerateName(s.GenerateName)
	}
	return new(shoot.DefaultDomain(s.Name, owner.Name, host.Spec.DNS.Defaults[0].Domain)), err
}

// ofOwnFamily returns the range if it is of one of the Shoot's IP families, and otherwise nil.
func ofOwnFamily(s *core.Shoot, cidr *string) *string {
	if slices.Contains(value(s.Spec.Networking).IPFamilies, seedcheck.FamilyOf(value(cidr))) {
		return cidr
	}
	return nil
}

func defaultPods(s *core.Shoot, cidr *string) {
	if networking := s.Spec.Networking; networking != nil && len(s.Spec.Provider.Workers) > 0 {
		networking.Pods = cmp.Or(networking.Pods, cidr)
	}
}

func defaultServices(s *core.Shoot, cidr *string) {
	if networking := s.Spec.Networking; networking != nil {
		networking.Services = cmp.Or(networking.Services, cidr)
	}
}
