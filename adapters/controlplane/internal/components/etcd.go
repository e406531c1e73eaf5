package components

import (
	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/domain/shoot"
)

// EtcdClient is the certificate that all of etcd's clients present.
const EtcdClient certificates.Pair = "etcd-client"

const etcdServing certificates.Pair = "etcd-server"

const etcdProbePort = 2381

var etcdComponent = Component{
	Name:         shoot.Etcd,
	Replicas:     1,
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
		Port:          2379,
		Service:       "etcd-main-client",
		ServicePort:   2379,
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
	return flags
}

func etcdCertificates(p Plane) []certificates.Leaf {
	return []certificates.Leaf{
		{Pair: etcdServing, CA: certificates.EtcdCA, Subject: pki.Subject{Name: "etcd", Hosts: p.hosts(shoot.Etcd)}},
		{Pair: EtcdClient, CA: certificates.EtcdCA, Subject: pki.Subject{Name: "etcd-client"}},
	}
}

// EtcdMember returns the control plane's etcd, for its maintenance.
func (p Plane) EtcdMember(files certificates.Files) (etcd.Member, error) {
	tlsConfig, err := files.ClientTLS(certificates.EtcdCA, EtcdClient)
	return etcd.Member{URL: p.URL(shoot.Etcd), TLS: tlsConfig}, err
}
