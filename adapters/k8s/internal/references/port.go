// Package references is the Kubernetes side of what Shoots name besides their bindings. named.go reads the references
// from a holder, holders.go finds an object's holders, profile.go keeps the status of a NamespacedCloudProfile, and
// controllers.go has the watches.
package references

import (
	"context"
	"fmt"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/bindings"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// New returns the References port of a garden.
func New(garden *kube.Cluster) ports.References { return port{garden} }

type port struct{ garden *kube.Cluster }

func (p port) Facts(ctx context.Context, ref object.Ref, fresh ports.Freshness) (binding.ReferenceFacts, error) {
	stored := kube.Blank(ref.Kind)
	err := p.garden.Get(ctx, fresh, client.ObjectKey(ref.Key), stored)
	facts := binding.ReferenceFacts{Object: binding.Target{
		Meta:       convert.Meta(stored),
		Kind:       ref.Kind,
		Labels:     stored.GetLabels(),
		Finalizers: stored.GetFinalizers(),
	}}
	facts.Object.Key = ref.Key
	if err != nil || !facts.Object.Exists() {
		return facts, err
	}
	if own, isProfile := stored.(*gardenv1beta1.NamespacedCloudProfile); isProfile {
		wanted, err := p.merged(ctx, own, fresh)
		if err != nil {
			return facts, err
		}
		facts.Outdated = isOutdated(own, wanted)
	}
	facts.Holders, err = p.holders(ctx, ref, fresh)
	return facts, err
}

func (p port) Apply(ctx context.Context, change binding.Change) error {
	switch c := change.(type) {
	case binding.Mark:
		return bindings.Mark(ctx, p.garden, c)
	case binding.MergeProfile:
		return p.mergeProfile(ctx, c.Profile)
	}
	return fmt.Errorf("unknown change %T", change)
}
