package test

import (
	"errors"
	"fmt"
	"testing"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestWhatIsAtALimitIsTakenAndWhatIsPastItRefused(t *testing.T) {
	g := bareGarden(t)
	namespace := g.bareProject(t)
	for field, c := range map[string]struct {
		limit int
		of    func(n int) client.Object
	}{
		"spec.members": {1000, func(n int) client.Object {
			p := &gardenv1beta1.Project{ObjectMeta: named(uniqueName())}
			for i := range n - 1 { // The owner joins them.
				p.Spec.Members = append(p.Spec.Members, member(fmt.Sprint("user-", i), "viewer"))
			}
			return p
		}},
		"spec.provider.workers": {100, func(n int) client.Object {
			s := shootWith(t, namespace, "spec: {secretBindingName: keys, networking: {type: calico}}")
			for i := range n {
				s.Spec.Provider.Workers = append(s.Spec.Provider.Workers, gardenv1beta1.Worker{Name: fmt.Sprint("pool-", i), Maximum: 1, Machine: gardenv1beta1.Machine{Type: "local"}})
			}
			return s
		}},
		"helm.rawChart": {1 << 20, func(n int) client.Object {
			return &gardenv1.ControllerDeployment{ObjectMeta: named(uniqueName()), Helm: &gardenv1.HelmControllerDeployment{RawChart: make([]byte, n)}}
		}},
	} {
		t.Run(field, func(t *testing.T) {
			require.NoError(t, client.IgnoreAlreadyExists(g.Create(t.Context(), &corev1.Secret{ObjectMeta: in(namespace, "keys")})))
			require.NoError(t, client.IgnoreAlreadyExists(g.Create(t.Context(), bindingTo(namespace, "keys"))))
			assert.Regexp(t, fmt.Sprintf(`%s: Too (many|long): .* %d (items|bytes)$`, field, c.limit), g.Create(t.Context(), c.of(c.limit+1)))
			assert.NoError(t, g.Create(t.Context(), c.of(c.limit)))
		})
	}
}

func bindingTo(namespace, secret string) *gardenv1beta1.SecretBinding {
	return &gardenv1beta1.SecretBinding{ObjectMeta: in(namespace, secret), SecretRef: corev1.SecretReference{Name: secret}, Provider: &gardenv1beta1.SecretBindingProvider{Type: "local"}}
}

func TestCredentialsThatAreBeingDeletedCannotBeBound(t *testing.T) {
	g := bareGarden(t)
	secret := &corev1.Secret{ObjectMeta: in(g.bareProject(t), "keys")}
	secret.Finalizers = []string{"example.com/hold"}
	require.NoError(t, errors.Join(g.Create(t.Context(), secret), g.Delete(t.Context(), secret)))
	assert.ErrorContains(t, g.Create(t.Context(), bindingTo(secret.Namespace, secret.Name)), "the credentials are being deleted")
}
