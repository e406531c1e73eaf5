package contract

import (
	"fmt"
	"testing"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// The API server's own tests have the refusals too. Only a real etcd shows that an object at the limit can be stored.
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
