package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/app"
)

// local is the name of the Seed and the CloudProfile, and their provider and region.
const local = "local"

// CreateSeed creates CloudProfile and Seed "local". Call it once the controllers run:
// other programs take the Seed as the sign that the garden is ready for use.
func (s *Sandbox) CreateSeed(ctx context.Context, config app.Config, standIns StandIns) error {
	seed := localSeed()
	if template := config.SeedTemplate; template != nil {
		seed = &gardenv1beta1.Seed{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	}
	standIns.annotate(seed)
	_, err := s.keepTrying(ctx, "Seed "+seed.Name, func(ctx context.Context) error {
		if err := s.createIfMissing(ctx, localProfile(), seed); err != nil || !config.Runs(app.SeedController) {
			return err
		}
		return s.awaitHeartbeat(ctx, client.ObjectKeyFromObject(seed))
	})
	return err
}

func (s *Sandbox) awaitHeartbeat(ctx context.Context, key client.ObjectKey) error {
	return until(ctx, "the Seed's first heartbeat", func(ctx context.Context) error {
		seed := &gardenv1beta1.Seed{}
		if err := s.admin.Get(ctx, key, seed); err != nil || seed.Status.ObservedGeneration == seed.Generation {
			return err
		}
		return fmt.Errorf("generation %d is not observed", seed.Generation)
	})
}

func clusterIdentity() *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: constants.ClusterIdentity},
		Data:       map[string]string{constants.ClusterIdentity: "espalier-" + strings.ToLower(rand.Text()[:10])},
	}
}

func localProfile() *gardenv1beta1.CloudProfile {
	var versions []gardenv1beta1.ExpirableVersion
	for _, version := range controlplane.KubernetesVersions() {
		versions = append(versions, gardenv1beta1.ExpirableVersion{Version: version})
	}
	machine := gardenv1beta1.MachineType{Name: local, CPU: resource.MustParse("1"), Memory: resource.MustParse("8Gi")}
	only := gardenv1beta1.MachineImageVersion{ExpirableVersion: gardenv1beta1.ExpirableVersion{Version: "1.0.0"}}
	image := gardenv1beta1.MachineImage{Name: local, Versions: []gardenv1beta1.MachineImageVersion{only}}
	return &gardenv1beta1.CloudProfile{
		ObjectMeta: metav1.ObjectMeta{Name: local},
		Spec: gardenv1beta1.CloudProfileSpec{
			Type:          local,
			Regions:       []gardenv1beta1.Region{{Name: local}},
			Kubernetes:    gardenv1beta1.KubernetesSettings{Versions: versions},
			MachineTypes:  []gardenv1beta1.MachineType{machine},
			MachineImages: []gardenv1beta1.MachineImage{image},
		},
	}
}

func localSeed() *gardenv1beta1.Seed {
	return &gardenv1beta1.Seed{
		ObjectMeta: metav1.ObjectMeta{Name: local},
		Spec:       gardenv1beta1.SeedSpec{Provider: gardenv1beta1.SeedProvider{Type: local, Region: local}},
	}
}
