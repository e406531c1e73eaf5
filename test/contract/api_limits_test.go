package contract

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

func TestWhatIsAtALimitIsTakenAndWhatIsPastItRefused(t *testing.T) {
	g := harness.BareGarden(t)
	namespace := g.BareProject(t)
	for field, c := range map[string]struct {
		limit int
		of    func(n int) client.Object
	}{
		"spec.members": {1000, func(n int) client.Object {
			p := &gardenv1beta1.Project{ObjectMeta: harness.Named(harness.UniqueName())}
			for i := range n - 1 { // The owner joins them.
				p.Spec.Members = append(p.Spec.Members, harness.Member(fmt.Sprint("user-", i), "viewer"))
			}
			return p
		}},
		"spec.provider.workers": {100, func(n int) client.Object {
			s := harness.ShootWith(t, namespace, "spec: {secretBindingName: keys, networking: {type: calico}}")
			for i := range n {
				s.Spec.Provider.Workers = append(s.Spec.Provider.Workers, gardenv1beta1.Worker{
					Name:    fmt.Sprint("pool-", i),
					Maximum: 1,
					Machine: gardenv1beta1.Machine{Type: "local"},
				})
			}
			return s
		}},
		"helm.rawChart": {1 << 20, func(n int) client.Object {
			return &gardenv1.ControllerDeployment{
				ObjectMeta: harness.Named(harness.UniqueName()),
				Helm:       &gardenv1.HelmControllerDeployment{RawChart: make([]byte, n)},
			}
		}},
	} {
		t.Run(field, func(t *testing.T) {
			secret := &corev1.Secret{ObjectMeta: harness.In(namespace, "keys")}
			require.NoError(t, client.IgnoreAlreadyExists(g.Create(t.Context(), secret)))
			require.NoError(t, client.IgnoreAlreadyExists(g.Create(t.Context(), harness.BindingTo(namespace, "keys"))))
			assert.Regexp(t, fmt.Sprintf(`%s: Too (many|long): .* %d (items|bytes)$`, field, c.limit),
				g.Create(t.Context(), c.of(c.limit+1)))
			assert.NoError(t, g.Create(t.Context(), c.of(c.limit)))
		})
	}
}

func TestCredentialsThatAreBeingDeletedCannotBeBound(t *testing.T) {
	g := harness.BareGarden(t)
	secret := &corev1.Secret{ObjectMeta: harness.In(g.BareProject(t), "keys")}
	secret.Finalizers = []string{"example.com/hold"}
	require.NoError(t, errors.Join(g.Create(t.Context(), secret), g.Delete(t.Context(), secret)))
	assert.ErrorContains(t, g.Create(t.Context(), harness.BindingTo(secret.Namespace, secret.Name)),
		"the credentials are being deleted")
}

func blobOf(bytes int) *runtime.RawExtension {
	return &runtime.RawExtension{
		Raw: []byte(`{"apiVersion":"example.test/v1","kind":"Blob","blob":"` + strings.Repeat("x", bytes) + `"}`),
	}
}

func TestAShootIsLimitedInItsSchedulesAndItsSize(t *testing.T) {
	g := harness.BareGarden(t)
	namespace := g.BareProject(t)
	try := func(edit func(*gardenv1beta1.ShootSpec)) error {
		s := harness.MinimalShoot(namespace, "demo")
		edit(&s.Spec)
		return g.Create(t.Context(), s, client.DryRunAll)
	}
	withSchedules := func(count int, start string) error {
		return try(func(s *gardenv1beta1.ShootSpec) {
			s.Hibernation = &gardenv1beta1.Hibernation{
				Schedules: slices.Repeat([]gardenv1beta1.HibernationSchedule{{Start: &start}}, count),
			}
		})
	}
	withBlob := func(bytes int, profile string) error {
		return try(func(s *gardenv1beta1.ShootSpec) {
			s.Provider.InfrastructureConfig = blobOf(bytes)
			s.CloudProfileName, s.CloudProfile = nil, &gardenv1beta1.CloudProfileReference{Name: profile}
		})
	}
	large := &gardenv1beta1.CloudProfile{}
	require.NoError(t, g.Get(t.Context(), client.ObjectKey{Name: "local"}, large))
	large.ObjectMeta, large.Spec.ProviderConfig = harness.Named(harness.UniqueName()), blobOf(1000<<10)
	require.NoError(t, g.Create(t.Context(), large))

	harness.Eventually(t, func(c *assert.CollectT) { assert.NoError(c, withSchedules(50, "@every 1m")) })
	assert.ErrorContains(t, withSchedules(51, "@daily"),
		"spec.hibernation.schedules: Too many: 51: must have at most 50 items")
	assert.ErrorContains(t, withSchedules(1, "@every 59s"), "may fire at most once a minute")
	assert.NoError(t, withBlob(510<<10, "local"))
	assert.ErrorContains(t, withBlob(512<<10, "local"), "may have at most 512 KiB")
	assert.NoError(t, withBlob(390<<10, large.Name))
	assert.ErrorContains(t, withBlob(400<<10, large.Name), "may have at most 1400 KiB together")
	assert.NoError(t, g.Delete(t.Context(), large))
}
