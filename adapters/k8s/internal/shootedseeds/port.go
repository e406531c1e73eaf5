// Package shootedseeds is the Kubernetes side of domain/hosting, which registers a Shoot as a Seed.
package shootedseeds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/catalogs"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootclusters"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shoots"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/hosting"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// New returns the Hosting port of a garden.
func New(garden *kube.Cluster) ports.Hosting { return port{garden} }

type port struct{ garden *kube.Cluster }

func (p port) Facts(ctx context.Context, key object.Key, fresh ports.Freshness) (hosting.Facts, error) {
	stored := &gardenv1beta1.Shoot{}
	own, parent := &gardenv1beta1.Seed{}, &gardenv1beta1.Seed{}
	secret := kube.Metadata(object.Secret)
	if err := p.garden.Get(ctx, fresh, client.ObjectKey(key), stored); err != nil {
		return hosting.Facts{}, err
	}
	err := errors.Join(
		p.garden.Get(ctx, fresh, client.ObjectKey{Name: key.Name}, own),
		p.garden.Get(ctx, ports.Cached, client.ObjectKey{Name: ptr.Deref(stored.Spec.SeedName, "")}, parent),
		// The Secret is written with the live client, so the cached one would not wait for that write.
		p.garden.Get(ctx, ports.Live, seeds.SecretKey(seed.Name(key.Name)), secret),
	)
	if err != nil {
		return hosting.Facts{}, err
	}
	facts := hosting.Facts{
		Shoot:  shoots.FromAPI(stored),
		Seed:   seeds.FromAPI(own),
		Parent: seeds.FromAPI(parent),
		Secret: hosting.Secret{Meta: convert.Meta(secret)},
	}
	if owner := metav1.GetControllerOf(secret); owner != nil {
		facts.Secret.Owner = object.UID(owner.UID)
	}
	hosted, err := shoots.BySeed.Find(ctx, p.garden, fresh, key.Name)
	if err != nil {
		return facts, err
	}
	facts.Guests = convert.Keys(hosted)
	installed, err := catalogs.InstallationsBySeed.Find(ctx, p.garden, fresh, key.Name)
	facts.Installations = convert.Each(installed, catalogs.Installation)
	return facts, err
}

func (p port) Apply(ctx context.Context, change hosting.Change) error {
	switch c := change.(type) {
	case hosting.ShareAccess:
		return p.shareAccess(ctx, c)
	case hosting.PutSeed:
		return p.putSeed(ctx, c.Seed)
	case hosting.DeleteSeed:
		return kube.DeleteAsSeen(ctx, p.garden.Cached, &gardenv1beta1.Seed{}, c.Seed)
	case hosting.DeleteSecret:
		return kube.DeleteAsSeen(ctx, p.garden.Live, &corev1.Secret{}, c.Secret)
	case hosting.Abandon:
		blank := &gardenv1beta1.ControllerInstallation{}
		if !c.Installation.Terminating {
			return kube.DeleteAsSeen(ctx, p.garden.Cached, blank, c.Installation.Meta)
		}
		return p.garden.RemoveFinalizer(ctx, blank, c.Installation.Meta)
	}
	return fmt.Errorf("unknown change %T", change)
}

// shareAccess keeps the Shoot's kubeconfig in the Seed's Secret.
func (p port) shareAccess(ctx context.Context, c hosting.ShareAccess) error {
	key := object.Key(seeds.SecretKey(seed.Name(c.Shoot.Key.Name)))
	var failure error
	err := kube.Upsert(ctx, p.garden.Live, &corev1.Secret{ObjectMeta: convert.ObjectMeta(key)}, func(s *corev1.Secret) {
		if s.UID != "" && object.UID(s.UID) != c.Secret.UID {
			failure = fmt.Errorf("%w: Secret %s has appeared", ports.ErrConflict, key)
			return
		}
		s.OwnerReferences = []metav1.OwnerReference{convert.ControllerRef(object.Shoot, c.Shoot, false)}
		failure = shootclusters.KeepAdminKubeconfig(s, "seed", c.Access, shootclusters.ServerOf(c.Access), time.Now())
	})
	return errors.Join(failure, err)
}

func (p port) putSeed(ctx context.Context, wanted seed.Seed) error {
	var minimum *resource.Quantity
	if wanted.MinimumVolumeSize != "" {
		size, err := resource.ParseQuantity(wanted.MinimumVolumeSize)
		if err != nil {
			return fmt.Errorf("option minimumVolumeSize: %q is not a size such as 20Gi", wanted.MinimumVolumeSize)
		}
		minimum = &size
	}
	named := &gardenv1beta1.Seed{ObjectMeta: convert.ObjectMeta(wanted.Key)}
	return kube.PutAsSeen(ctx, p.garden, named, wanted.Meta, func(s *gardenv1beta1.Seed) {
		s.Labels = maps.Clone(wanted.Labels)
		kube.AddAnnotations(s, map[string]string{
			shootspec.SeedOwner:   string(wanted.Owner),
			seeds.InheritedLabels: strings.Join(wanted.Inherited, ","),
			seeds.SimulatedTypes:  strings.Join(wanted.Simulated, ","),
		})
		s.Spec.Provider.Type = wanted.Provider
		s.Spec.Provider.Region = wanted.Region
		s.Spec.Taints = convert.Each(wanted.Taints, func(t seed.Taint) gardenv1beta1.SeedTaint {
			return gardenv1beta1.SeedTaint{Key: t.Key, Value: convert.Optional(t.Value)}
		})
		setNetworks(&s.Spec.Networks, wanted.Networks)
		s.Spec.Settings = cmp.Or(s.Spec.Settings, &gardenv1beta1.SeedSettings{})
		s.Spec.Settings.Scheduling = &gardenv1beta1.SeedSettingScheduling{Visible: !wanted.Hidden}
		if minimum != nil || s.Spec.Volume != nil {
			s.Spec.Volume = cmp.Or(s.Spec.Volume, &gardenv1beta1.SeedVolume{})
			s.Spec.Volume.MinimumSize = minimum
		}
	})
}

func setNetworks(networks *gardenv1beta1.SeedNetworks, wanted seed.Networks) {
	networks.Nodes = convert.Optional(wanted.Nodes)
	networks.Pods = wanted.Pods
	networks.Services = wanted.Services
	networks.IPFamilies = familiesOf(wanted.Nodes, wanted.Pods, wanted.Services, wanted.ShootPods, wanted.ShootServices)
	networks.BlockCIDRs = wanted.Blocked
	networks.ShootDefaults = convert.Optional(gardenv1beta1.ShootNetworks{
		Pods:     convert.Optional(wanted.ShootPods),
		Services: convert.Optional(wanted.ShootServices),
	})
}

// familiesOf returns the IP families of the ranges that are set. The API refuses a range of any other.
func familiesOf(ranges ...string) []gardenv1beta1.IPFamily {
	var families []gardenv1beta1.IPFamily
	for _, cidr := range ranges {
		family := gardenv1beta1.IPFamilyIPv4
		if strings.Contains(cidr, ":") {
			family = gardenv1beta1.IPFamilyIPv6
		}
		if cidr != "" && !slices.Contains(families, family) {
			families = append(families, family)
		}
	}
	return families
}
