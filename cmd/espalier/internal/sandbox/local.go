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
	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/domain/seed"
)

// local is the name of the Seed and the CloudProfile, and their provider and region.
const local = "local"

// StandIns say which extensions the Seed does not wait to have installed.
type StandIns struct {
	// Simulated are types of extension object, or "all". External names ControllerRegistrations.
	Simulated, External []string
}

// Declare writes them to the Seed, if it exists. Call it before the controllers
// run, or they would act on those of the last start.
func (s *Sandbox) Declare(ctx context.Context, name seed.Name, standIns StandIns) error {
	stored := &gardenv1beta1.Seed{}
	if err := s.admin.Get(ctx, client.ObjectKey{Name: string(name)}, stored); err != nil {
		return client.IgnoreNotFound(err)
	}
	patch := client.MergeFrom(stored.DeepCopy())
	standIns.annotate(stored)
	return s.admin.Patch(ctx, stored, patch)
}

func (in StandIns) annotate(s *gardenv1beta1.Seed) {
	for annotation, items := range map[string][]string{k8s.SimulatedTypes: in.Simulated, k8s.ExternalExtensions: in.External} {
		if delete(s.Annotations, annotation); len(items) > 0 {
			metav1.SetMetaDataAnnotation(&s.ObjectMeta, annotation, strings.Join(items, ","))
		}
	}
}

// Open creates CloudProfile and Seed "local". Call it once the controllers run:
// other programs take the Seed as the sign that the garden is ready for use.
func (s *Sandbox) Open(ctx context.Context, config app.Config, standIns StandIns) error {
	seed := localSeed()
	if template := config.SeedTemplate; template != nil {
		seed = &gardenv1beta1.Seed{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	}
	standIns.annotate(seed)
	if err := s.createIfMissing(ctx, localProfile(), seed); err != nil || !config.Runs(app.SeedController) {
		return err
	}
	return withTimeout(ctx, func(ctx context.Context) error {
		return until(ctx, "the Seed's first heartbeat", func(ctx context.Context) error {
			if err := s.admin.Get(ctx, client.ObjectKeyFromObject(seed), seed); err != nil || seed.Status.ObservedGeneration == seed.Generation {
				return err
			}
			return fmt.Errorf("generation %d is not observed", seed.Generation)
		})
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
	return &gardenv1beta1.CloudProfile{
		ObjectMeta: metav1.ObjectMeta{Name: local},
		Spec: gardenv1beta1.CloudProfileSpec{
			Type:          local,
			Regions:       []gardenv1beta1.Region{{Name: local}},
			Kubernetes:    gardenv1beta1.KubernetesSettings{Versions: versions},
			MachineTypes:  []gardenv1beta1.MachineType{{Name: local, CPU: resource.MustParse("1"), Memory: resource.MustParse("8Gi")}},
			MachineImages: []gardenv1beta1.MachineImage{{Name: local, Versions: []gardenv1beta1.MachineImageVersion{{ExpirableVersion: gardenv1beta1.ExpirableVersion{Version: "1.0.0"}}}}},
		},
	}
}

func localSeed() *gardenv1beta1.Seed {
	return &gardenv1beta1.Seed{
		ObjectMeta: metav1.ObjectMeta{Name: local},
		Spec:       gardenv1beta1.SeedSpec{Provider: gardenv1beta1.SeedProvider{Type: local, Region: local}},
	}
}
