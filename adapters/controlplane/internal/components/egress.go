package components

import (
	"fmt"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/domain/shoot"
)

const egressSelectorFile = "egress-selector.yaml"

// Only the kube-apiserver in the espalier binary has these flags. With them, it serves a proxy for its own calls on a
// socket in its working directory, which refuses private addresses other than the exceptions.
const (
	egressSocketFlag     = "egress-socket"
	egressExceptionsFlag = "egress-exceptions"
	egressSocket         = "egress.sock"
)

func (p Plane) selectsEgress() bool { return p.Nodes.Tunnel || p.Operator.Networks.Limited }

func apiServerEgressFlags(p Plane) Flags {
	flags := Flags{}
	if p.selectsEgress() {
		flags["egress-selector-config-file"] = file(egressSelectorFile)
	}
	if networks := p.Operator.Networks; networks.Limited {
		flags[egressSocketFlag] = egressSocket
		flags.setUnlessEmpty(egressExceptionsFlag, networks.Exceptions)
	}
	return flags
}

// egressSelector says how the API server calls out. "cluster" is for Services, pods and kubelets, and "controlplane"
// for URLs. It names only files that the API server's flags name too, so that a pod has them.
func egressSelector(p Plane) []byte {
	const selection = `- name: %s
  connection:
    proxyProtocol: HTTPConnect
    transport:
      %s
`
	throughProxy := fmt.Sprintf("uds: {udsName: %s}", egressSocket)
	toCluster := throughProxy
	if p.Nodes.Tunnel {
		toCluster = fmt.Sprintf(`tcp:
        url: %s
        tlsConfig: {caBundle: %s, clientCert: %s, clientKey: %s}`,
			p.URL(shoot.Tunnel), file(certificates.ClusterCA.Cert()), file(frontProxy.Cert()), file(frontProxy.Key()))
	}
	text := []byte("apiVersion: apiserver.k8s.io/v1beta1\nkind: EgressSelectorConfiguration\negressSelections:\n")
	text = fmt.Appendf(text, selection, "cluster", toCluster)
	if p.Operator.Networks.Limited {
		text = fmt.Appendf(text, selection, "controlplane", throughProxy)
	}
	return text
}
