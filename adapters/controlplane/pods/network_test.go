package pods

import (
	"cmp"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
)

// end is a pod in a namespace of the given role or, without a namespace, an address outside the cluster.
type end struct {
	namespace, role string
	component       *components.Component
	address         string
}

// own is the namespace whose policies are tested.
const own = "own"

func (e end) labels() labels.Set {
	if e.component == nil {
		return nil
	}
	return labelsOf(*e.component)
}

func matches(t *testing.T, selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	require.NoError(t, err)
	return parsed.Matches(set)
}

func (e end) isPeer(t *testing.T, peer networkingv1.NetworkPolicyPeer) bool {
	within := func(cidr string) bool {
		return netip.MustParsePrefix(cidr).Contains(netip.MustParseAddr(cmp.Or(e.address, "10.1.1.1")))
	}
	switch {
	case peer.IPBlock != nil:
		return within(peer.IPBlock.CIDR) && !slices.ContainsFunc(peer.IPBlock.Except, within)
	case peer.NamespaceSelector != nil:
		return e.namespace != "" && matches(t, peer.NamespaceSelector, labels.Set{"gardener.cloud/role": e.role})
	}
	return e.namespace == own && matches(t, peer.PodSelector, e.labels())
}

// allows evaluates the policies as the API's documentation says, for a call to a component's port.
func allows(t *testing.T, from, to end) bool {
	admits := func(others peers, ports []networkingv1.NetworkPolicyPort, other end) bool {
		isOther := func(peer networkingv1.NetworkPolicyPeer) bool { return other.isPeer(t, peer) }
		portFits := len(ports) == 0 || to.component != nil && ports[0].Port.IntValue() == to.component.Pod.Port
		return portFits && (len(others) == 0 || slices.ContainsFunc(others, isOther))
	}
	letsOut := func(rule networkingv1.NetworkPolicyEgressRule) bool { return admits(rule.To, rule.Ports, to) }
	letsIn := func(rule networkingv1.NetworkPolicyIngressRule) bool { return admits(rule.From, rule.Ports, from) }
	s := &state{namespace: own}
	s.record.Nodes.Enabled, s.record.Nodes.Tunnel = true, true // That gives it every component.
	for _, o := range s.networkObjects() {
		policy, isPolicy := o.(*networkingv1.NetworkPolicy)
		if !isPolicy {
			continue
		}
		covers := func(e end) bool { return e.namespace == own && matches(t, &policy.Spec.PodSelector, e.labels()) }
		if covers(from) && !slices.ContainsFunc(policy.Spec.Egress, letsOut) {
			return false
		}
		if covers(to) && !slices.ContainsFunc(policy.Spec.Ingress, letsIn) {
			return false
		}
	}
	return true
}

func TestOneShootsPodsAreKeptFromAnothers(t *testing.T) {
	ends := map[string]end{
		"espalier": {namespace: "espalier"}, "extension": {namespace: "extension", role: "extension"},
		"internet": {address: "203.0.113.1"}, "link-local": {address: "169.254.0.1"},
	}
	for _, namespace := range []string{own, "other"} {
		for _, c := range components.All() {
			ends[namespace+"/"+string(c.Name)] = end{namespace: namespace, role: "shoot", component: &c}
		}
	}
	var allowed []string
	for fromName, from := range ends {
		for toName, to := range ends {
			if from != to && (from.namespace == own || to.namespace == own) && allows(t, from, to) {
				allowed = append(allowed, fromName+" > "+toName)
			}
		}
	}
	want := []string{
		"espalier > own/kube-apiserver",
		"extension > own/kube-apiserver",
		"own/kube-apiserver > extension",
		"own/kube-apiserver > internet",
	}
	for _, c := range components.All() {
		for _, needed := range c.Needs {
			want = append(want, "own/"+string(c.Name)+" > own/"+string(needed))
		}
	}
	assert.ElementsMatch(t, want, allowed)
}

func TestDNSIsReachedOnEachPortOnWhichClustersServeIt(t *testing.T) {
	s := &state{namespace: own}
	server := end{namespace: "kube-system"}
	var reached []string
	for _, rule := range s.egressOf(s.plane().Components()[2]) {
		isServer := func(peer networkingv1.NetworkPolicyPeer) bool { return server.isPeer(t, peer) }
		if len(rule.To) > 0 && !slices.ContainsFunc(rule.To, isServer) {
			continue
		}
		for _, port := range rule.Ports {
			reached = append(reached, string(*port.Protocol)+" "+port.Port.String())
		}
	}

	assert.ElementsMatch(t, []string{"UDP 53", "TCP 53", "UDP 5353", "TCP 5353", "UDP 8053", "TCP 8053"}, reached)
}

func TestAnExposedAPIServerAdmitsAnybodyWithoutNamingAddresses(t *testing.T) {
	s := &state{namespace: own, record: record{Service: Service{Type: "LoadBalancer"}}}

	rules := s.policyOf(s.plane().Components()[1]).Spec.Ingress

	assert.Equal(t, []networkingv1.NetworkPolicyIngressRule{{Ports: port("TCP", 6443)}}, rules)
}
