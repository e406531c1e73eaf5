package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Address is the one at which node ports are open.
const Address = "10.0.0.1"

// proxy listens on the addresses of one revision of a Service.
type proxy struct {
	revision  string
	listeners []net.Listener
}

func (n *Node) syncService(ctx context.Context, key types.NamespacedName) error {
	service := &corev1.Service{}
	if err := n.cached.Get(ctx, key, service); client.IgnoreNotFound(err) != nil {
		return err
	}
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) == 0 {
		service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: n.newAddress(200)}}
		return n.live.Status().Update(ctx, service)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if old, known := n.proxies[key]; known {
		if old.revision == service.ResourceVersion {
			return nil
		}
		for _, listener := range old.listeners {
			_ = listener.Close() // It may be closed already.
		}
	}
	p := &proxy{}
	n.proxies[key] = p
	for _, port := range service.Spec.Ports {
		for _, address := range addressesOf(service, port) {
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return err
			}
			p.listeners = append(p.listeners, listener)
			go forward(listener, func() string { return n.backend(service, port) })
		}
	}
	p.revision = service.ResourceVersion
	return nil
}

func addressesOf(service *corev1.Service, port corev1.ServicePort) []string {
	addresses := []string{fmt.Sprint(service.Spec.ClusterIP, ":", port.Port)}
	for _, balancer := range service.Status.LoadBalancer.Ingress {
		addresses = append(addresses, fmt.Sprint(balancer.IP, ":", port.Port))
	}
	if port.NodePort != 0 {
		addresses = append(addresses, fmt.Sprint(Address, ":", port.NodePort))
	}
	return addresses
}

// backend returns the address of any ready pod of the Service, or none.
func (n *Node) backend(service *corev1.Service, port corev1.ServicePort) string {
	if service.Spec.Selector == nil { // That is the Service "kubernetes".
		return "127.0.0.1:" + port.TargetPort.String()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, p := range n.pods {
		selected := labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(p.spec.Labels))
		if selected && p.spec.Namespace == service.Namespace && p.ready.Load() {
			return p.address(port.TargetPort)
		}
	}
	return ""
}

func forward(listener net.Listener, backend func() string) {
	for {
		front, err := listener.Accept()
		if err != nil {
			return
		}
		back, err := net.Dial("tcp", backend())
		if err != nil {
			_ = front.Close() // That is the answer.
			continue
		}
		pipe := func(to, from net.Conn) {
			_, _ = io.Copy(to, from) // Whatever ends one direction ends both.
			_ = errors.Join(to.Close(), from.Close())
		}
		go pipe(front, back)
		go pipe(back, front)
	}
}

// serveDNS answers for SERVICE.NAMESPACE.svc, where a resolver without a configuration asks.
func (n *Node) serveDNS(ctx context.Context) error {
	socket, err := net.ListenPacket("udp", "127.0.0.1:53")
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	go func() {
		for packet := make([]byte, 1500); ctx.Err() == nil; {
			var m dnsmessage.Message
			size, from, err := socket.ReadFrom(packet)
			if err == nil && m.Unpack(packet[:size]) == nil && len(m.Questions) == 1 {
				n.answer(ctx, &m)
				reply, _ := m.Pack()
				_, _ = socket.WriteTo(reply, from) // A client without an answer asks again.
			}
		}
	}()
	return nil
}

func (n *Node) answer(ctx context.Context, m *dnsmessage.Message) {
	question, service := m.Questions[0], &corev1.Service{}
	m.Response, m.Authoritative, m.RecursionAvailable = true, true, true
	name, namespace, _ := strings.Cut(strings.TrimSuffix(question.Name.String(), ".svc."), ".")
	if n.cached.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, service) != nil {
		m.RCode = dnsmessage.RCodeNameError
	} else if ip := net.ParseIP(service.Spec.ClusterIP).To4(); ip != nil && question.Type == dnsmessage.TypeA {
		m.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
			Body:   &dnsmessage.AResource{A: [4]byte(ip)},
		}}
	}
}
