package apiserver

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

var seedNamePath = specPath.Child("seedName")

// bindShoot copies what a write to shoots/binding may change: the Seed, and the ranges and domain that come with it.
func bindShoot(to, from apiObject) {
	s, bound := to.(*core.Shoot), from.(*core.Shoot)
	if value(s.Spec.SeedName) == value(bound.Spec.SeedName) {
		return
	}
	old := s.DeepCopy()
	s.Spec.SeedName = bound.Spec.SeedName
	networking := value(bound.Spec.Networking)
	defaultRanges(s, core.ShootNetworks{Pods: networking.Pods, Services: networking.Services})
	defaultDomain(s, value(bound.Spec.DNS).Domain)
	labelWithSeed(s)
	if editOf(s, old).RaisesGeneration() {
		s.Generation++
	}
}

// labelWithSeed lets a Seed's controllers select their Shoots.
func labelWithSeed(s *core.Shoot) {
	const prefix = constants.LabelPrefixSeedName
	maps.DeleteFunc(s.Labels, func(label, _ string) bool { return strings.HasPrefix(label, prefix) })
	if s.Spec.SeedName != nil {
		metav1.SetMetaDataLabel(&s.ObjectMeta, prefix+*s.Spec.SeedName, "true")
	}
}

// defaultFromSeed gives a Shoot that is getting its Seed the Seed's default ranges and domain.
func (a *admitter) defaultFromSeed(ctx context.Context, s, old *core.Shoot) error {
	if value(s.Spec.SeedName) == "" || value(old).Spec.SeedName != nil {
		return nil
	}
	host, err := get[*core.Seed](ctx, a.stores, "", *s.Spec.SeedName)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	defaultRanges(s, value(host.Spec.Networks.ShootDefaults))
	if len(host.Spec.DNS.Defaults) == 0 || len(value(s.Spec.DNS).Providers) > 0 {
		return nil
	}
	owner, err := a.projectOf(ctx, s.Namespace)
	if owner != nil {
		defaultDomain(s, new(shoot.DefaultDomain(s.Name, owner.Name, host.Spec.DNS.Defaults[0].Domain)))
	}
	return err
}

func defaultRanges(s *core.Shoot, defaults core.ShootNetworks) {
	if networking := s.Spec.Networking; networking != nil {
		networking.Services = cmp.Or(networking.Services, defaults.Services)
		if len(s.Spec.Provider.Workers) > 0 {
			networking.Pods = cmp.Or(networking.Pods, defaults.Pods)
		}
	}
}

func defaultDomain(s *core.Shoot, domain *string) {
	if domain != nil && value(s.Spec.DNS).Domain == nil {
		s.Spec.DNS = &core.DNS{Domain: domain, Providers: value(s.Spec.DNS).Providers}
	}
}

// checkShootSeed checks a Shoot that is getting its Seed, or that changes its range of Services on one.
func (r *review) checkShootSeed(ctx context.Context, s *core.Shoot, was core.ShootSpec) {
	switch {
	case s.Spec.SeedName == nil:
	case was.SeedName == nil:
		r.checkNewSeed(ctx, s)
	case servicesRange(s.Spec).CIDR != servicesRange(was).CIDR:
		if host, found := r.seedOf(ctx, s); found {
			r.add(servicesRange(s.Spec).NoOverlap(seedRanges(host), "the Seed's "))
		}
	}
}

func (r *review) checkNewSeed(ctx context.Context, s *core.Shoot) {
	if r.request.GetSubresource() != "binding" {
		bind := right{
			Verb:        "update",
			APIGroup:    core.GroupName,
			Resource:    "shoots",
			Subresource: "binding",
			Namespace:   s.Namespace,
			Name:        s.Name,
		}
		r.requireRight(ctx, bind, seedNamePath, "setting it needs the right to update shoots/binding")
	}
	host, found := r.seedOf(ctx, s)
	if !found {
		return
	}
	for _, own := range shootRanges(s) {
		r.add(own.NoOverlap(seedRanges(host), "the Seed's "))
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

// seedOf does not object to a Seed that does not exist yet. The Shoot's status will report that.
func (r *review) seedOf(ctx context.Context, s *core.Shoot) (host *core.Seed, found bool) {
	host, err := get[*core.Seed](ctx, r.stores, "", *s.Spec.SeedName)
	return host, !apierrors.IsNotFound(err) && r.ok(err)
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
