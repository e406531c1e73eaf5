// Package seeds is the Kubernetes side of Seeds: the Seed objects in the garden (port.go), a Seed's own cluster
// (cluster.go), and the controllers that give and monitor heartbeats (controllers.go).
package seeds

import (
	"context"
	"fmt"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// Port implements ports.Seeds.
type Port struct{ garden *kube.Cluster }

// New returns the Seeds port of a garden.
func New(garden *kube.Cluster) Port { return Port{garden} }

// Seed implements ports.Seeds.
func (p Port) Seed(ctx context.Context, name seed.Name) (seed.Seed, error) {
	stored := &gardenv1beta1.Seed{}
	err := p.garden.Get(ctx, ports.Cached, client.ObjectKey{Name: string(name)}, stored)
	return FromAPI(stored), err
}

// Heartbeat implements ports.Seeds.
func (p Port) Heartbeat(ctx context.Context, name seed.Name) (time.Time, error) {
	lease := client.ObjectKey{Namespace: gardenv1beta1.GardenerSeedLeaseNamespace, Name: string(name)}
	return p.garden.LeaseRenewal(ctx, lease)
}

// Apply implements ports.Seeds.
func (p Port) Apply(ctx context.Context, change seed.Change) error {
	switch c := change.(type) {
	case seed.RenewLease:
		return p.renewLease(ctx, c)
	case seed.SetStatus:
		return p.setStatus(ctx, c)
	case seed.SetReady:
		return p.setCondition(ctx, c.Seed, c.Ready)
	case seed.SetExtensionsReady:
		return p.setCondition(ctx, c.Seed, c.Ready)
	}
	return fmt.Errorf("unknown change %T", change)
}

// setCondition leaves the Seed's other conditions as they are.
func (p Port) setCondition(ctx context.Context, of object.Meta, condition object.Condition) error {
	to := &gardenv1beta1.Seed{Status: gardenv1beta1.SeedStatus{Conditions: convert.APIConditions(condition)}}
	return p.garden.WriteStatus(ctx, kube.Edit{Of: of, From: &gardenv1beta1.Seed{}, To: to})
}

// setStatus writes the cluster's UID first, so that no identity is ever recorded beside the UID of an earlier cluster.
func (p Port) setStatus(ctx context.Context, c seed.SetStatus) error {
	stored, err := p.Seed(ctx, seed.Name(c.Seed.Key.Name))
	if err != nil {
		return err
	}
	of := c.Seed
	if uid := c.Status.Cluster.UID; uid != stored.Status.Cluster.UID {
		annotated := &gardenv1beta1.Seed{}
		kube.AddAnnotations(annotated, map[string]string{clusterUIDAnnotation: string(uid)})
		if err := p.garden.Write(ctx, kube.Edit{Of: of, From: &gardenv1beta1.Seed{}, To: annotated}); err != nil {
			return err
		}
		of = convert.Meta(annotated)
	}
	to := &gardenv1beta1.Seed{Status: apiStatus(c.Status)}
	return p.garden.WriteStatus(ctx, kube.Edit{Of: of, From: &gardenv1beta1.Seed{}, To: to})
}

// renewLease costs one request once the Lease exists.
func (p Port) renewLease(ctx context.Context, c seed.RenewLease) error {
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       gardenv1beta1.GardenerSeedLeaseNamespace,
			Name:            c.Seed.Key.Name,
			OwnerReferences: []metav1.OwnerReference{convert.ControllerRef(object.Seed, c.Seed, false)},
		},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: &c.Seed.Key.Name, RenewTime: new(metav1.NewMicroTime(c.At))},
	}
	err := p.garden.Live.Patch(ctx, lease, client.Merge)
	if apierrors.IsNotFound(err) {
		return p.garden.CreateWithNamespace(ctx, lease)
	}
	return err
}
