package k8s

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// NewTroubles returns the Troubles port of a garden.
func NewTroubles(garden *Cluster) ports.Troubles { return troubles{garden} }

type troubles struct{ *Cluster }

// blankSubject is in the form in which the kind's controllers cache it, so that reading it starts no second cache.
func blankSubject(kind object.Kind) client.Object {
	switch kind {
	case object.Project:
		return &gardenv1beta1.Project{}
	case object.Shoot:
		return &gardenv1beta1.Shoot{}
	case object.Seed:
		return &gardenv1beta1.Seed{}
	case object.ControllerInstallation:
		return &gardenv1beta1.ControllerInstallation{}
	case object.ControllerRegistration:
		return &gardenv1beta1.ControllerRegistration{}
	case object.ControllerDeployment:
		return &gardenv1.ControllerDeployment{}
	case object.SecretBinding, object.CredentialsBinding:
		return blankBinding(kind)
	case object.ResourceQuota:
		return &corev1.ResourceQuota{}
	}
	return metadataOf(gvkOf(kind))
}

func subjectOf(kind object.Kind, o client.Object) ports.TroubleSubject {
	var on string
	var conditions []gardenv1beta1.Condition
	switch o := o.(type) {
	case *gardenv1beta1.Project:
		conditions = o.Status.Conditions
	case *gardenv1beta1.Shoot:
		on, conditions = ptr.Deref(o.Spec.SeedName, ""), o.Status.Conditions
	case *gardenv1beta1.Seed:
		on, conditions = o.Name, o.Status.Conditions
	case *gardenv1beta1.ControllerInstallation:
		on, conditions = referredName(o.Spec.SeedRef), o.Status.Conditions
	}
	subject := ports.TroubleSubject{Meta: metaOf(o), Seed: seed.Name(on)}
	subject.InStatus = object.TroublesIn(kind, subject.Meta, convert(conditions, domainCondition))
	return subject
}

func (g troubles) Subject(ctx context.Context, ref object.Ref) (ports.TroubleSubject, error) {
	stored := blankSubject(ref.Kind)
	err := g.get(ctx, ports.Cached, client.ObjectKey(ref.Key), stored)
	return subjectOf(ref.Kind, stored), err
}

func (g troubles) InStatus(ctx context.Context, kind object.Kind, namespace string) ([]object.Trouble, error) {
	found, err := listOf(ctx, g.Cluster, kind, namespace, func(o client.Object) []object.Trouble {
		return subjectOf(kind, o).InStatus
	})
	return slices.Concat(found...), err
}

func (g troubles) Put(ctx context.Context, t object.Trouble) error {
	if t.InEvent {
		return g.putEvent(ctx, t)
	}
	return asConflict(g.patchCondition(ctx, t, apiConditions(t.Condition())[0]))
}

func (g troubles) Remove(ctx context.Context, t object.Trouble) error {
	if t.InEvent {
		return g.removeEvent(ctx, t)
	}
	err := g.patchCondition(ctx, t, map[string]any{"type": t.Condition().Type, "$patch": "delete"})
	if isOtherUID(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// patchCondition names no revision: the object may be too busy for that, and the patch touches nothing of others'.
func (g troubles) patchCondition(ctx context.Context, t object.Trouble, entry any) error {
	encoded, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"conditions":[%s]}}`, t.UID, encoded)
	target := identified(blankSubject(t.About.Kind), object.Meta{Key: t.About.Key})
	return g.cached.Status().Patch(ctx, target, client.RawPatch(types.StrategicMergePatchType, patch))
}
