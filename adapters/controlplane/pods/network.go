package pods

import (
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
)

const dnsPort = 53

// A policy sees the port of the pod behind a Service. Gardener's DNS servers listen on 8053, and OpenShift's on 5353.
var dnsPodPorts = []int{5353, 8053}

type peers = []networkingv1.NetworkPolicyPeer

// networkObjects returns the NetworkPolicies, the Services, and what etcd's members are told of each other.
// They exist before any pod, and stay during hibernation.
func (s *state) networkObjects() []client.Object {
	var objects []client.Object
	for _, c := range s.plane().Components() {
		objects = append(objects, s.networkObjectsOf(c)...)
	}
	return objects
}

func (s *state) networkObjectsOf(c components.Component) []client.Object {
	if c.Pod.Service == "" {
		return []client.Object{s.policyOf(c)}
	}
	objects := []client.Object{s.policyOf(c), s.serviceOf(c)}
	if s.hasPeers(c) {
		for _, m := range s.members() {
			objects = append(objects, s.clientService(c, m), s.peerService(c, m))
		}
		objects = append(objects, s.initialClusters())
	}
	return objects
}

// hasPeers is true for a component whose replicas call each other.
func (s *state) hasPeers(c components.Component) bool {
	return c.StoresData && s.isReplicated()
}

func (s *state) serviceOf(c components.Component) *corev1.Service {
	service := &corev1.Service{
		ObjectMeta: s.meta(c.Pod.Service, c.Name),
		Spec: corev1.ServiceSpec{
			Selector: selectorOf(c).MatchLabels,
			Ports: []corev1.ServicePort{{
				Name:       string(c.Name),
				Protocol:   corev1.ProtocolTCP,
				Port:       int32(s.servicePortOf(c)),
				TargetPort: intstr.FromInt(c.Pod.Port),
			}},
		},
	}
	service.Labels = labelsOf(c)
	if number, offered := c.OtherPorts[c.Pod.PortForNodes]; offered {
		service.Spec.Ports = append(service.Spec.Ports, corev1.ServicePort{
			Name: "nodes", Protocol: corev1.ProtocolTCP, Port: int32(number), TargetPort: intstr.FromInt(number),
		})
	}
	if c.ServesAPI {
		service.Spec.Type = s.record.Service.kind()
		service.Annotations = s.record.Service.Annotations
	}
	return service
}

// policyOf lets only a component's clients reach it, and lets it reach only what it needs.
func (s *state) policyOf(c components.Component) *networkingv1.NetworkPolicy {
	policy := &networkingv1.NetworkPolicy{
		ObjectMeta: s.meta(c.Pod.Name, c.Name),
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: *selectorOf(c),
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
			Egress:      s.egressOf(c),
		},
	}
	admit := func(from peers, to int) {
		rule := networkingv1.NetworkPolicyIngressRule{From: from, Ports: port(corev1.ProtocolTCP, to)}
		policy.Spec.Ingress = append(policy.Spec.Ingress, rule)
	}
	if c.ServesAPI {
		admit(s.apiClients(), c.Pod.Port)
	} else if clients := s.clientsOf(c); len(clients) > 0 { // A rule without peers would admit everybody.
		admit(clients, c.Pod.Port)
	}
	if number, offered := c.OtherPorts[c.Pod.PortForNodes]; offered {
		admit(s.apiClients(), number)
	}
	if s.hasPeers(c) {
		admit(peers{podsOf(c)}, components.EtcdPeerPort)
	}
	return policy
}

func (s *state) clientsOf(c components.Component) peers {
	var clients peers
	for _, dependent := range s.plane().Dependents(c) {
		clients = append(clients, podsOf(dependent))
	}
	return clients
}

// apiClients are the pods of the control plane's own namespace, and of every namespace that is not a Shoot's.
// If the Service is exposed, it returns no peers, which admits anybody. An address block would not do: some network
// plugins match it against neither pods nor nodes.
func (s *state) apiClients() peers {
	if s.record.Service.kind() != corev1.ServiceTypeClusterIP {
		return nil
	}
	return peers{
		{PodSelector: &metav1.LabelSelector{}},
		namespaces(metav1.LabelSelectorOpNotIn, constants.GardenRoleShoot),
	}
}

func (s *state) egressOf(c components.Component) []networkingv1.NetworkPolicyEgressRule {
	var rules []networkingv1.NetworkPolicyEgressRule
	for _, needed := range s.plane().Dependencies(c) {
		ports := port(corev1.ProtocolTCP, needed.Pod.Port)
		rules = append(rules, networkingv1.NetworkPolicyEgressRule{To: peers{podsOf(needed)}, Ports: ports})
	}
	if c.Pod.CallsWebhooks {
		rules = append(rules, networkingv1.NetworkPolicyEgressRule{To: webhooks()})
	}
	if s.hasPeers(c) {
		ports := port(corev1.ProtocolTCP, components.EtcdPeerPort)
		rules = append(rules, networkingv1.NetworkPolicyEgressRule{To: peers{podsOf(c)}, Ports: ports})
	}
	if len(rules) == 0 {
		return nil // A component that calls nothing needs no DNS either.
	}
	return append(dnsRules(), rules...)
}

// dnsRules allow port 53 anywhere, because a cache on the node may answer, and the other ports only on pods.
func dnsRules() []networkingv1.NetworkPolicyEgressRule {
	both := func(number int) []networkingv1.NetworkPolicyPort {
		return append(port(corev1.ProtocolUDP, number), port(corev1.ProtocolTCP, number)...)
	}
	onPods := networkingv1.NetworkPolicyEgressRule{
		To: peers{namespaces(metav1.LabelSelectorOpNotIn, constants.GardenRoleShoot)},
	}
	for _, number := range dnsPodPorts {
		onPods.Ports = append(onPods.Ports, both(number)...)
	}
	return []networkingv1.NetworkPolicyEgressRule{{Ports: both(dnsPort)}, onPods}
}

// webhooks are where a Shoot's admin may have its API server call. They exclude the Seed's own networks and its
// cloud's metadata service.
func webhooks() peers {
	return peers{
		namespaces(metav1.LabelSelectorOpIn, constants.GardenRoleExtension),
		addresses("0.0.0.0/0", "10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"),
	}
}

func podsOf(c components.Component) networkingv1.NetworkPolicyPeer {
	return networkingv1.NetworkPolicyPeer{PodSelector: selectorOf(c)}
}

func namespaces(operator metav1.LabelSelectorOperator, role string) networkingv1.NetworkPolicyPeer {
	byRole := metav1.LabelSelectorRequirement{Key: constants.GardenRole, Operator: operator, Values: []string{role}}
	selector := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{byRole}}
	return networkingv1.NetworkPolicyPeer{NamespaceSelector: selector}
}

func addresses(cidr string, except ...string) networkingv1.NetworkPolicyPeer {
	return networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: cidr, Except: except}}
}

func port(protocol corev1.Protocol, number int) []networkingv1.NetworkPolicyPort {
	return []networkingv1.NetworkPolicyPort{{Protocol: &protocol, Port: new(intstr.FromInt(number))}}
}
