package k8s

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/hosting"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// NewHosting returns the Hosting port of a garden.
func NewHosting(garden *Cluster) ports.Hosting { return hosts{garden} }

type hosts struct{ *Cluster }

func (g hosts) Facts(ctx context.Context, key object.Key, fresh ports.Freshness) (hosting.Facts, error) {
	stored, own, parent, secret := &gardenv1beta1.Shoot{}, &gardenv1beta1.Seed{}, &gardenv1beta1.Seed{}, metadataOf(gvkOf(object.Secret))
	if err := errors.Join(
		g.get(ctx, fresh, client.ObjectKey(key), stored),
		g.get(ctx, fresh, client.ObjectKey{Name: key.Name}, own),
		g.get(ctx, ports.Cached, client.ObjectKey{Name: ptr.Deref(stored.Spec.SeedName, "")}, parent),
		g.get(ctx, ports.Live, secretOfSeed(key.Name), secret), // It is written past the cache.
	); err != nil {
		return hosting.Facts{}, err
	}
	facts := hosting.Facts{Shoot: shootOf(stored), Seed: seedOf(own), Parent: seedOf(parent), Secret: hosting.Secret{Meta: metaOf(secret)}}
	if owner := metav1.GetControllerOf(secret); owner != nil {
		facts.Secret.Owner = object.UID(owner.UID)
	}
	guests, err := shootsBySeed.find(ctx, g.Cluster, fresh, "", key.Name)
	if err != nil {
		return facts, err
	}
	installed, err := installationsBySeed.find(ctx, g.Cluster, fresh, "", key.Name)
	facts.Guests, facts.Installations = keysOf(guests), convert(installed, installationOf)
	return facts, err
}

// hostingOf returns what rests on a Shoot.
func (c *Cluster) hostingOf(ctx context.Context, s shoot.Shoot, fresh ports.Freshness) (shoot.Hosting, error) {
	if s.Key.Namespace != constants.GardenNamespace {
		return shoot.Hosting{}, nil
	}
	own := &gardenv1beta1.Seed{}
	if err := c.get(ctx, fresh, client.ObjectKey{Name: s.Key.Name}, own); err != nil || seedOf(own).Owner != s.UID {
		return shoot.Hosting{}, err
	}
	guests, err := shootsBySeed.find(ctx, c, fresh, "", s.Key.Name)
	return shoot.Hosting{Seed: metaOf(own), Guests: keysOf(guests)}, err
}

func (g hosts) Apply(ctx context.Context, change hosting.Change) error {
	switch c := change.(type) {
	case hosting.ShareAccess:
		return g.shareAccess(ctx, c)
	case hosting.PutSeed:
		return g.putSeed(ctx, c.Seed)
	case hosting.DeleteSeed:
		return asConflict(g.cached.Delete(ctx, identified(&gardenv1beta1.Seed{}, c.Seed), exactly(c.Seed)))
	case hosting.DeleteSecret:
		return asConflict(g.live.Delete(ctx, identified(&corev1.Secret{}, c.Secret), exactly(c.Secret)))
	case hosting.Abandon:
		if !c.Installation.Terminating {
			return installations(g).Apply(ctx, installation.Delete{Installation: c.Installation.Meta})
		}
		return installations(g).Apply(ctx, installation.Free{Kind: object.ControllerInstallation, Of: c.Installation.Meta})
	}
	return fmt.Errorf("unknown change %T", change)
}

func (g hosts) shareAccess(ctx context.Context, c hosting.ShareAccess) (failure error) {
	err := upsert(ctx, g.live, &corev1.Secret{ObjectMeta: named(object.Key(secretOfSeed(c.Shoot.Key.Name)))}, func(secret *corev1.Secret) {
		if secret.UID != "" && object.UID(secret.UID) != c.Secret.UID {
			failure = fmt.Errorf("%w: Secret %s has appeared", ports.ErrConflict, keyOf(secret))
			return
		}
		secret.OwnerReferences = []metav1.OwnerReference{controllerRef(object.Shoot, c.Shoot, false)}
		failure = keepKubeconfig(secret, "seed", c.Access, time.Now())
	})
	return errors.Join(failure, err)
}

func (g hosts) putSeed(ctx context.Context, wanted seed.Seed) error {
	var minimum *resource.Quantity
	if wanted.MinimumVolumeSize != "" {
		size, err := resource.ParseQuantity(wanted.MinimumVolumeSize)
		if err != nil {
			return fmt.Errorf("option minimumVolumeSize: %q is not a size such as 20Gi", wanted.MinimumVolumeSize)
		}
		minimum = &size
	}
	return putAsSeen(ctx, g.Cluster, &gardenv1beta1.Seed{ObjectMeta: named(wanted.Key)}, wanted.Meta, func(s *gardenv1beta1.Seed) {
		s.Labels = maps.Clone(wanted.Labels)
		addAnnotations(s, map[string]string{
			shootspec.SeedOwner: string(wanted.Owner), inheritedLabels: strings.Join(wanted.Inherited, ","), SimulatedTypes: strings.Join(wanted.Simulated, ","),
		})
		s.Spec.Provider.Type, s.Spec.Provider.Region = wanted.Provider, wanted.Region
		s.Spec.Taints = convert(wanted.Taints, func(t seed.Taint) gardenv1beta1.SeedTaint {
			return gardenv1beta1.SeedTaint{Key: t.Key, Value: optional(t.Value)}
		})
		n, networks := wanted.Networks, &s.Spec.Networks
		networks.Nodes, networks.Pods, networks.Services, networks.BlockCIDRs = optional(n.Nodes), n.Pods, n.Services, n.Blocked
		networks.ShootDefaults = optional(gardenv1beta1.ShootNetworks{Pods: optional(n.ShootPods), Services: optional(n.ShootServices)})
		s.Spec.Settings = cmp.Or(s.Spec.Settings, &gardenv1beta1.SeedSettings{})
		s.Spec.Settings.Scheduling = &gardenv1beta1.SeedSettingScheduling{Visible: !wanted.Hidden}
		if minimum != nil || s.Spec.Volume != nil {
			s.Spec.Volume = &gardenv1beta1.SeedVolume{MinimumSize: minimum, Providers: ptr.Deref(s.Spec.Volume, gardenv1beta1.SeedVolume{}).Providers}
		}
	})
}
