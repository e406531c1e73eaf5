package machine

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/espalier-project/espalier/domain/object"
)

const nodeUserPrefix = "system:node:"

// CertificateRequest is a kubelet's CertificateSigningRequest that nobody has approved or denied yet.
type CertificateRequest struct {
	object.Meta
	// Serving is true for a server's certificate, and false for a client's.
	Serving bool
	// User and Groups are who has asked, as the API server says.
	User   string
	Groups []string
	// The rest is what the certificate would say. Kubernetes' signer refuses any organization but that of nodes, and
	// any other kind of name.
	CommonName string
	DNSNames   []string
	Addresses  []netip.Addr
}

// BootstrapGroup returns the group that makes a bootstrap token good for one node's name.
func BootstrapGroup(node Name) string { return "system:bootstrappers:node:" + string(node) }

// Approve gives a node certificates for its own name and address, and leaves every other request to the cluster's
// admin. kube-controller-manager approves the renewal of a client certificate.
func Approve(f Facts) Decision {
	var d Decision
	for _, request := range f.Cluster.Requests {
		if request.isOwn(f.Worker.Inventory) {
			d.Changes = append(d.Changes, ApproveRequest{Request: request.Meta})
		}
	}
	return d
}

func (r CertificateRequest) isOwn(inventory Inventory) bool {
	name, forNode := strings.CutPrefix(r.CommonName, nodeUserPrefix)
	if !forNode || name == "" {
		return false
	}
	if !r.Serving {
		return strings.HasPrefix(r.User, "system:bootstrap:") && slices.Contains(r.Groups, BootstrapGroup(Name(name)))
	}
	// A kubelet writes its Node's addresses itself, so only the record can tell which are its own.
	m := object.First(inventory.Machines, func(m Machine) bool { return m.Name == Name(name) })
	return m.Name != "" && r.User == r.CommonName &&
		!slices.ContainsFunc(r.DNSNames, func(other string) bool { return other != name }) &&
		!slices.ContainsFunc(r.Addresses, func(other netip.Addr) bool { return other != inventory.Ranges.AddressOf(m) })
}
