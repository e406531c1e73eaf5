package extensions

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/ports"
)

// New returns the ExtensionObjects port of a Seed's cluster.
func New(c *kube.Cluster) ports.ExtensionObjects { return port{c} }

type port struct{ cluster *kube.Cluster }

// Usage is NotYetKnown while a kind's cache is still filling, or waits for its CRD.
func (p port) Usage(ctx context.Context, of extension.Resource, fresh ports.Freshness) (extension.Usage, error) {
	if !slices.Contains(extension.Kinds(), of.Kind) {
		return extension.NotYetKnown, nil
	}
	if fresh == ports.Live || of.Kind == extension.DNSProvider {
		crd := BlankCRD()
		if err := p.cluster.Get(ctx, fresh, client.ObjectKey{Name: CRDName(of.Kind)}, crd); err != nil {
			return extension.NotYetKnown, err
		}
		if crd.UID == "" {
			return extension.Unused, nil
		}
	}
	byType := ByType(p.cluster, of.Kind)
	if fresh == ports.Cached {
		informer, err := p.cluster.Cache().GetInformer(ctx, byType.Blank, cache.BlockUntilSynced(false))
		if err != nil || !informer.HasSynced() {
			return extension.NotYetKnown, ignoreUnserved(err)
		}
	}
	found, err := byType.Has(ctx, p.cluster, fresh, of.Type)
	switch {
	case err != nil:
		return extension.NotYetKnown, ignoreUnserved(err)
	case found:
		return extension.InUse, nil
	default:
		return extension.Unused, nil
	}
}

func (p port) Heartbeat(ctx context.Context, namespace string) (time.Time, error) {
	return p.cluster.LeaseRenewal(ctx, client.ObjectKey{Namespace: namespace, Name: "gardener-extension-heartbeat"})
}

func ignoreUnserved(err error) error {
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
