package apiserver

import (
	"context"
	"fmt"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/security"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"

	"github.com/espalier-project/espalier/domain/project"
)

func (r *review) checkSeed(ctx context.Context, s, old *core.Seed) {
	was := value(old).Spec
	refs, stored := resourceReferences(s.Spec.Resources), resourceReferences(was.Resources)
	r.checkReferences(ctx, project.GardenNamespace, refs, stored)
	r.checkBackupIdentity(ctx, value(s.Spec.Backup), value(was.Backup))
	r.checkSeedKeepsWhatShootsUse(ctx, s, was)
}

// checkBackupIdentity requires a WorkloadIdentity for backups to be one for their provider.
func (r *review) checkBackupIdentity(ctx context.Context, backup, was core.Backup) {
	ref, path := value(backup.CredentialsRef), specPath.Child("backup", "credentialsRef")
	if ref.GroupVersionKind() != workloadIdentityKind || same(backup.CredentialsRef, was.CredentialsRef) {
		return
	}
	identity, err := get[*security.WorkloadIdentity](ctx, r.stores, ref.Namespace, ref.Name)
	if r.requireFound(path, keyOf(ref).String(), err) && identity.Spec.TargetSystem.Type != backup.Provider {
		r.forbid(path, "the WorkloadIdentity is for provider %q", identity.Spec.TargetSystem.Type)
	}
}

// withdrawal is something that an edit takes away from a Seed.
type withdrawal struct {
	path   *field.Path
	what   string
	usedBy func(*core.Shoot) bool
}

func withdrawals(spec, was core.SeedSpec) []withdrawal {
	var all []withdrawal
	everyShoot := func(*core.Shoot) bool { return true }
	for _, zone := range sets.List(sets.New(was.Provider.Zones...).Delete(spec.Provider.Zones...)) {
		all = append(all, withdrawal{specPath.Child("provider", "zones"), "the zone " + zone, everyShoot})
	}
	if internal := value(was.DNS.Internal).Domain; internal != "" && internal != value(spec.DNS.Internal).Domain {
		all = append(all, withdrawal{specPath.Child("dns", "internal", "domain"), "the domain " + internal, everyShoot})
	}
	for _, d := range was.DNS.Defaults {
		isKept := func(other core.SeedDNSProviderConfig) bool { return other.Domain == d.Domain }
		if !slices.ContainsFunc(spec.DNS.Defaults, isKept) {
			liesInIt := func(s *core.Shoot) bool { return isBelow(domainOf(s.Spec), d.Domain) }
			all = append(all, withdrawal{specPath.Child("dns", "defaults"), "the domain " + d.Domain, liesInIt})
		}
	}
	return all
}

func (r *review) checkSeedKeepsWhatShootsUse(ctx context.Context, s *core.Seed, was core.SeedSpec) {
	withdrawn := withdrawals(s.Spec, was)
	if len(withdrawn) == 0 {
		return
	}
	hosted, err := r.shootsOn(ctx, s)
	if !r.ok(err) {
		return
	}
	for _, w := range withdrawn {
		if i := slices.IndexFunc(hosted, w.usedBy); i >= 0 {
			r.forbid(w.path, "%s must stay while the Seed hosts Shoot %s/%s", w.what, hosted[i].Namespace, hosted[i].Name)
		}
	}
}

func (a *admitter) shootsOn(ctx context.Context, s *core.Seed) ([]*core.Shoot, error) {
	bound, err := list[*core.Shoot](ctx, a.stores, "", fields.Set{core.ShootSeedName: s.Name})
	if err != nil {
		return nil, err
	}
	taken, err := list[*core.Shoot](ctx, a.stores, "", fields.Set{core.ShootStatusSeedName: s.Name})
	isNotLeaving := func(hosted *core.Shoot) bool { return moveFacts(hosted).Destination == "" }
	return append(bound, slices.DeleteFunc(taken, isNotLeaving)...), err
}

func (a *admitter) checkSeedDeletion(ctx context.Context, s *core.Seed, request admission.Attributes) error {
	objection, err := a.objectionOfHostedShoots(ctx, s)
	if objection == "" {
		return err
	}
	return forbidDeletion(s, request, objection)
}

// objectionOfHostedShoots says why a Seed must stay up, or returns "" if it hosts no Shoot.
func (a *admitter) objectionOfHostedShoots(ctx context.Context, s *core.Seed) (string, error) {
	hosted, err := a.shootsOn(ctx, s)
	if len(hosted) == 0 {
		return "", err
	}
	const objection = "it hosts Shoots (%d, such as %s/%s); delete those first"
	return fmt.Sprintf(objection, len(hosted), hosted[0].Namespace, hosted[0].Name), nil
}
