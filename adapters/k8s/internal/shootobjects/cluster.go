package shootobjects

import (
	"context"
	"fmt"
	"maps"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/adapters/k8s/internal/extensions"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shoots"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// RefreshCluster keeps the copy of a Seed or CloudProfile that is gone, so that the Shoot can still be deleted.
func (p port) RefreshCluster(ctx context.Context, of shoot.Shoot) error {
	stored, err := p.storedShoot(ctx, of)
	if err != nil {
		return err
	}
	profile, err := shoots.CloudProfile(ctx, p.garden, stored)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	host := &gardenv1beta1.Seed{}
	if err := p.garden.Get(ctx, ports.Cached, client.ObjectKey{Name: string(of.Seed)}, host); err != nil {
		return err
	}
	// All other steps of a deletion wait for this one. In a cluster that has just taken the
	// Seed's place, they would find nothing to delete, and succeed.
	if of.Terminating {
		if err := seeds.CheckCluster(ctx, p.seed, seeds.FromAPI(host)); err != nil {
			return fmt.Errorf("checking Seed %q: %w", of.Seed, err)
		}
	}
	key := client.ObjectKey{Name: string(of.Status.TechnicalID)}
	sum := digest.Of(
		withoutProgress(stored), host.UID, host.Generation, host.Labels, host.Annotations, profile.ResourceVersion)
	cached := extensions.BlankCluster()
	if err := p.seed.Get(ctx, ports.Cached, key, cached); err != nil || cached.Annotations[kube.DigestAnnotation] == sum {
		return err
	}
	named := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: key.Name}}
	err = kube.Upsert(ctx, p.seed.Live, named, func(c *extensionsv1alpha1.Cluster) {
		if c.Annotations[kube.DigestAnnotation] == sum {
			return
		}
		kube.AddAnnotations(c, map[string]string{kube.DigestAnnotation: sum})
		c.Spec.Shoot = embed(stored, "Shoot")
		if host.UID != "" {
			c.Spec.Seed = new(embed(host, "Seed"))
		}
		if profile.UID != "" || c.UID == "" {
			c.Spec.CloudProfile = embed(profile, "CloudProfile")
		}
	})
	switch {
	case !isTooLarge(err):
		return err
	case of.Terminating:
		return p.announceDeletion(ctx, stored, key, sum)
	}
	return fmt.Errorf("the Shoot, its Seed and its CloudProfile are too large for one Cluster object: %w", err)
}

// withoutProgress returns a Shoot without the fields that change from pass to pass, and that no extension acts on.
func withoutProgress(s *gardenv1beta1.Shoot) gardenv1beta1.Shoot {
	stable := *s
	stable.TypeMeta = metav1.TypeMeta{}
	stable.ResourceVersion = ""
	stable.Labels = maps.Clone(s.Labels)
	delete(stable.Labels, constants.ShootStatus)
	stable.Annotations = maps.Clone(s.Annotations)
	delete(stable.Annotations, constants.ShootTasks)
	stable.Status.Conditions = nil
	stable.Status.Constraints = nil
	stable.Status.LastErrors = nil
	if op := s.Status.LastOperation; op != nil {
		stable.Status.LastOperation = &gardenv1beta1.LastOperation{Type: op.Type, State: op.State}
	}
	return stable
}

func embed(o client.Object, kind string) runtime.RawExtension {
	o.GetObjectKind().SetGroupVersionKind(gardenv1beta1.SchemeGroupVersion.WithKind(kind))
	o.SetManagedFields(nil)
	return runtime.RawExtension{Object: o}
}

func (p port) RemoveCluster(ctx context.Context, id shoot.TechnicalID) error {
	named := &extensionsv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: string(id)}}
	return client.IgnoreNotFound(p.seed.Live.Delete(ctx, named))
}
