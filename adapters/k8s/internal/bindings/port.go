// Package bindings is the Kubernetes side of SecretBindings, CredentialsBindings and Quotas. port.go gathers the facts
// of domain/binding and applies its changes, and controllers.go has the watches.
package bindings

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// Port implements ports.Bindings.
type Port struct{ *Finder }

// Facts reads the binding's own Shoots before those of other bindings. So if two bindings of one Secret are deleted at
// the same moment, at least one of them sees that the other is unused, and releases the Secret.
func (p Port) Facts(ctx context.Context, ref object.Ref, fresh ports.Freshness) (binding.Facts, error) {
	b, err := p.binding(ctx, ref, ports.Cached, fresh)
	// A deletion cannot be taken back, and releasing a binding fails if it has changed since it was cached. So a
	// binding that no longer holds its targets need not be read live.
	if err == nil && fresh == ports.Live && (b.Holds() || !b.Exists()) {
		b, err = p.binding(ctx, ref, ports.Live, ports.Live)
	}
	if err != nil || !b.Exists() {
		return binding.Facts{}, err
	}
	facts := binding.Facts{Binding: b}
	for _, ref := range b.Targets() {
		// A cached Secret is enough for a release: at worst, a label that the cache has missed stays on it.
		target, err := p.Target(ctx, ports.Cached, ref)
		marked := target.Labels[binding.ReferenceLabel(b.Kind)] != ""
		if err == nil && fresh == ports.Live && (b.Holds() || !marked) {
			target, err = p.Target(ctx, ports.Live, ref)
		}
		if err != nil {
			return facts, err
		}
		facts.Targets = append(facts.Targets, target)
	}
	if !b.Holds() {
		facts.Others, err = p.otherHolders(ctx, fresh, b)
	}
	return facts, err
}

// Quota implements ports.Bindings.
func (p Port) Quota(ctx context.Context, key object.Key, fresh ports.Freshness) (binding.QuotaFacts, error) {
	quota, err := p.Target(ctx, fresh, object.Ref{Kind: object.Quota, Key: key})
	if err != nil || !quota.Exists() {
		return binding.QuotaFacts{}, err
	}
	var listers []binding.Binding
	if quota.Terminating {
		listers, err = p.find(ctx, fresh, quota.UID, quota.Ref().String())
	}
	return binding.QuotaFacts{Quota: quota.Meta, Listers: convert.Each(listers, binding.Binding.Ref)}, err
}

// Apply implements ports.Bindings.
func (p Port) Apply(ctx context.Context, change binding.Change) error {
	switch c := change.(type) {
	case binding.Protect:
		return p.garden.AddFinalizer(ctx, blankBindingOrQuota(c.Kind), c.Object)
	case binding.Release:
		return p.garden.RemoveFinalizer(ctx, blankBindingOrQuota(c.Kind), c.Object)
	case binding.Mark:
		return Mark(ctx, p.garden, c)
	}
	return fmt.Errorf("unknown change %T", change)
}

// Mark changes the labels and finalizers of an object, unless it has changed since it was read.
func Mark(ctx context.Context, garden *kube.Cluster, c binding.Mark) error {
	return kube.AsConflict(garden.Cached.Patch(ctx, apiTarget(c.To), kube.LockedPatch(apiTarget(c.From))))
}

// blankBindingOrQuota returns an empty object in the form in which its kind is cached.
func blankBindingOrQuota(kind object.Kind) client.Object {
	if kind == object.Quota {
		return kube.Metadata(kind)
	}
	return Blank(kind)
}
