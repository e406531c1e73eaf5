// Package inventory implements ports.Inventory, which lists a garden's objects for reports and metrics.
package inventory

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/bindings"
	"github.com/espalier-project/espalier/adapters/k8s/internal/catalogs"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/projects"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shoots"
	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// New returns the Inventory port of a garden.
func New(garden *kube.Cluster, finder *bindings.Finder) ports.Inventory {
	return port{garden: garden, bindings: finder}
}

type port struct {
	garden   *kube.Cluster
	bindings *bindings.Finder
}

func (p port) Projects(ctx context.Context) ([]project.Project, error) {
	return kube.ListCached(ctx, p.garden, object.Project, "", projects.FromAPI)
}

func (p port) Shoots(ctx context.Context, namespace string) ([]shoot.Shoot, error) {
	return kube.ListCached(ctx, p.garden, object.Shoot, namespace, shoots.FromAPI)
}

func (p port) Seeds(ctx context.Context) ([]seed.Seed, error) {
	return kube.ListCached(ctx, p.garden, object.Seed, "", seeds.FromAPI)
}

func (p port) Installations(ctx context.Context) ([]extension.Installation, error) {
	return kube.ListCached(ctx, p.garden, object.ControllerInstallation, "", catalogs.Installation)
}

func (p port) Entries(ctx context.Context, kind object.Kind, namespace string) ([]ports.Entry, error) {
	entries, err := kube.ListCached(ctx, p.garden, kind, namespace, func(o client.Object) ports.Entry {
		return ports.Entry{Meta: convert.Meta(o), Bound: binding.IsBound(o.GetLabels())}
	})
	if kind == object.Rollout && meta.IsNoMatchError(err) { // Gardener does not have this kind.
		return nil, nil
	}
	return entries, err
}

func (p port) Holders(ctx context.Context, ref object.Ref) (binding.Target, []binding.Binding, error) {
	held, err := p.bindings.Target(ctx, ports.Cached, ref)
	if err != nil {
		return held, nil, err
	}
	holders, err := p.bindings.Holders(ctx, ref)
	return held, holders, err
}
