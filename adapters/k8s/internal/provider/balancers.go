package provider

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
)

// The API wants a domain before a port's error that is not one of Kubernetes' own.
const portErrorPrefix = "espalier.dev/"

func isBalanced(s *corev1.Service) bool {
	return s.Spec.Type == corev1.ServiceTypeLoadBalancer && s.Spec.LoadBalancerClass == nil
}

func (c *cluster) balancedServices(ctx context.Context) ([]machine.BalancedService, error) {
	services, err := kube.List[*corev1.Service](ctx, c.cached, &corev1.ServiceList{})
	if err != nil {
		return nil, err
	}
	services = slices.DeleteFunc(services, func(s *corev1.Service) bool { return !isBalanced(s) })
	c.balancing.Store(len(services) > 0)
	kube.SortByKey(services)
	var balanced []machine.BalancedService
	for _, s := range services {
		if c.isSimulated() { // No connection is passed on.
			balanced = append(balanced, balancedServiceOf(s, nil))
			continue
		}
		endpoints, err := kube.List[*discoveryv1.EndpointSlice](ctx, c.cached, &discoveryv1.EndpointSliceList{},
			client.InNamespace(s.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: s.Name})
		if err != nil {
			return nil, err
		}
		balanced = append(balanced, balancedServiceOf(s, endpoints))
	}
	return balanced, nil
}

func balancedServiceOf(s *corev1.Service, endpoints []*discoveryv1.EndpointSlice) machine.BalancedService {
	service := machine.BalancedService{
		Meta:   convert.Meta(s),
		Sticky: s.Spec.SessionAffinity == corev1.ServiceAffinityClientIP,
	}
	for _, port := range s.Spec.Ports {
		service.Ports = append(service.Ports, machine.ServicePort{
			Protocol: string(port.Protocol),
			Port:     uint16(port.Port),
			NodePort: uint16(port.NodePort),
			Backends: readyBackends(endpoints, port.Name),
		})
	}
	if ingress := s.Status.LoadBalancer.Ingress; len(ingress) == 1 {
		service.Ingress.Address, _ = netip.ParseAddr(ingress[0].IP) // Anything else is replaced.
		service.Ingress.Ports = convert.Each(ingress[0].Ports, func(p corev1.PortStatus) machine.IngressPort {
			problem := object.Reason(strings.TrimPrefix(ptr.Deref(p.Error, ""), portErrorPrefix))
			return machine.IngressPort{Protocol: string(p.Protocol), Port: uint16(p.Port), Problem: problem}
		})
	}
	return service
}

func readyBackends(all []*discoveryv1.EndpointSlice, portName string) []netip.AddrPort {
	var backends []netip.AddrPort
	for _, slice := range all {
		port := object.First(slice.Ports, func(p discoveryv1.EndpointPort) bool { return ptr.Deref(p.Name, "") == portName })
		if port.Port == nil || slice.AddressType != discoveryv1.AddressTypeIPv4 {
			continue
		}
		for _, endpoint := range slice.Endpoints {
			address, err := netip.ParseAddr(endpoint.Addresses[0]) // The API requires one.
			if err == nil && ptr.Deref(endpoint.Conditions.Ready, true) {
				backends = append(backends, netip.AddrPortFrom(address, uint16(*port.Port)))
			}
		}
	}
	slices.SortFunc(backends, netip.AddrPort.Compare)
	return slices.Compact(backends)
}

func (c *cluster) publish(ctx context.Context, p machine.Publish) error {
	// In the mode Proxy, kube-proxy leaves the address alone. In a pod, it is that pod's own loopback.
	ingress := corev1.LoadBalancerIngress{IP: p.Ingress.Address.String(), IPMode: new(corev1.LoadBalancerIPModeProxy)}
	for _, port := range p.Ingress.Ports {
		status := corev1.PortStatus{Protocol: corev1.Protocol(port.Protocol), Port: int32(port.Port)}
		if port.Problem != "" {
			status.Error = new(portErrorPrefix + string(port.Problem))
		}
		ingress.Ports = append(ingress.Ports, status)
	}
	before := convert.WithIdentity(&corev1.Service{}, p.Service)
	service := before.DeepCopy()
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{ingress}
	return c.live.Status().Patch(ctx, service, kube.LockedPatch(before))
}
