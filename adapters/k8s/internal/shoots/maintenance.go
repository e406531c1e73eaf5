package shoots

import (
	"context"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// NewMaintenance returns the Maintenance port of a garden.
func NewMaintenance(garden *kube.Cluster) ports.Maintenance { return maintenance{garden} }

type maintenance struct{ garden *kube.Cluster }

func (p maintenance) Facts(ctx context.Context, key object.Key, fresh ports.Freshness) (shoot.MaintenanceFacts, error) {
	stored := &gardenv1beta1.Shoot{}
	if err := p.garden.Get(ctx, fresh, client.ObjectKey(key), stored); err != nil || stored.UID == "" {
		return shoot.MaintenanceFacts{}, err
	}
	profile, err := p.profile(ctx, stored, fresh)
	if err != nil {
		return shoot.MaintenanceFacts{}, err
	}
	return p.withSiblings(ctx, maintenanceFacts(stored, profile), fresh)
}

// InNamespace reads each profile once, because a report asks the API server for every read.
func (p maintenance) InNamespace(ctx context.Context, namespace string) ([]shoot.MaintenanceFacts, error) {
	asItIs := func(s *gardenv1beta1.Shoot) *gardenv1beta1.Shoot { return s }
	found, err := kube.ListCached(ctx, p.garden, object.Shoot, namespace, asItIs)
	if err != nil {
		return nil, err
	}
	var all []shoot.MaintenanceFacts
	profiles := map[client.ObjectKey]*gardenv1beta1.CloudProfileSpec{}
	for _, s := range found {
		_, key := profileNamedBy(s)
		if _, known := profiles[key]; !known {
			if profiles[key], err = p.profile(ctx, s, ports.Cached); err != nil {
				return nil, err
			}
		}
		facts, err := p.withSiblings(ctx, maintenanceFacts(s, profiles[key]), ports.Cached)
		if err != nil {
			return nil, err
		}
		all = append(all, facts)
	}
	return all, nil
}

// profile returns nil if the Shoot's profile, or its parent, does not exist.
func (p maintenance) profile(
	ctx context.Context, s *gardenv1beta1.Shoot, fresh ports.Freshness,
) (*gardenv1beta1.CloudProfileSpec, error) {
	profile, err := readProfile(ctx, p.garden.Reader(fresh), s)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return &profile.Spec, err
}

func maintenanceFacts(s *gardenv1beta1.Shoot, profile *gardenv1beta1.CloudProfileSpec) shoot.MaintenanceFacts {
	kind, key := profileNamedBy(s)
	facts := shoot.MaintenanceFacts{
		Shoot:          FromAPI(s),
		Profile:        object.Ref{Kind: object.Kind(kind), Key: object.Key(key)},
		ProfileMissing: profile == nil,
	}
	if profile == nil {
		return facts
	}
	facts.Kubernetes, facts.Retired = shootspec.Offers(*profile), shootspec.Retired(s)
	facts.Images = map[string]shoot.Image{}
	for _, pool := range s.Spec.Provider.Workers {
		name := ptr.Deref(pool.Machine.Image, gardenv1beta1.ShootMachineImage{}).Name
		listed := object.First(profile.MachineImages, func(i gardenv1beta1.MachineImage) bool { return i.Name == name })
		if listed.Name != "" {
			facts.Images[pool.Name] = imageFor(pool, listed, profile)
		}
	}
	return facts
}

// imageFor asks the API server's own rules which versions fit, so that it takes what maintenance chooses.
func imageFor(
	pool gardenv1beta1.Worker, image gardenv1beta1.MachineImage, profile *gardenv1beta1.CloudProfileSpec,
) shoot.Image {
	return shoot.Image{
		Strategy: shoot.UpdateStrategy(ptr.Deref(image.UpdateStrategy, "")),
		Offers:   shootspec.AllImageOffers(*profile, image.Name),
		Fitting: func(imageVersion, kubernetesVersion string) shoot.Offers {
			at := pool
			at.Machine.Image = &gardenv1beta1.ShootMachineImage{Name: image.Name, Version: &imageVersion}
			return shootspec.ImageOffers(*profile, image.Name, at, kubernetesVersion)
		},
	}
}

// update makes its patch from the whole Shoot, because a patch of a part of the pools would also state their order.
// If the Shoot has been written since the rule saw it, the patch conflicts.
func (p port) update(ctx context.Context, c shoot.Update) error {
	from := &gardenv1beta1.Shoot{}
	if err := p.garden.Live.Get(ctx, client.ObjectKey(c.Shoot.Key), from); err != nil {
		return kube.AsConflict(err)
	}
	operation := constants.GardenerOperationReconcile
	if c.Retry {
		operation = constants.ShootOperationRetry
	}
	to := from.DeepCopy()
	metav1.SetMetaDataAnnotation(&to.ObjectMeta, constants.GardenerOperation, operation)
	metav1.SetMetaDataAnnotation(&to.ObjectMeta, constants.ShootTasks, shootspec.WithTasks("", c.Tasks...))
	to.Spec.Kubernetes.Version = c.KubernetesVersion
	for _, pool := range c.Pools {
		setVersions(to.Spec.Provider.Workers, pool)
	}
	shootspec.Clear(to, c.Clear)
	NoteUpgrade(&to.ObjectMeta, c.Upgrade)
	return kube.AsRefusal(p.garden.Write(ctx, kube.Edit{Of: c.Shoot, From: from, To: to}))
}

func setVersions(workers []gardenv1beta1.Worker, pool shoot.Pool) {
	w := object.First(workers, func(w gardenv1beta1.Worker) bool { return w.Name == pool.Name })
	if image := w.Machine.Image; image != nil {
		image.Version = convert.Optional(pool.ImageVersion)
	}
	if own := w.Kubernetes; own != nil {
		own.Version = convert.Optional(pool.KubernetesVersion)
	}
}
