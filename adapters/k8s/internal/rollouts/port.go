// Package rollouts implements ports.Rollouts (port.go, rights.go), and runs the controller "rollout" (controller.go).
package rollouts

import (
	"context"
	"fmt"
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shoots"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/rollout"
	"github.com/espalier-project/espalier/ports"
)

// New returns the Rollouts port of a garden.
func New(garden *kube.Cluster) ports.Rollouts { return port{garden} }

type port struct{ garden *kube.Cluster }

func (p port) Rollout(ctx context.Context, key object.Key) (rollout.Rollout, error) {
	stored := blank()
	if err := p.garden.Get(ctx, ports.Live, client.ObjectKey(key), stored); err != nil || stored.GetUID() == "" {
		return rollout.Rollout{}, err
	}
	return fromAPI(stored)
}

// concernOf returns whether a rollout selects a Shoot, or has upgraded it.
func concernOf(r rollout.Rollout) (func(*gardenv1beta1.Shoot) bool, error) {
	selector, err := labels.Parse(r.Selector)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", rollout.ErrSelector, err)
	}
	return func(s *gardenv1beta1.Shoot) bool {
		inScope := r.AllNamespaces || s.Namespace == r.Key.Namespace
		return inScope && (selector.Matches(labels.Set(s.Labels)) || r.Exists() && shoots.UpgradeOf(s).Rollout == r.UID)
	}, nil
}

func (p port) Shoots(ctx context.Context, r rollout.Rollout, fresh ports.Freshness) ([]rollout.Candidate, error) {
	concerns, err := concernOf(r)
	if err != nil {
		return nil, err
	}
	in := kube.NamespaceOrAll(r.Key.Namespace)
	if r.AllNamespaces {
		in = ""
	}
	all, err := kube.List[*gardenv1beta1.Shoot](ctx, p.garden.Reader(fresh), &gardenv1beta1.ShootList{},
		in, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(s *gardenv1beta1.Shoot) bool { return !concerns(s) })
	kube.SortByKey(all)
	offersFor := shoots.OffersFor(p.garden, fresh)
	candidates := make([]rollout.Candidate, len(all))
	for i, s := range all {
		candidates[i].Shoot = shoots.FromAPI(s)
		if candidates[i].Offers, err = offersFor(ctx, s); err != nil {
			return nil, err
		}
	}
	return candidates, nil
}

func (p port) Apply(ctx context.Context, change rollout.Change) error {
	switch c := change.(type) {
	case rollout.SetStatus:
		patch := replacing(c.Rollout, "/status", apiStatus(c.Status))
		return kube.AsConflict(p.garden.Live.Status().Patch(ctx, convert.WithIdentity(blank(), c.Rollout), patch))
	case rollout.Upgrade:
		to := &gardenv1beta1.Shoot{}
		to.Spec.Kubernetes.Version = c.Version
		shoots.NoteUpgrade(&to.ObjectMeta, c.Record)
		return kube.AsRefusal(p.garden.Write(ctx, kube.Edit{Of: c.Shoot, From: &gardenv1beta1.Shoot{}, To: to}))
	}
	return fmt.Errorf("unknown change %T", change)
}

// Put creates a Rollout, or replaces the spec of one that exists and has not changed.
func Put(ctx context.Context, garden client.Writer, r rollout.Rollout) error {
	named := convert.WithIdentity(blank(), r.Meta)
	if r.Exists() {
		return garden.Patch(ctx, named, replacing(r.Meta, "/spec", apiSpec(r.Spec)))
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(new(apiSpec(r.Spec)))
	if err != nil {
		return err
	}
	named.Object["spec"] = fields
	return garden.Create(ctx, named)
}
