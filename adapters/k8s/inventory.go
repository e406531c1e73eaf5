package k8s

import (
	"context"
	"slices"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// NewInventory returns the Inventory port of a garden.
func NewInventory(garden *Cluster) ports.Inventory { return inventory{garden} }

type inventory struct{ *Cluster }

// listOf reads a kind in the form in which its controllers cache it.
func listOf[O client.Object, T any](ctx context.Context, c *Cluster, kind object.Kind, namespace string, to func(O) T) ([]T, error) {
	var blank client.ObjectList
	switch kind {
	case object.Secret, object.InternalSecret, object.WorkloadIdentity, object.Quota, object.BackupEntry, object.ConfigMap:
		blank = metadataListOf(gvkOf(kind))
	case object.ControllerDeployment:
		blank = &gardenv1.ControllerDeploymentList{}
	default:
		blank = blankList(c.cluster.GetScheme(), gvkOf(kind))
	}
	found, err := listAs[O](ctx, c.cached, blank, namespaceOrAll(namespace), client.UnsafeDisableDeepCopy)
	slices.SortFunc(found, func(a, b O) int { return keyOf(a).Compare(keyOf(b)) })
	return convert(found, to), err
}

func (g inventory) Projects(ctx context.Context) ([]project.Project, error) {
	return listOf(ctx, g.Cluster, object.Project, "", projectOf)
}

func (g inventory) Shoots(ctx context.Context, namespace string) ([]shoot.Shoot, error) {
	return listOf(ctx, g.Cluster, object.Shoot, namespace, shootOf)
}

func (g inventory) Seeds(ctx context.Context) ([]seed.Seed, error) {
	return listOf(ctx, g.Cluster, object.Seed, "", seedOf)
}

func (g inventory) Installations(ctx context.Context) ([]extension.Installation, error) {
	return listOf(ctx, g.Cluster, object.ControllerInstallation, "", installationOf)
}

func (g inventory) Entries(ctx context.Context, kind object.Kind, namespace string) ([]ports.Entry, error) {
	return listOf(ctx, g.Cluster, kind, namespace, func(o client.Object) ports.Entry {
		return ports.Entry{Meta: metaOf(o), Bound: binding.IsBound(o.GetLabels())}
	})
}

func (g inventory) Holders(ctx context.Context, ref object.Ref) (binding.Target, []binding.Binding, error) {
	target, err := g.target(ctx, ports.Cached, ref)
	if err != nil {
		return target, nil, err
	}
	bound, err := g.cachedBindingsBy(ctx, ref.String())
	for i := 0; err == nil && i < len(bound); i++ {
		bound[i], err = g.withShoots(ctx, ports.Cached, bound[i])
	}
	return target, slices.DeleteFunc(bound, func(b binding.Binding) bool { return !b.Holds() }), err
}
