package pods

import (
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/shoot"
)

type peers = []networkingv1.NetworkPolicyPeer

// surroundings are there before any pod, and stay while the control plane sleeps.
func (s *state) surroundings() []client.Object {
	api := s.serviceOf(string(shoot.APIServer), shoot.APIServer, httpsPort)
	api.Spec.Type, api.Annotations = s.record.Service.kind(), s.record.Service.Annotations
	dns := networkingv1.NetworkPolicyEgressRule{Ports: append(port(corev1.ProtocolUDP, 53), port(corev1.ProtocolTCP, 53)...)}
	return []client.Object{
		s.policy(shoot.Etcd, podsOf(shoot.APIServer)),
		s.policy(shoot.APIServer, s.apiClients(), dns, to(shoot.Etcd), networkingv1.NetworkPolicyEgressRule{To: webhooks()}),
		s.policy(shoot.ControllerManager, nil, dns, to(shoot.APIServer)),
		s.serviceOf(etcdService, shoot.Etcd, listenPorts[shoot.Etcd]), api,
	}
}

func (s *state) serviceOf(name string, component shoot.Component, port int) *corev1.Service {
	service := &corev1.Service{ObjectMeta: s.meta(name, component), Spec: corev1.ServiceSpec{
		Selector: selecting(component).MatchLabels,
		Ports:    []corev1.ServicePort{{Name: string(component), Protocol: corev1.ProtocolTCP, Port: int32(port), TargetPort: intstr.FromInt(listenPorts[component])}},
	}}
	service.Labels = labelsOf(component)
	return service
}

// policy lets only the clients reach a component, and the component nothing but what the rules say.
func (s *state) policy(component shoot.Component, clients peers, egress ...networkingv1.NetworkPolicyEgressRule) *networkingv1.NetworkPolicy {
	policy := &networkingv1.NetworkPolicy{ObjectMeta: s.meta(traits[component].name, component), Spec: networkingv1.NetworkPolicySpec{
		PodSelector: *selecting(component), Egress: egress,
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
	}}
	if len(clients) > 0 {
		policy.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{From: clients, Ports: port(corev1.ProtocolTCP, listenPorts[component])}}
	}
	return policy
}

// apiClients are the pods of its own namespace and of those that are no Shoot's; and anybody, if it is exposed.
func (s *state) apiClients() peers {
	clients := peers{{PodSelector: &metav1.LabelSelector{}}, namespaces(metav1.LabelSelectorOpNotIn, constants.GardenRoleShoot)}
	if s.record.Service.kind() == corev1.ServiceTypeClusterIP {
		return clients
	}
	return append(clients, addresses("0.0.0.0/0"), addresses("::/0"))
}

// webhooks are where a Shoot's admin may have its API server call: not the Seed's own networks, nor its cloud's metadata.
func webhooks() peers {
	return peers{
		namespaces(metav1.LabelSelectorOpIn, constants.GardenRoleExtension),
		addresses("0.0.0.0/0", "10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"),
	}
}

func to(component shoot.Component) networkingv1.NetworkPolicyEgressRule {
	return networkingv1.NetworkPolicyEgressRule{To: podsOf(component), Ports: port(corev1.ProtocolTCP, listenPorts[component])}
}

func podsOf(component shoot.Component) peers { return peers{{PodSelector: selecting(component)}} }

func namespaces(operator metav1.LabelSelectorOperator, role string) networkingv1.NetworkPolicyPeer {
	return networkingv1.NetworkPolicyPeer{NamespaceSelector: &metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: constants.GardenRole, Operator: operator, Values: []string{role}}},
	}}
}

func addresses(cidr string, except ...string) networkingv1.NetworkPolicyPeer {
	return networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: cidr, Except: except}}
}

func port(protocol corev1.Protocol, number int) []networkingv1.NetworkPolicyPort {
	return []networkingv1.NetworkPolicyPort{{Protocol: &protocol, Port: new(intstr.FromInt(number))}}
}
