package pods

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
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
	s.record = record{Format: formatVersion, Spec: wanted, Images: images, Service: service}
	s.record.Names = []string{"api.example.com"}
	s.service.Name, s.service.Spec.Type = string(shoot.APIServer), service.kind()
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
	exposed.claim.Annotations = map[string]string{initialisedAnnotation: "true"}

	for name, s := range map[string]*state{
		"new.yaml":               sampleState(t, Service{}, shoot.NodeSupport{}),
		"exposed-with-data.yaml": exposed,
		"with-nodes.yaml":        sampleState(t, Service{}, shoot.NodeSupport{Enabled: true, Tunnel: true}),
	} {
		objects := append(s.networkObjects(), s.newClaim(Options{}))
		for _, c := range s.plane().Components() {
			objects = append(objects, s.workloadOf(c, s.record.Images[c.Name]))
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
