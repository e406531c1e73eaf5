package k8s

import (
	"context"
	"fmt"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// Annotations of a Seed, each with a comma-separated list.
const (
	// SimulatedTypes are those of extension objects that the simulator answers on the Seed, or "all".
	SimulatedTypes = "espalier.dev/simulated-types"
	// ExternalExtensions names the ControllerRegistrations whose extensions are run by hand.
	ExternalExtensions = "espalier.dev/external-extensions"
	// inheritedLabels are the keys of those that it has from its Shoot.
	inheritedLabels = "espalier.dev/inherited-labels"
)

// clusterUIDAnnotation holds seed.Cluster.UID, for which a Seed's status has no field.
const clusterUIDAnnotation = "espalier.dev/cluster-uid"

// NewSeeds returns the Seeds port of a garden.
func NewSeeds(garden *Cluster) ports.Seeds { return seeds{garden} }

type seeds struct{ *Cluster }

func (g seeds) Seed(ctx context.Context, name seed.Name) (seed.Seed, error) {
	stored := &gardenv1beta1.Seed{}
	err := g.get(ctx, ports.Cached, client.ObjectKey{Name: string(name)}, stored)
	return seedOf(stored), err
}

func (g seeds) Heartbeat(ctx context.Context, name seed.Name) (time.Time, error) {
	return g.renewalOfLease(ctx, client.ObjectKey{Namespace: gardenv1beta1.GardenerSeedLeaseNamespace, Name: string(name)})
}

// renewalOfLease is zero if there is none.
func (c *Cluster) renewalOfLease(ctx context.Context, key client.ObjectKey) (time.Time, error) {
	lease := &coordinationv1.Lease{}
	err := c.get(ctx, ports.Live, key, lease)
	return ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).UTC(), err
}

func (g seeds) Apply(ctx context.Context, change seed.Change) error {
	switch c := change.(type) {
	case seed.RenewLease:
		return g.renewLease(ctx, c)
	case seed.SetStatus:
		return g.setStatus(ctx, c)
	case seed.SetReady:
		to := &gardenv1beta1.Seed{Status: gardenv1beta1.SeedStatus{Conditions: apiConditions(c.Ready)}}
		return g.write(ctx, edit{of: c.Seed, subresource: "status", from: &gardenv1beta1.Seed{}, to: to})
	}
	return fmt.Errorf("unknown change %T", change)
}

// setStatus writes the UID first, so that no identity is ever recorded beside the UID of an earlier cluster.
func (g seeds) setStatus(ctx context.Context, c seed.SetStatus) error {
	stored, err := g.Seed(ctx, seed.Name(c.Seed.Key.Name))
	if err != nil {
		return err
	}
	of := c.Seed
	if uid := c.Status.Cluster.UID; uid != stored.Status.Cluster.UID {
		annotated := &gardenv1beta1.Seed{}
		addAnnotations(annotated, map[string]string{clusterUIDAnnotation: string(uid)})
		if err := g.write(ctx, edit{of: of, from: &gardenv1beta1.Seed{}, to: annotated}); err != nil {
			return err
		}
		of = metaOf(annotated)
	}
	return g.write(ctx, edit{of: of, subresource: "status", from: &gardenv1beta1.Seed{}, to: apiSeed(c.Status)})
}

// renewLease costs one request once the Lease exists.
func (g seeds) renewLease(ctx context.Context, c seed.RenewLease) error {
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: gardenv1beta1.GardenerSeedLeaseNamespace, Name: c.Seed.Key.Name,
			OwnerReferences: []metav1.OwnerReference{controllerRef(object.Seed, c.Seed, false)},
		},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: &c.Seed.Key.Name, RenewTime: new(metav1.NewMicroTime(c.At))},
	}
	err := g.live.Patch(ctx, lease, client.Merge)
	if apierrors.IsNotFound(err) {
		return g.createWithNamespace(ctx, lease)
	}
	return err
}

// createWithNamespace creates an object in a namespace that is ours to create.
func (c *Cluster) createWithNamespace(ctx context.Context, o client.Object, owners ...metav1.OwnerReference) error {
	err := c.live.Create(ctx, o)
	if !apierrors.IsNotFound(err) {
		return asConflict(err)
	}
	if err := c.live.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: o.GetNamespace(), OwnerReferences: owners}}); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return asConflict(c.live.Create(ctx, o))
}

func seedOf(s *gardenv1beta1.Seed) seed.Seed {
	networks, minimum := s.Spec.Networks, ""
	defaults := ptr.Deref(networks.ShootDefaults, gardenv1beta1.ShootNetworks{})
	if volume := s.Spec.Volume; volume != nil && volume.MinimumSize != nil {
		minimum = volume.MinimumSize.String()
	}
	return seed.Seed{
		Labels: s.Labels, Region: s.Spec.Provider.Region, Hidden: !isVisible(s), MinimumVolumeSize: minimum,
		Owner: object.UID(s.Annotations[shootspec.SeedOwner]), Inherited: shootspec.List(s.Annotations[inheritedLabels]),
		Taints: convert(s.Spec.Taints, func(t gardenv1beta1.SeedTaint) seed.Taint {
			return seed.Taint{Key: t.Key, Value: ptr.Deref(t.Value, "")}
		}),
		Networks: seed.Networks{
			Nodes: ptr.Deref(networks.Nodes, ""), Pods: networks.Pods, Services: networks.Services, Blocked: networks.BlockCIDRs,
			ShootPods: ptr.Deref(defaults.Pods, ""), ShootServices: ptr.Deref(defaults.Services, ""),
		},
		Meta: metaOf(s), Provider: s.Spec.Provider.Type, BackupProvider: ptr.Deref(s.Spec.Backup, gardenv1beta1.Backup{}).Provider,
		DNS: dnsOf(s.Spec.DNS), Extensions: shootspec.Choices(s.Spec.Extensions),
		Simulated: shootspec.List(s.Annotations[SimulatedTypes]), External: shootspec.List(s.Annotations[ExternalExtensions]),
		EmergencyStop:    object.Truthy(s.Annotations[constants.AnnotationEmergencyStopShootReconciliations]),
		ConfirmedCluster: s.Annotations[seed.ConfirmAnnotation],
		Status: seed.Status{
			Operator:           operatorOf(ptr.Deref(s.Status.Gardener, gardenv1beta1.Gardener{})),
			ObservedGeneration: s.Status.ObservedGeneration,
			Cluster:            recordedCluster(s),
			Ready:              conditionOf(s.Status.Conditions, seed.GardenletReady),
			Room:               roomOf(s.Status),
		},
	}
}

func recordedCluster(s *gardenv1beta1.Seed) seed.Cluster {
	return seed.Cluster{
		KubernetesVersion: ptr.Deref(s.Status.KubernetesVersion, ""),
		Identity:          ptr.Deref(s.Status.ClusterIdentity, ""),
		UID:               object.UID(s.Annotations[clusterUIDAnnotation]),
	}
}

func roomOf(status gardenv1beta1.SeedStatus) seed.Room {
	capacity := status.Capacity[gardenv1beta1.ResourceShoots]
	allocatable, limited := status.Allocatable[gardenv1beta1.ResourceShoots]
	return seed.Room{Limited: limited, Capacity: int(capacity.Value()), Allocatable: int(allocatable.Value())}
}

func dnsOf(dns gardenv1beta1.SeedDNS) seed.DNS {
	domain := func(d gardenv1beta1.SeedDNSProviderConfig) seed.Domain {
		return seed.Domain{Name: d.Domain, Provider: d.Type, Zone: ptr.Deref(d.Zone, ""), Credentials: object.Ref{
			Kind: object.Kind(d.CredentialsRef.Kind), Key: object.Key{Namespace: d.CredentialsRef.Namespace, Name: d.CredentialsRef.Name},
		}}
	}
	return seed.DNS{
		Provider: ptr.Deref(dns.Provider, gardenv1beta1.SeedDNSProvider{}).Type,
		Internal: domain(ptr.Deref(dns.Internal, gardenv1beta1.SeedDNSProviderConfig{})), Defaults: convert(dns.Defaults, domain),
	}
}

func apiSeed(status seed.Status) *gardenv1beta1.Seed {
	shoots := func(count int) corev1.ResourceList {
		if !status.Room.Limited {
			return nil
		}
		return corev1.ResourceList{gardenv1beta1.ResourceShoots: *resource.NewQuantity(int64(count), resource.DecimalSI)}
	}
	return &gardenv1beta1.Seed{Status: gardenv1beta1.SeedStatus{
		Capacity:           shoots(status.Room.Capacity),
		Allocatable:        shoots(status.Room.Allocatable),
		Gardener:           new(apiOperator(status.Operator)),
		ObservedGeneration: status.ObservedGeneration,
		KubernetesVersion:  &status.Cluster.KubernetesVersion,
		ClusterIdentity:    &status.Cluster.Identity,
		Conditions:         apiConditions(status.Ready),
	}}
}
