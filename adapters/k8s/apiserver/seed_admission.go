package apiserver

import (
	"context"
	"errors"
	"fmt"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
)

// labelSeedsName lets a selector name one Seed.
func labelSeedsName(s, _ *core.Seed) {
	metav1.SetMetaDataLabel(&s.ObjectMeta, constants.LabelPrefixSeedName+s.Name, "true")
}

func (r *review) shootsSeed(ctx context.Context, s *core.Shoot) {
	path := specPath.Child("seedName")
	if r.request.GetSubresource() != "binding" {
		bind := authorizer.AttributesRecord{Verb: "update", APIGroup: core.GroupName, Resource: "shoots", Subresource: "binding", Namespace: s.Namespace, Name: s.Name}
		r.needs(ctx, bind, path, "setting it needs the right to update shoots/binding")
	}
	// A Seed that does not exist yet is for the Shoot's status to report.
	host, err := get[*core.Seed](ctx, r.stores, "", *s.Spec.SeedName)
	if apierrors.IsNotFound(err) || !r.ok(err) {
		return
	}
	for _, own := range rangesOf(s) {
		r.objections = append(r.objections, own.overlaps(seedRanges(host), "the Seed's ")...)
	}
	if host.DeletionTimestamp != nil {
		r.forbid(path, "the Seed is being deleted")
	}
	taints := convert(host.Spec.Taints, func(t core.SeedTaint) seed.Taint { return seed.Taint{Key: t.Key, Value: value(t.Value)} })
	if left := seed.Untolerated(taints, shootspec.Tolerations(external(s))); len(left) > 0 {
		r.forbid(path, "the Shoot does not tolerate the Seed's taints %v", left)
	}
}

// shootsNewRange checks the range of Services of a Shoot that is on its Seed already.
func (r *review) shootsNewRange(ctx context.Context, s *core.Shoot) {
	host, err := get[*core.Seed](ctx, r.stores, "", *s.Spec.SeedName)
	if apierrors.IsNotFound(err) || !r.ok(err) {
		return
	}
	services := addressRange{networkingPath.Child("services"), value(value(s.Spec.Networking).Services)}
	r.objections = append(r.objections, services.overlaps(seedRanges(host), "the Seed's ")...)
}

// checkNoGuests refuses to take a Seed, or the Shoot that it was made from, away from under its Shoots.
func (a *admitter) checkNoGuests(ctx context.Context, o runtime.Object) (objection string, err error) {
	host, isSeed := o.(*core.Seed)
	if s, isShoot := o.(*core.Shoot); isShoot && s.Namespace == project.GardenNamespace {
		if host, err = get[*core.Seed](ctx, a.stores, "", s.Name); err != nil {
			return "", client.IgnoreNotFound(err)
		}
		isSeed = host.Annotations[shootspec.SeedOwner] == string(s.UID)
	}
	if !isSeed {
		return "", nil
	}
	guests, err := list[*core.Shoot](ctx, a.stores, "", fields.Set{core.ShootSeedName: host.Name})
	if len(guests) == 0 {
		return "", err
	}
	return fmt.Sprintf("it hosts Shoots (%d, such as %s/%s); delete those first", len(guests), guests[0].Namespace, guests[0].Name), nil
}

func (a *admitter) checkDeletionOfHost(ctx context.Context, request admission.Attributes) error {
	objection, err := a.checkNoGuests(ctx, request.GetOldObject())
	if objection == "" {
		return err
	}
	return apierrors.NewForbidden(request.GetResource().GroupResource(), request.GetOldObject().(apiObject).GetName(), errors.New(objection))
}

func (r *review) hibernationOfHost(ctx context.Context, s, old *core.Shoot) {
	if old == nil || hibernating(old) || !hibernating(s) {
		return
	}
	if objection, err := r.checkNoGuests(ctx, old); r.ok(err) && objection != "" {
		r.forbid(specPath.Child("hibernation", "enabled"), "%s", objection)
	}
}
