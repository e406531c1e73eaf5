package seeds

import (
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seedbackup"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// Annotations of a Seed, each with a comma-separated list.
const (
	// SimulatedTypes are the types of extension objects that the simulator answers on the Seed, or "all".
	SimulatedTypes = "espalier.dev/simulated-types"
	// ProvidedTypes are the types for which Espalier's own provider runs on the Seed.
	ProvidedTypes = "espalier.dev/provided-types"
	// ExternalExtensions names the ControllerRegistrations whose extensions are run by hand.
	ExternalExtensions = "espalier.dev/external-extensions"
	// InheritedLabels are the keys of the labels that a Seed has from the Shoot that it was made of.
	InheritedLabels = "espalier.dev/inherited-labels"
)

// clusterUIDAnnotation holds seed.Cluster.UID, for which a Seed's status has no field.
const clusterUIDAnnotation = "espalier.dev/cluster-uid"

// FromAPI returns the domain's form of a Seed.
func FromAPI(s *gardenv1beta1.Seed) seed.Seed {
	store := ptr.Deref(s.Spec.Backup, gardenv1beta1.Backup{})
	backups := seedbackup.Request(store.ProviderConfig, s.Annotations)
	if backups.IsOn() {
		store.Provider = "" // Espalier writes to the store itself, and needs no extension for that.
	}
	return seed.Seed{
		Meta:              convert.Meta(s),
		Labels:            s.Labels,
		Provider:          s.Spec.Provider.Type,
		Region:            s.Spec.Provider.Region,
		Zones:             s.Spec.Provider.Zones,
		BackupProvider:    store.Provider,
		Backup:            backups,
		Hidden:            !IsVisible(s),
		MinimumVolumeSize: minimumVolumeSize(s.Spec.Volume),
		Taints:            convert.Each(s.Spec.Taints, taintOf),
		Networks:          networksOf(s.Spec.Networks),
		DNS:               dnsOf(s.Spec.DNS),
		Extensions:        shootspec.Choices(s.Spec.Extensions),
		Owner:             object.UID(s.Annotations[shootspec.SeedOwner]),
		Inherited:         shootspec.List(s.Annotations[InheritedLabels]),
		Simulated:         shootspec.List(s.Annotations[SimulatedTypes]),
		Provided:          shootspec.List(s.Annotations[ProvidedTypes]),
		External:          shootspec.List(s.Annotations[ExternalExtensions]),
		EmergencyStop:     object.Truthy(s.Annotations[constants.AnnotationEmergencyStopShootReconciliations]),
		ConfirmedCluster:  s.Annotations[seed.ConfirmAnnotation],
		ExtensionsReady:   convert.Condition(s.Status.Conditions, seed.ExtensionsReady),
		Status: seed.Status{
			Operator:           convert.Operator(ptr.Deref(s.Status.Gardener, gardenv1beta1.Gardener{})),
			ObservedGeneration: s.Status.ObservedGeneration,
			Cluster:            recordedCluster(s),
			Ready:              convert.Condition(s.Status.Conditions, seed.GardenletReady),
			Room:               roomOf(s.Status),
		},
	}
}

// IsVisible reports whether the scheduler may choose the Seed.
func IsVisible(s *gardenv1beta1.Seed) bool {
	return s.Spec.Settings == nil || s.Spec.Settings.Scheduling == nil || s.Spec.Settings.Scheduling.Visible
}

func minimumVolumeSize(volume *gardenv1beta1.SeedVolume) string {
	if volume == nil || volume.MinimumSize == nil {
		return ""
	}
	return volume.MinimumSize.String()
}

func taintOf(t gardenv1beta1.SeedTaint) seed.Taint {
	return seed.Taint{Key: t.Key, Value: ptr.Deref(t.Value, "")}
}

func networksOf(n gardenv1beta1.SeedNetworks) seed.Networks {
	defaults := ptr.Deref(n.ShootDefaults, gardenv1beta1.ShootNetworks{})
	return seed.Networks{
		Nodes:         ptr.Deref(n.Nodes, ""),
		Pods:          n.Pods,
		Services:      n.Services,
		Blocked:       n.BlockCIDRs,
		ShootPods:     ptr.Deref(defaults.Pods, ""),
		ShootServices: ptr.Deref(defaults.Services, ""),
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
	return seed.DNS{
		Provider: ptr.Deref(dns.Provider, gardenv1beta1.SeedDNSProvider{}).Type,
		Internal: domainOf(ptr.Deref(dns.Internal, gardenv1beta1.SeedDNSProviderConfig{})),
		Defaults: convert.Each(dns.Defaults, domainOf),
	}
}

func domainOf(d gardenv1beta1.SeedDNSProviderConfig) seed.Domain {
	ref := d.CredentialsRef
	return seed.Domain{
		Name:        d.Domain,
		Provider:    d.Type,
		Zone:        ptr.Deref(d.Zone, ""),
		Credentials: object.Ref{Kind: object.Kind(ref.Kind), Key: object.Key{Namespace: ref.Namespace, Name: ref.Name}},
	}
}

func apiStatus(status seed.Status) gardenv1beta1.SeedStatus {
	shoots := func(count int) corev1.ResourceList {
		if !status.Room.Limited {
			return nil
		}
		quantity := resource.NewQuantity(int64(count), resource.DecimalSI)
		return corev1.ResourceList{gardenv1beta1.ResourceShoots: *quantity}
	}
	return gardenv1beta1.SeedStatus{
		Capacity:           shoots(status.Room.Capacity),
		Allocatable:        shoots(status.Room.Allocatable),
		Gardener:           new(convert.APIOperator(status.Operator)),
		ObservedGeneration: status.ObservedGeneration,
		KubernetesVersion:  &status.Cluster.KubernetesVersion,
		ClusterIdentity:    &status.Cluster.Identity,
		Conditions:         convert.APIConditions(status.Ready),
	}
}

// Ref returns the reference to a Seed.
func Ref(name seed.Name) object.Ref {
	return object.Ref{Kind: object.Seed, Key: object.Key{Name: string(name)}}
}

// Names returns the Seeds in an object's optional fields, without the empty ones and without a repeat.
func Names(fields ...*string) []string {
	names := convert.Each(fields, func(name *string) string { return ptr.Deref(name, "") })
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
