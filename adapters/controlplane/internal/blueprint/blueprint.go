// Package blueprint says what a control plane consists of: its keys, certificates and flags.
package blueprint

import (
	"maps"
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
	// Ports are those on which the components listen.
	Ports map[shoot.Component]int
	// Pods is nil for components that are the embedded release and share this machine's loopback.
	Pods *Network
}

// Network is how components that run in pods, each from the image of its own release, are reached.
type Network struct {
	// Services has the "host:port" at which the other components reach one.
	Services map[shoot.Component]string
	// Names are all else by which the API server is known.
	Names []string
	// HasData keeps etcd from starting on an empty volume.
	HasData bool
}

// URL returns the address at which the other components reach one.
func (p Plane) URL(component shoot.Component) string {
	if p.Pods != nil {
		return "https://" + p.Pods.Services[component]
	}
	return "https://" + p.listenOn(p.Ports[component])
}

func (p Plane) bindAddress() string {
	if p.Pods != nil {
		return "0.0.0.0"
	}
	return loopback
}

func (p Plane) listenOn(port int) string {
	return net.JoinHostPort(p.bindAddress(), strconv.Itoa(port))
}

// hosts are those that a component's certificate must name.
func (p Plane) hosts(component shoot.Component) []string {
	hosts := []string{loopback, "localhost"}
	if component == shoot.APIServer {
		hosts = append(hosts, "kubernetes", "kubernetes.default", "kubernetes.default.svc")
	}
	if p.Pods == nil {
		return hosts
	}
	if service, _, err := net.SplitHostPort(p.Pods.Services[component]); err == nil {
		hosts = append(hosts, service)
	}
	if component == shoot.APIServer {
		hosts = append(hosts, p.Pods.Names...)
	}
	return hosts
}

// SameAs reports whether components that run as p need no restart to run as other.
func (p Plane) SameAs(other Plane) bool {
	return slices.Equal(p.Settings.AdmissionPlugins, other.Settings.AdmissionPlugins) &&
		!slices.ContainsFunc(shoot.Components(), func(c shoot.Component) bool { return !maps.Equal(p.restartFlags(c), other.restartFlags(c)) })
}
