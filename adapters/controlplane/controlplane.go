// Package controlplane says what a control plane consists of: its keys,
// certificates and flags. Its subpackages run one.
package controlplane

import (
	"net"
	"slices"
	"strconv"

	"github.com/espalier-project/espalier/domain/shoot"
)

const loopback = "127.0.0.1"

// Plane is everything that a control plane's files and flags depend on.
type Plane struct {
	// Name is the cluster's name in certificates and kubeconfigs.
	Name string
	// Garden adds what the garden's own API server needs.
	Garden            bool
	KubernetesVersion string
	// Settings must have passed CheckSettings.
	Settings shoot.Settings
	Ports    map[shoot.Component]int
}

// URL returns the address at which a component serves.
func (p Plane) URL(component shoot.Component) string {
	return "https://" + net.JoinHostPort(loopback, strconv.Itoa(p.Ports[component]))
}

// SameAs reports whether components that run as p need no restart to run as other.
func (p Plane) SameAs(other Plane) bool {
	return slices.Equal(p.Settings.AdmissionPlugins, other.Settings.AdmissionPlugins) &&
		!slices.ContainsFunc(shoot.Components(), func(c shoot.Component) bool { return !slices.Equal(p.Flags(c), other.Flags(c)) })
}
