package gardentest

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// simulated names a provider that exists only for tests, and its profile, machine type, image and network.
	simulated      = "simulated"
	simulatedTypes = "espalier.dev/simulated-types"
)

// ShootWithNodes is Shoot for a cluster with that many simulated nodes, which are Ready when it returns. Their pool is
// named "pool", and each has 4 processors and 16 GiB of memory. The garden needs no option for this.
func (g *Garden) ShootWithNodes(t testing.TB, nodes int32, edits ...func(*gardenv1beta1.Shoot)) *Shoot {
	t.Helper()
	if err := cmp.Or(g.simulateProvider(t.Context()), g.offerProvider(t.Context())); err != nil {
		t.Fatalf("gardentest: adding the provider %q: %v", simulated, err)
	}
	withPool := func(s *gardenv1beta1.Shoot) {
		pool := gardenv1beta1.Worker{Name: "pool", Minimum: nodes, Maximum: nodes}
		pool.Machine.Type = simulated
		s.Spec.CloudProfile.Name, s.Spec.SecretBindingName = simulated, new(simulated)
		s.Spec.Networking = &gardenv1beta1.Networking{Type: new(simulated)}
		s.Spec.Provider = gardenv1beta1.Provider{Type: simulated, Workers: []gardenv1beta1.Worker{pool}}
	}
	return g.shoot(t, g.bindCredentials, append([]func(*gardenv1beta1.Shoot){withPool}, edits...))
}

func (g *Garden) simulateProvider(ctx context.Context) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		seed := &gardenv1beta1.Seed{}
		if err := g.Client.Get(ctx, client.ObjectKey{Name: "local"}, seed); err != nil {
			return err
		}
		types := strings.FieldsFunc(seed.Annotations[simulatedTypes], func(r rune) bool { return r == ',' })
		if slices.Contains(types, simulated) || slices.Contains(types, "all") {
			return nil
		}
		metav1.SetMetaDataAnnotation(&seed.ObjectMeta, simulatedTypes, strings.Join(append(types, simulated), ","))
		return g.Client.Update(ctx, seed)
	})
}

// offerProvider creates a CloudProfile with the region and the versions of the local one.
func (g *Garden) offerProvider(ctx context.Context) error {
	local := &gardenv1beta1.CloudProfile{}
	if err := g.Client.Get(ctx, client.ObjectKey{Name: "local"}, local); err != nil {
		return err
	}
	machine := gardenv1beta1.MachineType{Name: simulated, CPU: resource.MustParse("4"), Memory: resource.MustParse("16Gi")}
	only := gardenv1beta1.MachineImageVersion{ExpirableVersion: gardenv1beta1.ExpirableVersion{Version: "1.0.0"}}
	return client.IgnoreAlreadyExists(g.Client.Create(ctx, &gardenv1beta1.CloudProfile{
		ObjectMeta: metav1.ObjectMeta{Name: simulated},
		Spec: gardenv1beta1.CloudProfileSpec{
			Type:          simulated,
			Regions:       local.Spec.Regions,
			Kubernetes:    local.Spec.Kubernetes,
			MachineTypes:  []gardenv1beta1.MachineType{machine},
			MachineImages: []gardenv1beta1.MachineImage{{Name: simulated, Versions: []gardenv1beta1.MachineImageVersion{only}}},
		},
	}))
}

// bindCredentials creates an empty Secret and its binding, which the API demands of a Shoot with workers.
// Both are deleted with their Project.
func (g *Garden) bindCredentials(ctx context.Context, namespace string) error {
	named := metav1.ObjectMeta{Namespace: namespace, Name: simulated}
	binding := &gardenv1beta1.SecretBinding{
		ObjectMeta: named,
		Provider:   &gardenv1beta1.SecretBindingProvider{Type: simulated},
		SecretRef:  corev1.SecretReference{Namespace: namespace, Name: simulated},
	}
	return cmp.Or(
		client.IgnoreAlreadyExists(g.Client.Create(ctx, &corev1.Secret{ObjectMeta: named})),
		client.IgnoreAlreadyExists(g.Client.Create(ctx, binding)),
	)
}
