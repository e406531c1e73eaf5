package shoots

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

func (p port) Apply(ctx context.Context, change shoot.Change) error {
	blank, to := &gardenv1beta1.Shoot{}, &gardenv1beta1.Shoot{}
	switch c := change.(type) {
	case shoot.Protect:
		return p.garden.AddFinalizer(ctx, blank, c.Shoot)
	case shoot.Release:
		return p.garden.RemoveFinalizer(ctx, blank, c.Shoot)
	case shoot.SetStatus:
		return p.setStatus(ctx, c.Shoot, c.Status, ptr.Deref(c.Health, c.Shoot.Health))
	case shoot.SetHealth:
		return p.setStatus(ctx, c.Shoot, c.Shoot.Status, c.Health)
	case shoot.SetLabel:
		to.Labels = map[string]string{constants.ShootStatus: string(c.Label)}
		return p.garden.Write(ctx, kube.Edit{Of: kube.AnyRevision(c.Shoot), From: blank, To: to})
	case shoot.SetHibernation:
		return p.setHibernation(ctx, c)
	case shoot.NoteAlarm:
		to.Status.LastHibernationTriggerTime = convert.APITime(c.At)
		return p.garden.WriteStatus(ctx, kube.Edit{Of: kube.AnyRevision(c.Shoot), From: blank, To: to})
	case shoot.SetTasks:
		return p.setTasks(ctx, c)
	case shoot.RemoveAnnotations:
		absent := map[string]*string{}
		for _, key := range c.Keys {
			absent[key] = nil
		}
		return p.annotate(ctx, c.Shoot, absent)
	case shoot.SetNodeRange:
		to.Spec.Networking = &gardenv1beta1.Networking{Nodes: &c.CIDR}
		return p.garden.Write(ctx, kube.Edit{Of: c.Shoot, From: blank, To: to})
	case shoot.Update:
		return p.update(ctx, c)
	case shoot.NoteMaintenance:
		return p.noteMaintenance(ctx, c)
	case shoot.Bind:
		to.Spec.SeedName = new(string(c.Seed))
		return p.garden.Write(ctx, kube.Edit{Of: c.Shoot, Subresource: "binding", From: blank, To: to})
	}
	return fmt.Errorf("unknown change %T", change)
}

func (p port) setStatus(ctx context.Context, s shoot.Shoot, status shoot.Status, health shoot.Health) error {
	from := &gardenv1beta1.Shoot{Status: apiStatus(s.Status, s.Health)}
	to := &gardenv1beta1.Shoot{Status: apiStatus(status, health)}
	return p.garden.WriteStatus(ctx, kube.Edit{Of: s.Meta, From: from, To: to})
}

func (p port) noteMaintenance(ctx context.Context, c shoot.NoteMaintenance) error {
	from, to := &gardenv1beta1.Shoot{}, &gardenv1beta1.Shoot{}
	// The patch removes an earlier failure's reason only if from has one.
	from.Status.LastMaintenance = &gardenv1beta1.LastMaintenance{FailureReason: new("")}
	to.Status.LastMaintenance = &gardenv1beta1.LastMaintenance{
		Description:   c.Result.Description,
		State:         gardenv1beta1.LastOperationState(c.Result.State),
		TriggeredTime: metav1.NewTime(c.Result.Updated),
		FailureReason: convert.Optional(c.FailureReason),
	}
	return p.garden.WriteStatus(ctx, kube.Edit{Of: kube.AnyRevision(c.Shoot), From: from, To: to})
}

func (p port) setTasks(ctx context.Context, c shoot.SetTasks) error {
	list := strings.Join(convert.Strings[string](c.Tasks), ",")
	return p.annotate(ctx, c.Shoot, map[string]*string{constants.ShootTasks: convert.Optional(list)})
}

// annotate removes the annotations whose value is nil.
func (p port) annotate(ctx context.Context, of object.Meta, values map[string]*string) error {
	annotations, err := json.Marshal(values)
	if err != nil {
		return err
	}
	const format = `{"metadata":{"resourceVersion":%q,"annotations":%s}}`
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, of.Revision, annotations))
	return kube.AsConflict(p.garden.Cached.Patch(ctx, convert.WithIdentity(&gardenv1beta1.Shoot{}, of), patch))
}

func (p port) setHibernation(ctx context.Context, c shoot.SetHibernation) error {
	from, to := &gardenv1beta1.Shoot{}, &gardenv1beta1.Shoot{}
	// An annotation that both have keeps the patch from removing all annotations.
	from.Annotations = map[string]string{"unchanged": "", shoot.AsleepSinceAnnotation: ""}
	to.Annotations = map[string]string{"unchanged": ""}
	if !c.AsleepSince.IsZero() {
		to.Annotations[shoot.AsleepSinceAnnotation] = c.AsleepSince.UTC().Format(time.RFC3339Nano)
	}
	to.Spec.Hibernation = &gardenv1beta1.Hibernation{Enabled: &c.Enabled}
	return kube.AsRefusal(p.garden.Write(ctx, kube.Edit{Of: c.Shoot, From: from, To: to}))
}
