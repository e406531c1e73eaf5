// Package troubles implements ports.Troubles. It stores the report of something that keeps failing as a condition in
// an object's status (port.go) or, if the kind has no conditions or that write fails, as an Event (events.go).
package troubles

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// New returns the Troubles port of a garden.
func New(garden *kube.Cluster) ports.Troubles { return port{garden} }

type port struct{ garden *kube.Cluster }

// SubjectOf returns an object's Seed, and the reports in its status.
func SubjectOf(kind object.Kind, o client.Object) ports.TroubleSubject {
	var on seed.Name
	var conditions []gardenv1beta1.Condition
	switch o := o.(type) {
	case *gardenv1beta1.Project:
		conditions = o.Status.Conditions
	case *gardenv1beta1.Shoot:
		on, _ = convert.Whereabouts(o)
		conditions = o.Status.Conditions
	case *gardenv1beta1.Seed:
		on, conditions = seed.Name(o.Name), o.Status.Conditions
	case *gardenv1beta1.ControllerInstallation:
		on, conditions = seed.Name(convert.ReferredName(o.Spec.SeedRef)), o.Status.Conditions
	}
	subject := ports.TroubleSubject{Meta: convert.Meta(o), Seed: on}
	subject.InStatus = object.TroublesIn(kind, subject.Meta, convert.Conditions(conditions))
	return subject
}

func (p port) Subject(ctx context.Context, ref object.Ref) (ports.TroubleSubject, error) {
	stored := kube.Blank(ref.Kind)
	err := p.garden.Get(ctx, ports.Cached, client.ObjectKey(ref.Key), stored)
	return SubjectOf(ref.Kind, stored), err
}

func (p port) InStatus(ctx context.Context, kind object.Kind, namespace string) ([]object.Trouble, error) {
	found, err := kube.ListCached(ctx, p.garden, kind, namespace, func(o client.Object) []object.Trouble {
		return SubjectOf(kind, o).InStatus
	})
	return slices.Concat(found...), err
}

func (p port) Put(ctx context.Context, t object.Trouble) error {
	if t.InEvent {
		return p.putEvent(ctx, t)
	}
	entry, err := json.Marshal(convert.APIConditions(t.Condition())[0])
	if err != nil {
		return err
	}
	return kube.AsConflict(p.patchCondition(ctx, t, entry))
}

func (p port) Remove(ctx context.Context, t object.Trouble) error {
	if t.InEvent {
		return p.removeEvent(ctx, t)
	}
	entry, err := json.Marshal(map[string]string{"type": string(t.Condition().Type), "$patch": "delete"})
	if err != nil {
		return err
	}
	err = p.patchCondition(ctx, t, entry)
	if kube.IsOtherUID(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// patchCondition names no revision: the object may change too often for that, and the patch touches no other entry.
func (p port) patchCondition(ctx context.Context, t object.Trouble, entry json.RawMessage) error {
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"conditions":[%s]}}`, t.UID, entry)
	subject := convert.WithIdentity(kube.Blank(t.About.Kind), object.Meta{Key: t.About.Key})
	return p.garden.Cached.Status().Patch(ctx, subject, client.RawPatch(types.StrategicMergePatchType, patch))
}
