package kubeconfig

import (
	"context"
	"net"
	"net/netip"
	"net/url"

	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/internal/pki"
)

// GatewayLabel is on the EndpointSlice default/kubernetes of a cluster whose nodes are Espalier's own. The slice's
// address is then that of the gateway to the host.
const GatewayLabel = "espalier.dev/gateway"

// Server is how a client reaches an API server.
type Server struct {
	URL string
	// Name is the one in its certificate, if that is not the URL's host.
	Name string
	CA   []byte
}

// Write returns a kubeconfig with one context.
func (s Server) Write(name string, user *clientcmdapi.AuthInfo) ([]byte, error) {
	cluster := &clientcmdapi.Cluster{Server: s.URL, TLSServerName: s.Name, CertificateAuthorityData: s.CA}
	return pki.KubeconfigFor(name, cluster, user)
}

// LoopbackPort returns the port of a URL on this machine's loopback address, or 0 for any other URL.
func LoopbackPort(server string) uint16 {
	parsed, err := url.Parse(server)
	if err != nil {
		return 0
	}
	address, _ := netip.ParseAddrPort(parsed.Host) // A name gives the zero address.
	if !address.Addr().IsLoopback() {
		return 0
	}
	return address.Port()
}

// ForPods returns the server as the pods of a Seed reach it. A pod's loopback is its own, so on Espalier's nodes
// the way to the host's leads through the gateway.
func (s Server) ForPods(ctx context.Context, seed client.Reader) (Server, error) {
	if LoopbackPort(s.URL) == 0 {
		return s, nil
	}
	slice := &discoveryv1.EndpointSlice{}
	err := seed.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}, slice)
	if apierrors.IsForbidden(err) { // Espalier is the admin of any cluster that has its nodes.
		return s, nil
	}
	if err != nil || slice.Labels[GatewayLabel] == "" || len(slice.Endpoints) == 0 {
		return s, client.IgnoreNotFound(err)
	}
	onHost, _ := url.Parse(s.URL) // LoopbackPort has parsed it.
	s.URL = "https://" + net.JoinHostPort(slice.Endpoints[0].Addresses[0], onHost.Port())
	s.Name = "localhost"
	return s, nil
}
