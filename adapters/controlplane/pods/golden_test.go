package pods

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/desired"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/golden"
	"github.com/espalier-project/espalier/domain/shoot"
)

// sampleState returns a control plane whose Service has its address. Each of its files holds its own name.
func sampleState(t *testing.T, service Service, nodes shoot.NodeSupport) *state {
	spec := shoot.ControlPlaneSpec{
		ID:                shoot.ControlPlaneID{Name: "shoot--dev--demo", UID: "1"},
		KubernetesVersion: "1.36.1",
		Settings:          shoot.Settings{RuntimeConfig: map[string]bool{"batch/v1": false}},
		Nodes:             nodes,
	}
	wanted, err := desired.Spec{}.Next(spec, "")
	require.NoError(t, err)
	images, err := ImageVector{}.images(wanted)
	require.NoError(t, err)

	s := &state{namespace: string(spec.ID.Name)}
	s.record = record{Format: plainFormat, Spec: wanted, Images: images, Service: service}
	s.record.Names = []string{"api.example.com"}
	s.service.Name, s.service.Spec.Type = string(shoot.APIServer), service.kind()
	s.service.Spec.ClusterIP = "10.96.0.9"
	s.service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "203.0.113.1"}}
	s.secret.Data = map[string][]byte{}
	for _, name := range s.plane().Stored() {
		s.secret.Data[name] = []byte(name)
	}
	return s
}

// A change of a pod template restarts that component of every control plane when Espalier is upgraded.
func TestManifestsMatchTheGoldenFiles(t *testing.T) {
	balanced := Service{Type: corev1.ServiceTypeLoadBalancer, Annotations: map[string]string{"a": "b"}}
	exposed := sampleState(t, balanced, shoot.NodeSupport{})
	exposed.claims[0].Annotations = map[string]string{initialisedAnnotation: "true"}
	replicated := sampleState(t, Service{Port: 6443}, shoot.NodeSupport{})
	replicated.record.Format, replicated.record.Tolerance = replicatedFormat, shoot.ZoneFailure
	replicated.record.PullSecrets = []string{"espalier/registry"}
	replicated.claims = exposed.claims

	for name, s := range map[string]*state{
		"new.yaml":               sampleState(t, Service{}, shoot.NodeSupport{}),
		"highly-available.yaml":  replicated,
		"exposed-with-data.yaml": exposed,
		"with-nodes.yaml":        sampleState(t, Service{}, shoot.NodeSupport{Enabled: true, Tunnel: true}),
	} {
		objects := append(s.networkObjects(), s.newClaim(0, Options{}))
		for _, c := range s.plane().Components() {
			for _, r := range s.replicasOf(c) {
				o := s.workloadOf(r, s.record.Images[c.Name])
				if deployment, ok := o.(*appsv1.Deployment); ok {
					deployment.Spec.Strategy = s.strategyOf(c, workload{})
				}
				objects = append(objects, o)
			}
		}
		for _, budget := range s.budgets() {
			objects = append(objects, budget)
		}
		record, err := yaml.Marshal(s.record)
		require.NoError(t, err)
		documents := []string{string(record)}
		for _, o := range objects {
			text, err := yaml.Marshal(o)
			require.NoError(t, err)
			documents = append(documents, string(text))
		}
		golden.Equal(t, name, strings.Join(documents, "---\n"))
	}
}
