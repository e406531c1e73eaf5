// Package controlplane says what a control plane consists of: its keys,
// certificates and flags. Its subpackages run one.
package controlplane

import (
	"net"
	"strconv"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/espalier-project/espalier/domain/shoot"
)

// KubernetesVersion is the release that the espalier binary embeds.
const KubernetesVersion = "1.37.2"

const loopback = "127.0.0.1"

// Components returns a control plane's components in the order in which they start.
func Components() []shoot.Component {
	return []shoot.Component{shoot.Etcd, shoot.APIServer, shoot.ControllerManager}
}

// Plane is everything that a control plane's files and flags depend on.
type Plane struct {
	// Name is the cluster's name in certificates and kubeconfigs.
	Name string
	// Garden adds what the garden's own API server needs.
	Garden            bool
	KubernetesVersion string
	Ports             map[shoot.Component]int
}

// URL returns the address at which a component serves.
func (p Plane) URL(component shoot.Component) string {
	return "https://" + net.JoinHostPort(loopback, strconv.Itoa(p.Ports[component]))
}

// CheckVersion fails unless the embedded release can run as the given version.
func CheckVersion(wanted string) error {
	embedded := version.MustParseMajorMinor(KubernetesVersion)
	parsed, err := version.ParseMajorMinor(wanted)
	if err != nil || !parsed.EqualTo(embedded) {
		return shoot.Misconfigured("Kubernetes %q cannot run on this Seed: it runs %s", wanted, embedded)
	}
	return nil
}
