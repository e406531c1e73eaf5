package components

import (
	"fmt"
	"maps"
	"strconv"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/domain/quorum"
	"github.com/espalier-project/espalier/domain/shoot"
)

// EtcdClient is the certificate that all of etcd's clients present.
const EtcdClient certificates.Pair = "etcd-client"

const etcdServing certificates.Pair = "etcd-server"

// The ports of an etcd in a pod.
const (
	EtcdClientPort = 2379
	EtcdPeerPort   = 2380
	etcdProbePort  = 2381
)

var etcdComponent = Component{
	Name:         shoot.Etcd,
	Replicas:     quorum.Size,
	Flags:        etcdFlags,
	Certificates: etcdCertificates,
	Probe: Probe{
		ReadyPath: "/readyz",
		LivePath:  "/livez",
		CA:        certificates.EtcdCA,
		Client:    EtcdClient,
		PlainPort: etcdProbePort,
	},
	Pod: Pod{
		Name:          "etcd-main",
		AppLabel:      "etcd-statefulset",
		RoleLabel:     "main",
		PriorityClass: "gardener-system-500",
		ImageTag:      "3.7.0-0", // kubeadm of the embedded Kubernetes release installs this one.
		CPU:           "30m",
		Memory:        "100Mi",
		Port:          EtcdClientPort,
		Service:       "etcd-main-client",
		ServicePort:   EtcdClientPort,
	},
	StoresData: true,
}

func etcdFlags(p Plane) Flags {
	flags := Flags{
		"data-dir":              DataDir,
		"listen-client-urls":    "https://" + p.listenAddress(p.Ports[shoot.Etcd]),
		"advertise-client-urls": p.URL(shoot.Etcd),
		"cert-file":             file(etcdServing.Cert()),
		"key-file":              file(etcdServing.Key()),
		"trusted-ca-file":       file(certificates.EtcdCA.Cert()),
		"client-cert-auth":      "true",
		"enable-grpc-gateway":   "false",
		"log-level":             "warn",

		// A single member has no peers, but etcd insists on listening for them.
		"listen-peer-urls":      "https://" + loopback + ":0",
		"peer-cert-file":        file(etcdServing.Cert()),
		"peer-key-file":         file(etcdServing.Key()),
		"peer-trusted-ca-file":  file(certificates.EtcdCA.Cert()),
		"peer-client-cert-auth": "true",
	}
	if p.Pods == nil {
		return flags
	}
	flags["listen-metrics-urls"] = "http://" + p.listenAddress(etcdProbePort)
	if p.Pods.HasData {
		// etcd ignores this flag if it has its data. Otherwise it looks for a cluster to join, and exits.
		flags["initial-cluster-state"] = "existing"
	}
	if p.IsReplicated() {
		maps.Copy(flags, etcdPeerFlags(p))
	}
	return flags
}

// etcdPeerFlags lack initial-cluster. The host gives that in the environment, so that it can change without a restart.
func etcdPeerFlags(p Plane) Flags {
	self := p.EtcdPeers()[p.Pods.Member]
	return Flags{
		"name":                        self.Name,
		"advertise-client-urls":       p.etcdURLs()[p.Pods.Member],
		"listen-peer-urls":            "https://" + p.listenAddress(EtcdPeerPort),
		"initial-advertise-peer-urls": self.URL,
		"max-learners":                strconv.Itoa(quorum.Size - 1),
		// etcd compares a caller's address with the hosts in its certificate, unless that has none.
		"peer-client-cert-file": file(EtcdClient.Cert()),
		"peer-client-key-file":  file(EtcdClient.Key()),
	}
}

// EtcdPeers returns the members of a highly available control plane.
func (p Plane) EtcdPeers() (peers []etcd.Peer) {
	for _, m := range p.Pods.Members {
		peers = append(peers, etcd.Peer{Name: m.Name, URL: fmt.Sprintf("https://%s:%d", m.PeerHost, EtcdPeerPort)})
	}
	return peers
}

// etcdURLs lists each member, so that a client has a connection to the others when one fails.
func (p Plane) etcdURLs() (urls []string) {
	if !p.IsReplicated() {
		return []string{p.URL(shoot.Etcd)}
	}
	for _, m := range p.Pods.Members {
		urls = append(urls, fmt.Sprintf("https://%s:%d", m.ClientHost, EtcdClientPort))
	}
	return urls
}

func etcdCertificates(p Plane) []certificates.Leaf {
	hosts := p.hosts(shoot.Etcd)
	if p.IsReplicated() {
		for _, m := range p.Pods.Members {
			hosts = append(hosts, m.ClientHost, m.PeerHost)
		}
	}
	return []certificates.Leaf{
		{Pair: etcdServing, CA: certificates.EtcdCA, Subject: pki.Subject{Name: "etcd", Hosts: hosts}},
		{Pair: EtcdClient, CA: certificates.EtcdCA, Subject: pki.Subject{Name: "etcd-client"}},
	}
}

// EtcdMember returns the control plane's etcd, for its maintenance.
func (p Plane) EtcdMember(files certificates.Files) (etcd.Member, error) {
	tlsConfig, err := files.ClientTLS(certificates.EtcdCA, EtcdClient)
	return etcd.Member{URL: p.URL(shoot.Etcd), TLS: tlsConfig}, err
}
