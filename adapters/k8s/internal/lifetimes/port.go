// Package lifetimes implements ports.Lifetimes (port.go), and runs the controller "shoot-quota" (controller.go).
package lifetimes

import (
	"context"
	"encoding/json"
	"fmt"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/bindings"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/quota"
	"github.com/espalier-project/espalier/ports"
)

// confirmedByExpiry is the annotation that tells the controller's confirmation of a deletion from a user's.
const confirmedByExpiry = "espalier.dev/confirmed-by-expiry"

// New returns the Lifetimes port of a garden.
func New(garden *kube.Cluster) ports.Lifetimes { return port{garden} }

type port struct{ garden *kube.Cluster }

func (p port) Facts(ctx context.Context, key object.Key, fresh ports.Freshness) (quota.Facts, error) {
	stored := &gardenv1beta1.Shoot{}
	if err := p.garden.Get(ctx, fresh, client.ObjectKey(key), stored); err != nil || stored.UID == "" {
		return quota.Facts{}, err
	}
	facts := quota.Facts{Shoot: convert.Meta(stored), Annotations: annotationsOf(stored), Constraint: constraintOf(stored)}
	for _, ref := range bindings.UsedBy(stored) {
		if err := p.addQuotas(ctx, fresh, ref, &facts); err != nil {
			return quota.Facts{}, err
		}
	}
	return facts, nil
}

// addQuotas adds the Quotas of one binding to the facts.
func (p port) addQuotas(ctx context.Context, fresh ports.Freshness, ref object.Ref, facts *quota.Facts) error {
	b := bindings.Blank(ref.Kind)
	if err := p.garden.Get(ctx, fresh, client.ObjectKey(ref.Key), b); err != nil {
		return err
	}
	if b.GetUID() == "" {
		facts.Missing = append(facts.Missing, ref)
	}
	for _, key := range bindings.FromAPI(b).Quotas {
		q := &gardenv1beta1.Quota{}
		switch err := p.garden.Get(ctx, fresh, client.ObjectKey(key), q); {
		case err != nil:
			return err
		case q.UID == "":
			facts.Missing = append(facts.Missing, object.Ref{Kind: object.Quota, Key: key})
		default:
			days := int(ptr.Deref(q.Spec.ClusterLifetimeDays, 0))
			facts.Quotas = append(facts.Quotas, quota.Quota{Key: key, LifetimeDays: days})
		}
	}
	return nil
}

func annotationsOf(s *gardenv1beta1.Shoot) quota.Annotations {
	return quota.Annotations{
		Expiration:        s.Annotations[quota.ExpirationAnnotation],
		Confirmed:         object.Truthy(s.Annotations[constants.ConfirmationDeletion]),
		ConfirmedByExpiry: object.Truthy(s.Annotations[confirmedByExpiry]),
	}
}

func constraintOf(s *gardenv1beta1.Shoot) object.Condition {
	return convert.Condition(s.Status.Constraints, quota.UnlimitedLifetime)
}

func (p port) Apply(ctx context.Context, change quota.Change) error {
	switch c := change.(type) {
	case quota.Announce:
		return kube.AsRefusal(p.announce(ctx, c))
	case quota.Annotate:
		return kube.AsRefusal(p.annotate(ctx, c))
	case quota.Delete:
		return kube.AsRefusal(kube.DeleteAsSeen(ctx, p.garden.Cached, &gardenv1beta1.Shoot{}, c.Shoot))
	}
	return fmt.Errorf("unknown change %T", change)
}

func (p port) announce(ctx context.Context, c quota.Announce) error {
	entry, err := json.Marshal(convert.APIConditions(c.Constraint)[0])
	if err != nil {
		return err
	}
	if c.Constraint.Type == "" {
		entry = fmt.Appendf(nil, `{"type":%q,"$patch":"delete"}`, quota.UnlimitedLifetime)
	}
	const format = `{"metadata":{"uid":%q,"resourceVersion":%q},"status":{"constraints":[%s]}}`
	patch := client.RawPatch(types.StrategicMergePatchType, fmt.Appendf(nil, format, c.Shoot.UID, c.Shoot.Revision, entry))
	s := convert.WithIdentity(&gardenv1beta1.Shoot{}, c.Shoot)
	return kube.AsPatchConflict(p.garden.Cached.Status().Patch(ctx, s, patch))
}

// annotate sends null for an annotation that is to go. A kube.Edit would remove all annotations with its last one.
func (p port) annotate(ctx context.Context, c quota.Annotate) error {
	from, to := texts(c.From), texts(c.To)
	changed := map[string]*string{}
	for name, text := range to {
		if text != from[name] {
			changed[name] = convert.Optional(text)
		}
	}
	annotations, err := json.Marshal(changed)
	if err != nil {
		return err
	}
	const format = `{"metadata":{"uid":%q,"resourceVersion":%q,"annotations":%s}}`
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, c.Shoot.UID, c.Shoot.Revision, annotations))
	return kube.AsPatchConflict(p.garden.Cached.Patch(ctx, convert.WithIdentity(&gardenv1beta1.Shoot{}, c.Shoot), patch))
}

// texts is the inverse of annotationsOf. An annotation that is absent has the empty text.
func texts(a quota.Annotations) map[string]string {
	flag := map[bool]string{true: "true"}
	return map[string]string{
		quota.ExpirationAnnotation:     a.Expiration,
		constants.ConfirmationDeletion: flag[a.Confirmed],
		confirmedByExpiry:              flag[a.ConfirmedByExpiry],
	}
}
