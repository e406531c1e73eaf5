package pods

import (
	"context"
	"errors"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
)

// forwardPort makes a pod's port reachable at a local address until the context ends. The traffic passes through the
// cluster's API server and the kubelet, so it works from outside the cluster and needs no NetworkPolicy.
func forwardPort(ctx context.Context, cluster *rest.Config, pod corev1.Pod, port int) (address string, err error) {
	const loopback = "127.0.0.1"
	server, _, err := rest.DefaultServerUrlFor(cluster)
	if err != nil {
		return "", err
	}
	url := server.JoinPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, "portforward")
	dialer, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, cluster)
	if err != nil {
		return "", err
	}
	fromAnyPort := fmt.Sprintf("0:%d", port)
	listening := make(chan struct{})
	forwarder, err := portforward.NewOnAddressesForStreamingWithContext(
		ctx, dialer, []string{loopback}, []string{fromAnyPort}, listening, io.Discard, io.Discard,
	)
	if err != nil {
		return "", err
	}
	// The dialer takes no context, so nothing waits for this goroutine.
	ended := make(chan error, 1)
	go func() { ended <- forwarder.ForwardPorts() }()
	select {
	case <-listening:
	case err := <-ended:
		return "", errors.Join(err, ctx.Err())
	case <-ctx.Done():
		return "", ctx.Err()
	}
	ports, err := forwarder.GetPorts()
	if err != nil {
		return "", err
	}
	return hostPort(loopback, int(ports[0].Local)), nil
}
