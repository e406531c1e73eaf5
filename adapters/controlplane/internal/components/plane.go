package components

import (
	"bytes"
	"maps"
	"net"
	"slices"
	"strconv"

	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/domain/tenant"
)

const loopback = "127.0.0.1"

// Plane is everything that a control plane's files and flags depend on.
type Plane struct {
	// Name is the cluster's name in certificates and kubeconfigs.
	Name string
	// Garden adds the certificates that the garden's own API server needs.
	Garden            bool
	KubernetesVersion string
	// Settings must have passed controlplane.CheckSettings.
	Settings shoot.Settings
	Nodes    shoot.NodeSupport
	// Issuer is as in shoot.ControlPlaneSpec.
	Issuer   string
	Operator Operator
	// Ports are those on which the components listen.
	Ports map[PortName]int
	// Pods is set if the components run as pods, each from the image of its own release. It is nil if they run as
	// processes of the espalier binary on this machine's loopback address.
	Pods *InPods
}

// Operator is what the process host adds to a Plane, from its Options.
type Operator struct {
	// SharedName is the API server's name on the shared port, if there is one.
	SharedName string
	// Networks is what a Shoot's API server may call.
	Networks tenant.Networks

	// The rest is for a garden.
	AuthenticationFile string
	FileSetsAnonymous  bool
	LoginsURL          string
}

// InPods is what the pods host adds to a Plane.
type InPods struct {
	// Services has the "host:port" at which the other components reach each one.
	Services map[shoot.Component]string
	// Names are the API server's further DNS names and IP addresses.
	Names []string
	// Address is the "host:port" at which users reach the API server, and ClusterIP that of its Service.
	Address, ClusterIP string
	// HasData keeps etcd from starting on an empty volume.
	HasData bool
	// Replicated is true for a highly available control plane. It then has Members, and Member says for which of
	// them etcd's flags are.
	Replicated bool
	Members    []Member
	Member     int
}

// Member is one of etcd's, with the DNS names at which its clients and its peers reach it.
type Member struct{ Name, ClientHost, PeerHost string }

// URL returns the address at which the other components reach one.
func (p Plane) URL(name shoot.Component) string {
	if p.Pods != nil {
		return "https://" + p.Pods.Services[name]
	}
	return "https://" + p.listenAddress(p.Ports[name])
}

func (p Plane) bindAddress() string {
	if p.Pods != nil {
		return "0.0.0.0"
	}
	return loopback
}

func (p Plane) listenAddress(port int) string {
	return net.JoinHostPort(p.bindAddress(), strconv.Itoa(port))
}

// hosts returns the names and addresses for a component's serving certificate.
func (p Plane) hosts(name shoot.Component, aliases ...string) []string {
	hosts := append([]string{loopback, "localhost"}, aliases...)
	if p.Pods == nil {
		return hosts
	}
	if service, _, err := net.SplitHostPort(p.Pods.Services[name]); err == nil {
		hosts = append(hosts, service)
	}
	return hosts
}

// NeedsRestart reports whether a component that runs as before must be restarted to run as after.
func (c Component) NeedsRestart(before, after Plane) bool {
	sameFlags := maps.Equal(c.restartFlags(before), c.restartFlags(after))
	if !sameFlags || !slices.Equal(c.repeatedArgs(before), c.repeatedArgs(after)) {
		return true
	}
	if c.Configs == nil {
		return false
	}
	// Files that cannot be made are absent, and so differ from those that could.
	filesBefore, _ := c.Configs(before)
	filesAfter, _ := c.Configs(after)
	return !maps.EqualFunc(filesBefore, filesAfter, bytes.Equal)
}
