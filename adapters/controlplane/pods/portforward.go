package pods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
)

const handshakeTimeout = 30 * time.Second

// withForwardedPort makes etcd's port of a pod reachable at a local address while use runs. The traffic passes
// through the cluster's API server and the kubelet, so it works from outside the cluster and needs no NetworkPolicy.
// If the tunnel breaks, the context of use ends, and the result says why.
func withForwardedPort(
	ctx context.Context,
	cluster *rest.Config,
	pod corev1.Pod,
	use func(ctx context.Context, address string) error,
) error {
	const loopback = "127.0.0.1"
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	server, _, err := rest.DefaultServerUrlFor(cluster)
	if err != nil {
		return err
	}
	url := server.JoinPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, "portforward")
	cluster = rest.CopyConfig(cluster)
	cluster.Wrap(func(next http.RoundTripper) http.RoundTripper { return limitedHandshake{next} })
	dialer, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, cluster)
	if err != nil {
		return err
	}
	fromAnyPort := fmt.Sprintf("0:%d", components.EtcdClientPort)
	listening := make(chan struct{})
	forwarder, err := portforward.NewOnAddressesForStreamingWithContext(
		ctx, dialer, []string{loopback}, []string{fromAnyPort}, listening, io.Discard, io.Discard,
	)
	if err != nil {
		return err
	}
	// The dialer takes no context, so nothing waits for this goroutine.
	go func() {
		cause := cmp.Or(forwarder.ForwardPorts(), errors.New("the tunnel has closed"))
		end(fmt.Errorf("forwarding a port to pod %s: %w", pod.Name, cause))
	}()
	select {
	case <-listening:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	ports, err := forwarder.GetPorts()
	if err != nil {
		return err
	}
	if err := use(ctx, hostPort(loopback, int(ports[0].Local))); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// limitedHandshake gives the request that opens a tunnel a deadline, which client-go does not. A cluster that accepts
// the connection and never answers would otherwise keep it open for ever.
type limitedHandshake struct{ next http.RoundTripper }

func (l limitedHandshake) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(r.Context(), handshakeTimeout)
	defer cancel()
	return l.next.RoundTrip(r.WithContext(ctx))
}
