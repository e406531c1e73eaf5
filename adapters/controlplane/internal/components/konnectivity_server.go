package components

import (
	"net"
	"strconv"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/domain/shoot"
)

const (
	tunnelServing certificates.Pair = "konnectivity-server"
	// The CA of servers signs the agent's certificate. No user and no node can get a client certificate from that CA.
	tunnelAgent certificates.Pair = "konnectivity-agent"

	tunnelAgentPort  PortName = "konnectivity-server/agents"
	tunnelHealthPort PortName = "konnectivity-server/health"
	tunnelAdminPort  PortName = "konnectivity-server/admin"
)

var konnectivityServer = Component{
	Name:         shoot.Tunnel,
	Replicas:     1,
	Flags:        tunnelFlags,
	Certificates: tunnelCertificates,
	OtherPorts:   map[PortName]int{tunnelAgentPort: 8132, tunnelHealthPort: 8134, tunnelAdminPort: 8133},
	// /readyz waits for an agent, which comes only after the API server.
	Probe: Probe{
		ReadyPath: "/healthz",
		LivePath:  "/healthz",
		CA:        certificates.ClusterCA,
		Client:    frontProxy,
		OwnPort:   tunnelHealthPort,
	},
	Pod: Pod{
		Name:          "konnectivity-server",
		AppLabel:      "kubernetes",
		RoleLabel:     "konnectivity-server",
		PriorityClass: "gardener-system-500",
		Repository:    "kas-network-proxy/proxy-server",
		ImageTag:      "v0.36.0",
		Command:       "/proxy-server",
		CPU:           "10m",
		Memory:        "32Mi",
		Port:          8131,
		Service:       "konnectivity-server",
		ServicePort:   8131,
		PortForNodes:  tunnelAgentPort,
	},
	// An agent connects to one server, and a second one would have no way to the nodes.
	Singleton: true,
}

func tunnelFlags(p Plane) Flags {
	return Flags{
		"mode": "http-connect",

		"server-bind-address": p.bindAddress(),
		"server-port":         strconv.Itoa(p.Ports[shoot.Tunnel]),
		"server-cert":         file(tunnelServing.Cert()),
		"server-key":          file(tunnelServing.Key()),
		"server-ca-cert":      file(certificates.FrontProxyCA.Cert()),

		"agent-bind-address": p.bindAddress(),
		"agent-port":         strconv.Itoa(p.Ports[tunnelAgentPort]),
		"cluster-cert":       file(tunnelServing.Cert()),
		"cluster-key":        file(tunnelServing.Key()),
		"cluster-ca-cert":    file(certificates.ClusterCA.Cert()),

		"health-bind-address": p.bindAddress(),
		"health-port":         strconv.Itoa(p.Ports[tunnelHealthPort]),
		"admin-bind-address":  loopback,
		"admin-port":          strconv.Itoa(p.Ports[tunnelAdminPort]),
	}
}

func tunnelCertificates(p Plane) []certificates.Leaf {
	return []certificates.Leaf{
		{
			Pair:    tunnelServing,
			CA:      certificates.ClusterCA,
			Subject: pki.Subject{Name: "konnectivity-server", Hosts: p.hosts(shoot.Tunnel, string(shoot.Tunnel))},
			Outward: true,
		},
		{Pair: tunnelAgent, CA: certificates.ClusterCA, Subject: pki.Subject{Name: "konnectivity-agent"}},
	}
}

// tunnelAccess returns what the agent needs, or nothing for a control plane without a tunnel.
func (p Plane) tunnelAccess(files certificates.Files) shoot.TunnelAccess {
	if !p.Nodes.Tunnel {
		return shoot.TunnelAccess{}
	}
	host := loopback
	if p.Pods != nil {
		host, _, _ = net.SplitHostPort(p.Pods.Services[shoot.Tunnel]) // The pods host has joined it.
	}
	return shoot.TunnelAccess{
		Address: net.JoinHostPort(host, strconv.Itoa(p.Ports[tunnelAgentPort])),
		Cert:    string(files[tunnelAgent.Cert()]),
		Key:     string(files[tunnelAgent.Key()]),
	}
}
