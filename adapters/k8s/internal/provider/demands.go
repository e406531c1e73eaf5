package provider

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	podresources "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/machine"
)

// safeToEvict is the annotation with which a pod tells Kubernetes' cluster autoscaler whether it may be moved.
const safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"

func isUnschedulable(p *corev1.Pod) bool {
	return p.Spec.NodeName == "" && slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	})
}

func (c *cluster) demands(ctx context.Context, w machine.Worker) ([]machine.Demand, error) {
	if !slices.ContainsFunc(w.Pools, func(p machine.Pool) bool { return p.Maximum > p.Minimum }) {
		return nil, nil
	}
	pods, err := kube.List[*corev1.Pod](ctx, c.cached, &corev1.PodList{}, client.UnsafeDisableDeepCopy)
	if err != nil || len(w.Inventory.Grown) == 0 && !slices.ContainsFunc(pods, isUnschedulable) {
		return nil, err
	}
	budgets, err := kube.List[*policyv1.PodDisruptionBudget](ctx, c.cached, &policyv1.PodDisruptionBudgetList{})
	if err != nil {
		return nil, err
	}
	isGuarded := guardedBy(budgets)
	kube.SortByKey(pods)
	samples := sampleNodes(w.Pools)
	var demands []machine.Demand
	for _, p := range pods {
		if p.DeletionTimestamp == nil && !kube.HasEnded(p) && (p.Spec.NodeName != "" || isUnschedulable(p)) {
			demand := demandOf(p, samples)
			demand.Guarded = isGuarded(p)
			demands = append(demands, demand)
		}
	}
	return demands, nil
}

// guardedBy returns a test for the pods that Kubernetes would refuse to evict: those whose budget allows no
// disruption, and those that have more than one.
func guardedBy(budgets []*policyv1.PodDisruptionBudget) func(*corev1.Pod) bool {
	type budget struct {
		selector  labels.Selector
		exhausted bool
	}
	byNamespace := map[string][]budget{}
	for _, b := range budgets {
		if selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector); err == nil {
			byNamespace[b.Namespace] = append(byNamespace[b.Namespace], budget{selector, b.Status.DisruptionsAllowed == 0})
		}
	}
	return func(p *corev1.Pod) bool {
		var own []budget
		for _, b := range byNamespace[p.Namespace] {
			if b.selector.Matches(labels.Set(p.Labels)) {
				own = append(own, b)
			}
		}
		return len(own) > 1 || len(own) == 1 && own[0].exhausted
	}
}

// sampleNode has the labels and taints that a new Node in a part of a pool would get.
type sampleNode struct {
	part machine.PoolZone
	node *corev1.Node
}

func sampleNodes(pools []machine.Pool) (samples []sampleNode) {
	for _, pool := range pools {
		for _, part := range pool.Parts() {
			settings, node := pool.NodeIn(part.Zone), namedNode("any")
			node.Labels, node.Spec.Taints = settings.Labels, apiTaints(settings.Taints, nil)
			samples = append(samples, sampleNode{part, node})
		}
	}
	return samples
}

func demandOf(p *corev1.Pod, samples []sampleNode) machine.Demand {
	owner := metav1.GetControllerOfNoCopy(p)
	apart, otherwiseBound := placementRules(p)
	needs, offered := needsOf(p)
	movable := p.Annotations[safeToEvict] == "true" || owner != nil && p.Annotations[safeToEvict] != "false"
	demand := machine.Demand{
		Node:        machine.Name(p.Spec.NodeName),
		Needs:       needs,
		Apart:       apart,
		OnEveryNode: owner != nil && owner.Kind == "DaemonSet",
		Pinned:      otherwiseBound || !movable,
	}
	affinity := nodeaffinity.GetRequiredNodeAffinity(p)
	for _, sample := range samples {
		selected, _ := affinity.Match(sample.node) // A selector that cannot be read selects nothing.
		if offered && selected && tolerates(p, sample.node) {
			demand.Suits = append(demand.Suits, sample.part)
		}
	}
	return demand
}

func tolerates(p *corev1.Pod, n *corev1.Node) bool {
	repels := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	_, repelled := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), n.Spec.Taints, p.Spec.Tolerations, repels, true)
	return !repelled
}

// needsOf also reports whether simulated nodes offer each kind of resource that the pod requests.
func needsOf(p *corev1.Pod) (needs machine.Resources, offered bool) {
	needs.Pods, offered = 1, true
	for name, amount := range podresources.PodRequests(p, podresources.PodResourcesOptions{}) {
		switch name {
		case corev1.ResourceCPU:
			needs.MilliCPU = amount.MilliValue()
		case corev1.ResourceMemory:
			needs.Memory = amount.Value()
		case corev1.ResourceEphemeralStorage:
			needs.Storage = amount.Value()
		case gpuResource:
			needs.GPUs = amount.Value()
		default:
			offered = offered && amount.IsZero()
		}
	}
	return needs, offered
}

// placementRules returns a value that is the same for pods which one host port or one anti-affinity keeps off each
// other's nodes. others is true if further rules tie the pod's place to that of other pods.
func placementRules(p *corev1.Pod) (apart string, others bool) {
	var rules []string
	for _, container := range p.Spec.Containers {
		for _, port := range container.Ports {
			if port.HostPort != 0 {
				rules = append(rules, fmt.Sprint(port.Protocol, port.HostPort))
			}
		}
	}
	affinity := ptr.Deref(p.Spec.Affinity, corev1.Affinity{})
	repulsion := ptr.Deref(affinity.PodAntiAffinity, corev1.PodAntiAffinity{})
	for _, term := range repulsion.RequiredDuringSchedulingIgnoredDuringExecution {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		if err == nil && term.TopologyKey == corev1.LabelHostname && selector.Matches(labels.Set(p.Labels)) {
			rules = append(rules, p.Namespace+"/"+selector.String())
		} else {
			others = true
		}
	}
	attraction := ptr.Deref(affinity.PodAffinity, corev1.PodAffinity{})
	spreads := slices.ContainsFunc(p.Spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == corev1.DoNotSchedule
	})
	others = others || spreads || len(attraction.RequiredDuringSchedulingIgnoredDuringExecution) > 0
	if len(rules) == 0 {
		return "", others
	}
	return rules[0], others || len(rules) > 1
}
