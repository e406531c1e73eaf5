package node

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
)

// serveKubeletAPI serves the one part of a kubelet's API that the node has, which is port forwarding.
// It returns the status that tells the API server where to find it.
func (n *Node) serveKubeletAPI(ctx context.Context) corev1.NodeStatus {
	routes := http.NewServeMux()
	routes.HandleFunc("/portForward/{namespace}/{pod}", func(w http.ResponseWriter, r *http.Request) {
		p := n.pod(types.NamespacedName{Namespace: r.PathValue("namespace"), Name: r.PathValue("pod")})
		if p == nil {
			http.NotFound(w, r)
			return
		}
		const timeout = 5 * time.Minute
		options := &portforward.V4Options{}
		portforward.ServePortForward(w, r, p, p.spec.Name, "", options, timeout, timeout, portforward.SupportedProtocols)
	})
	server := httptest.NewTLSServer(routes)
	context.AfterFunc(ctx, server.Close)
	address := server.Listener.Addr().(*net.TCPAddr)
	return corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.IP.String()}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(address.Port)}},
	}
}

// PortForward implements portforward.PortForwarder.
func (p *pod) PortForward(_ context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	container, err := net.Dial("tcp", p.address(intstr.FromInt32(port)))
	if err != nil {
		return fmt.Errorf("forwarding to pod %s: %w", p.spec.Name, err)
	}
	// Whatever ends one direction ends both.
	go func() {
		_, _ = io.Copy(container, stream)
		_ = container.Close()
	}()
	_, _ = io.Copy(stream, container)
	return nil
}
