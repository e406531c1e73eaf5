package apiserver

import (
	"cmp"
	"context"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/seedcheck"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
)

// zonesForFailover is how many zones a control plane needs to keep its quorum when one of them fails.
const zonesForFailover = 3

var (
	seedNamePath     = specPath.Child("seedName")
	seedSelectorPath = specPath.Child("seedSelector")
)

// isScheduling reports whether the request gives a Seed to a Shoot that is the default scheduler's to place.
func isScheduling(s *core.Shoot, request admission.Attributes) bool {
	scheduler := cmp.Or(value(s.Spec.SchedulerName), constants.DefaultSchedulerName)
	return request.GetSubresource() == "binding" && scheduler == constants.DefaultSchedulerName
}

// seedOf returns the Seed that the Shoot names. A missing Seed is no objection: the Shoot's status will report it.
func (r *review) seedOf(ctx context.Context, s *core.Shoot) (host *core.Seed, found bool) {
	if value(s.Spec.SeedName) == "" {
		return nil, false
	}
	host, err := get[*core.Seed](ctx, r.stores, "", *s.Spec.SeedName)
	return host, !apierrors.IsNotFound(err) && r.ok(err)
}

// checkScheduling has only rules that the scheduler knows too. Any other could refuse its choice for ever.
func (r *review) checkScheduling(ctx context.Context, s *core.Shoot) {
	host, found := r.seedOf(ctx, s)
	if !found {
		return
	}
	if host.DeletionTimestamp != nil {
		r.forbid(seedNamePath, "the Seed is being deleted")
	}
	taints := convert(host.Spec.Taints, func(t core.SeedTaint) seed.Taint {
		return seed.Taint{Key: t.Key, Value: value(t.Value)}
	})
	if left := seed.Untolerated(taints, shootspec.Tolerations(external(s))); len(left) > 0 {
		r.forbid(seedNamePath, "the Shoot does not tolerate the Seed's taints %v", left)
	}
}

// checkShootSeed checks a Shoot that is getting its Seed, or that asks something new of the one it has.
func (r *review) checkShootSeed(ctx context.Context, s *core.Shoot, was core.ShootSpec) {
	if s.Spec.SeedName != nil && was.SeedName == nil {
		r.checkNewSeed(ctx, s)
		was = core.ShootSpec{} // The Seed has not been asked for anything yet.
	}
	if same(demandsOnSeed(s.Spec), demandsOnSeed(was)) {
		return
	}
	if host, found := r.seedOf(ctx, s); found {
		r.checkSeedRanges(s, was, host)
		r.checkSeedZones(s, was, host)
		r.checkSeedRestrictions(s, was, host)
		r.checkOwnSeedSelector(s, was, host)
	}
}

// demandsOnSeed returns the part of a spec that the Seed must fit.
func demandsOnSeed(spec core.ShootSpec) core.ShootSpec {
	return core.ShootSpec{
		Networking:         spec.Networking,
		ControlPlane:       spec.ControlPlane,
		AccessRestrictions: spec.AccessRestrictions,
		SeedSelector:       spec.SeedSelector,
	}
}

func (r *review) requireRightToBind(ctx context.Context, s *core.Shoot, path *field.Path) {
	bind := rightOnShoot("update", "binding", s.Namespace, s.Name)
	r.requireRight(ctx, bind, path, "setting it needs the right to update shoots/binding")
}

func (r *review) checkNewSeed(ctx context.Context, s *core.Shoot) {
	if r.request.GetSubresource() != "binding" {
		r.requireRightToBind(ctx, s, seedNamePath)
	}
	if host, found := r.seedOf(ctx, s); found {
		r.checkScheduling(ctx, s)
		r.checkSeedHasRoom(ctx, host)
		r.checkProfileSeedSelector(ctx, s, host)
		r.checkRangesAreKnown(s, host)
	}
}

func (r *review) checkSeedHasRoom(ctx context.Context, host *core.Seed) {
	limit, limited := host.Status.Allocatable[core.ResourceShoots]
	if !limited {
		return
	}
	hosted, err := listCached[*core.Shoot](ctx, r.stores, fields.Set{core.ShootSeedName: host.Name})
	if r.ok(err) && int64(len(hosted)) >= limit.Value() {
		r.forbid(seedNamePath, "the Seed has its limit of %d Shoots", limit.Value())
	}
}

func (r *review) checkProfileSeedSelector(ctx context.Context, s *core.Shoot, host *core.Seed) {
	profile, err := r.profileOf(ctx, s)
	if apierrors.IsNotFound(err) || !r.ok(err) { // checkShootProfile reports a missing profile.
		return
	}
	selector := cmp.Or(profile.SeedSelector, &gardenv1beta1.SeedSelector{})
	if !selectsLabels(selector.LabelSelector, host) {
		r.forbid(seedNamePath, "the Seed's labels do not match the CloudProfile's seedSelector")
	}
	if !selectsProvider(selector.ProviderTypes, host) {
		r.forbid(seedNamePath, "the CloudProfile asks for a Seed of the providers %v", selector.ProviderTypes)
	}
}

func (r *review) checkOwnSeedSelector(s *core.Shoot, was core.ShootSpec, host *core.Seed) {
	if s.Spec.SeedSelector == nil && was.SeedSelector != nil {
		r.forbid(seedSelectorPath, "it cannot be removed once the Shoot has a Seed")
	}
	selector, old := value(s.Spec.SeedSelector), value(was.SeedSelector)
	if !same(selector.LabelSelector, old.LabelSelector) && !selectsLabels(selector.LabelSelector, host) {
		r.forbid(seedSelectorPath, "it does not match the labels of the Shoot's Seed %q", host.Name)
	}
	if !same(selector.ProviderTypes, old.ProviderTypes) && !selectsProvider(selector.ProviderTypes, host) {
		r.forbid(seedSelectorPath.Child("providerTypes"),
			"the Shoot's Seed %q is of provider %q", host.Name, host.Spec.Provider.Type)
	}
}

func selectsLabels(selector metav1.LabelSelector, host *core.Seed) bool {
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	return err == nil && parsed.Matches(labels.Set(host.Labels))
}

func selectsProvider(types []string, host *core.Seed) bool {
	return len(types) == 0 || slices.Contains(types, host.Spec.Provider.Type) || slices.Contains(types, "*")
}

// checkRangesAreKnown requires the ranges for which the Seed has no default. It spares the Shoots of a Seed that does
// not state its own networks, or that has them from a Shoot.
func (r *review) checkRangesAreKnown(s *core.Shoot, host *core.Seed) {
	networking := value(s.Spec.Networking)
	statesNetworks := host.Spec.Networks.Pods != "" && host.Spec.Networks.Services != "" && !isMadeFromShoot(host)
	if !statesNetworks || !slices.Contains(networking.IPFamilies, core.IPFamilyIPv4) {
		return
	}
	const why = "the Seed has no default for it"
	at := specPath.Child("networking")
	r.add(check.RequiredIf(networking.Pods == nil && len(s.Spec.Provider.Workers) > 0, at.Child("pods"), why))
	r.add(check.RequiredIf(networking.Services == nil, at.Child("services"), why))
}

// checkSeedRanges lets only IPv4 ranges overlap the Seed's, as Gardener does, whose tunnel translates those.
func (r *review) checkSeedRanges(s *core.Shoot, was core.ShootSpec, host *core.Seed) {
	networking, old := value(s.Spec.Networking), value(was.Networking)
	checkRange := func(name string, cidr, oldCIDR *string) {
		if same(cidr, oldCIDR) {
			return
		}
		own := check.Range{Path: specPath.Child("networking", name), CIDR: value(cidr)}
		r.add(seedcheck.Unreserved(own))
		if seedcheck.FamilyOf(own.CIDR) == core.IPFamilyIPv6 {
			r.add(own.NoOverlap(seedcheck.OwnRanges(host.Spec.Networks), "the Seed's "))
		}
	}
	checkRange("nodes", networking.Nodes, old.Nodes)
	checkRange("pods", networking.Pods, old.Pods)
	checkRange("services", networking.Services, old.Services)
}

func (r *review) checkSeedZones(s *core.Shoot, was core.ShootSpec, host *core.Seed) {
	at, zones := specPath.Child("controlPlane"), host.Spec.Provider.Zones
	if toleratesZoneFailure(s.Spec) && !toleratesZoneFailure(was) && len(zones) < zonesForFailover {
		r.forbid(at.Child("highAvailability", "failureTolerance", "type"),
			"it needs a Seed with %d zones, and Seed %q has %d", zonesForFailover, host.Name, len(zones))
	}
	for i, zone := range value(s.Spec.ControlPlane).Zones {
		if !slices.Contains(value(was.ControlPlane).Zones, zone) && !slices.Contains(zones, zone) {
			r.forbid(at.Child("zones").Index(i), "Seed %q has only the zones %v", host.Name, zones)
		}
	}
}

func toleratesZoneFailure(spec core.ShootSpec) bool {
	return value(value(spec.ControlPlane).HighAvailability).FailureTolerance.Type == core.FailureToleranceTypeZone
}

func (r *review) checkSeedRestrictions(s *core.Shoot, was core.ShootSpec, host *core.Seed) {
	offered := convert(host.Spec.AccessRestrictions, func(a core.AccessRestriction) string { return a.Name })
	had := convert(was.AccessRestrictions, func(a core.AccessRestrictionWithOptions) string { return a.Name })
	for i, restriction := range s.Spec.AccessRestrictions {
		if !slices.Contains(had, restriction.Name) && !slices.Contains(offered, restriction.Name) {
			r.forbid(specPath.Child("accessRestrictions").Index(i),
				"Seed %q does not offer %q, but only %v", host.Name, restriction.Name, offered)
		}
	}
}

// objectionOfOwnSeed says why a Shoot that serves as a Seed must stay up, or returns "" if no Shoot runs on it.
func (a *admitter) objectionOfOwnSeed(ctx context.Context, s *core.Shoot) (string, error) {
	if s.Namespace != project.GardenNamespace {
		return "", nil
	}
	own, err := get[*core.Seed](ctx, a.stores, "", s.Name)
	if err != nil || own.Annotations[shootspec.SeedOwner] != string(s.UID) {
		return "", client.IgnoreNotFound(err)
	}
	return a.objectionOfHostedShoots(ctx, own)
}

// checkHibernationOfSeed keeps a Shoot awake while other Shoots run on it.
func (r *review) checkHibernationOfSeed(ctx context.Context, s, old *core.Shoot) {
	if old == nil || hibernationEnabled(old) || !hibernationEnabled(s) {
		return
	}
	objection, err := r.objectionOfOwnSeed(ctx, old)
	if r.ok(err) && objection != "" {
		r.forbid(hibernationPath.Child("enabled"), "%s", objection)
	}
}
