package provider

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
)

const (
	// providerIDPrefix, followed by its name, is the providerID of each Node that the provider has made.
	providerIDPrefix = "espalier://"
	// appliedAnnotation has the settings that the provider has last put on a Node, as the JSON of applied.
	appliedAnnotation = "espalier.dev/applied"
)

// applied is a stored format.
type applied struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Taints      []corev1.Taint    `json:"taints,omitempty"`
}

func (c *cluster) nodes(ctx context.Context, inventory machine.Inventory) (map[machine.Name]machine.Node, error) {
	stored, err := kube.List[*corev1.Node](ctx, c.cached, &corev1.NodeList{}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	nodes := map[machine.Name]machine.Node{}
	for _, n := range stored {
		if n.Spec.ProviderID == providerIDPrefix+n.Name {
			nodes[machine.Name(n.Name)] = nodeOf(n)
		}
	}
	var podReader client.Reader = c.live
	if c.isSimulated() { // Only then are pods cached, and a thousand machines may leave at once.
		podReader = c.cached
	}
	for _, m := range inventory.Machines {
		node, exists := nodes[m.Name]
		if !exists || m.Leaving.IsZero() {
			continue
		}
		pods, err := podsOn(ctx, podReader, m.Name)
		if err != nil {
			return nil, err
		}
		node.Pods, node.PodsKnown = convert.Each(pods, podOf), true
		nodes[m.Name] = node
	}
	return nodes, nil
}

func nodeOf(n *corev1.Node) machine.Node {
	ready := object.First(n.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })
	var last applied
	_ = json.Unmarshal([]byte(n.Annotations[appliedAnnotation]), &last) // Without it, nothing is taken off the Node.
	return machine.Node{
		Created:     n.CreationTimestamp.Time,
		Ready:       ready.Status == corev1.ConditionTrue,
		Since:       ready.LastTransitionTime.Time,
		Problem:     object.Excerpt(ready.Message),
		Cordoned:    n.Spec.Unschedulable,
		Terminating: n.DeletionTimestamp != nil,
		Has:         settingsOf(applied{n.Labels, n.Annotations, n.Spec.Taints}),
		Applied:     settingsOf(last),
	}
}

func settingsOf(a applied) machine.NodeSettings {
	return machine.NodeSettings{Labels: a.Labels, Annotations: a.Annotations, Taints: convert.Each(a.Taints, taintOf)}
}

func taintOf(t corev1.Taint) machine.Taint {
	return machine.Taint{Key: t.Key, Value: t.Value, Effect: string(t.Effect)}
}

// apiTaints keeps the time of each taint that is there already.
func apiTaints(taints []machine.Taint, existing []corev1.Taint) []corev1.Taint {
	return convert.Each(taints, func(t machine.Taint) corev1.Taint {
		if i := slices.IndexFunc(existing, func(old corev1.Taint) bool { return taintOf(old) == t }); i >= 0 {
			return existing[i]
		}
		return corev1.Taint{Key: t.Key, Value: t.Value, Effect: corev1.TaintEffect(t.Effect)}
	})
}

func podsOn(ctx context.Context, from client.Reader, node machine.Name) ([]*corev1.Pod, error) {
	return kube.List[*corev1.Pod](ctx, from, &corev1.PodList{}, client.MatchingFields{kube.NodeNameField: string(node)})
}

func podOf(p *corev1.Pod) machine.Pod {
	owner := metav1.GetControllerOf(p)
	_, static := p.Annotations[corev1.MirrorPodAnnotationKey]
	stays := static || kube.HasEnded(p) || owner != nil && owner.Kind == "DaemonSet"
	return machine.Pod{Meta: convert.Meta(p), Stays: stays}
}

func namedNode(name machine.Name) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: string(name)}}
}

func (c *cluster) putNode(ctx context.Context, put machine.PutNode) error {
	wanted := put.Settings
	record, err := json.Marshal(applied{wanted.Labels, wanted.Annotations, apiTaints(wanted.Taints, nil)})
	if err != nil {
		return err
	}
	return kube.Upsert(ctx, c.live, namedNode(put.Name), func(n *corev1.Node) {
		merged := nodeOf(n).With(wanted)
		n.Labels, n.Annotations = merged.Labels, maps.Clone(merged.Annotations)
		n.Annotations[appliedAnnotation] = string(record)
		n.Spec.Taints = apiTaints(merged.Taints, n.Spec.Taints)
		n.Spec.ProviderID = providerIDPrefix + n.Name
		if n.Spec.PodCIDR == "" { // It cannot change.
			n.Spec.PodCIDR, n.Spec.PodCIDRs = put.PodRange.String(), []string{put.PodRange.String()}
		}
		if n.UID == "" {
			n.Status.Conditions = []corev1.NodeCondition{booting()}
		}
		if n.UID == "" && c.isSimulated() {
			describeHardware(n, put)
		}
	})
}

// booting keeps pods off a new Node. Without the condition, Kubernetes would lift the taint not-ready at once.
func booting() corev1.NodeCondition {
	return corev1.NodeCondition{
		Type:               corev1.NodeReady,
		Status:             corev1.ConditionFalse,
		Reason:             "Booting",
		Message:            "Its kubelet has not started yet.",
		LastTransitionTime: metav1.Now(),
	}
}

func (c *cluster) cordon(ctx context.Context, name machine.Name) error {
	unschedulable := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`))
	return client.IgnoreNotFound(c.live.Patch(ctx, namedNode(name), unschedulable))
}

func (c *cluster) evict(ctx context.Context, e machine.Evict) error {
	pod := &corev1.Pod{ObjectMeta: convert.ObjectMeta(e.Pod.Key)}
	same := metav1.NewUIDPreconditions(string(e.Pod.UID))
	if e.IgnoreBudgets {
		return client.IgnoreNotFound(c.live.Delete(ctx, pod, client.Preconditions(*same)))
	}
	eviction := &policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{Preconditions: same}}
	err := c.live.SubResource("eviction").Create(ctx, pod, eviction)
	if apierrors.IsTooManyRequests(err) { // A budget forbids it for now.
		return nil
	}
	return client.IgnoreNotFound(err)
}

// deleteNode deletes the Node's pods too. Kubernetes would take a minute to notice them, and a StatefulSet would wait.
// They go last, or a DaemonSet would put a new pod on the Node.
func (c *cluster) deleteNode(ctx context.Context, name machine.Name) error {
	// The pods go even if this fails, since the webhook that fails it may be one of them.
	nodeErr := client.IgnoreNotFound(c.live.Delete(ctx, namedNode(name)))
	pods, podsErr := podsOn(ctx, c.live, name)
	for _, pod := range pods {
		// If this is refused, Kubernetes keeps trying once the Node is gone.
		_ = c.live.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
	}
	return errors.Join(nodeErr, podsErr)
}
