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

	"github.com/espalier-project/espalier/domain/shoot"
)

// end is a pod in a namespace of the given role or, without a namespace, an address outside the cluster.
type end struct {
	namespace, role string
	component       shoot.Component
	address         string
}

// allows reads the policies of namespace "own" as the API's documentation says, for the components' ports.
func allows(t *testing.T, s *state, from, to end) bool {
	matches := func(selector *metav1.LabelSelector, set labels.Set) bool {
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		require.NoError(t, err)
		return parsed.Matches(set)
	}
	admits := func(others peers, ports []networkingv1.NetworkPolicyPort, other end) bool {
		return (len(ports) == 0 || ports[0].Port.IntValue() == listenPorts[to.component]) && (len(others) == 0 || slices.ContainsFunc(others, func(p networkingv1.NetworkPolicyPeer) bool {
			within := func(cidr string) bool {
				return netip.MustParsePrefix(cidr).Contains(netip.MustParseAddr(cmp.Or(other.address, "10.1.1.1")))
			}
			switch {
			case p.IPBlock != nil:
				return within(p.IPBlock.CIDR) && !slices.ContainsFunc(p.IPBlock.Except, within)
			case p.NamespaceSelector != nil:
				return other.namespace != "" && matches(p.NamespaceSelector, labels.Set{"gardener.cloud/role": other.role})
			}
			return other.namespace == s.namespace && matches(p.PodSelector, labelsOf(other.component))
		}))
	}
	for _, o := range s.surroundings() {
		policy, isPolicy := o.(*networkingv1.NetworkPolicy)
		covers := func(e end) bool {
			return isPolicy && e.namespace == s.namespace && matches(&policy.Spec.PodSelector, labelsOf(e.component))
		}
		if covers(from) && !slices.ContainsFunc(policy.Spec.Egress, func(r networkingv1.NetworkPolicyEgressRule) bool { return admits(r.To, r.Ports, to) }) ||
			covers(to) && !slices.ContainsFunc(policy.Spec.Ingress, func(r networkingv1.NetworkPolicyIngressRule) bool { return admits(r.From, r.Ports, from) }) {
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
	for _, namespace := range []string{"own", "other"} {
		for _, component := range shoot.Components() {
			ends[namespace+"/"+string(component)] = end{namespace: namespace, role: "shoot", component: component}
		}
	}
	var allowed []string
	for fromName, from := range ends {
		for toName, to := range ends {
			if from != to && (from.namespace == "own" || to.namespace == "own") && allows(t, &state{namespace: "own"}, from, to) {
				allowed = append(allowed, fromName+" > "+toName)
			}
		}
	}
	assert.ElementsMatch(t, []string{
		"own/kube-apiserver > own/etcd", "own/kube-controller-manager > own/kube-apiserver",
		"espalier > own/kube-apiserver", "extension > own/kube-apiserver", "own/kube-apiserver > extension", "own/kube-apiserver > internet",
	}, allowed)
}
