package target

import (
	"context"
	"fmt"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// preserve copies into a workload's manifest what others have set, and are to keep setting. Leaving the fields out
// would not do, because server-side apply then resets those that it has set before.
func (c cluster) preserve(ctx context.Context, wanted, live *unstructured.Unstructured) error {
	path := PodSpecPath(wanted.GroupVersionKind().GroupKind())
	if path == nil || live.GetUID() == "" {
		return nil
	}
	if kind := wanted.GetKind(); kind == "Job" || kind == "Pod" { // Their pods cannot gain a token afterwards.
		field := append(slices.Clone(path), automountField)
		if _, isSet, _ := unstructured.NestedBool(live.Object, field...); !isSet {
			unstructured.RemoveNestedField(wanted.Object, field...)
		}
	}
	asksFor := func(annotation string) bool { return flagged(wanted, annotation) || flagged(live, annotation) }
	if asksFor(resourcesv1alpha1.PreserveResources) {
		copyResources(wanted, live, append(path, "containers"))
	}
	replicas, scales, _ := unstructured.NestedInt64(live.Object, "spec", "replicas")
	own, isSet, _ := unstructured.NestedInt64(wanted.Object, "spec", "replicas")
	if !scales || isSet && own == replicas {
		return nil
	}
	if isSet && !asksFor(resourcesv1alpha1.PreserveReplicas) {
		if scaled, err := c.isAutoscaled(ctx, live); err != nil || !scaled {
			return err
		}
	}
	return unstructured.SetNestedField(wanted.Object, replicas, "spec", "replicas")
}

// copyResources copies the requests and limits of CPU and memory that the containers have in the cluster.
func copyResources(wanted, live *unstructured.Unstructured, path []string) {
	present := containersAt(live, path)
	for name, container := range containersAt(wanted, path) {
		for _, field := range []string{"requests.cpu", "requests.memory", "limits.cpu", "limits.memory"} {
			at := strings.Split("resources."+field, ".")
			if quantity, isSet, _ := unstructured.NestedString(present[name], at...); isSet {
				_ = unstructured.SetNestedField(container, quantity, at...) // It fails only on what is malformed.
			}
		}
	}
}

// containersAt returns the object's own containers, not copies, by name. It skips what is malformed, which is for the
// cluster to refuse.
func containersAt(o *unstructured.Unstructured, path []string) map[string]map[string]any {
	byName := map[string]map[string]any{}
	field, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	items, _ := field.([]any)
	for _, item := range items {
		if container, ok := item.(map[string]any); ok {
			byName[fmt.Sprint(container["name"])] = container
		}
	}
	return byName
}

func (c cluster) isAutoscaled(ctx context.Context, o *unstructured.Unstructured) (bool, error) {
	autoscalers := &autoscalingv2.HorizontalPodAutoscalerList{}
	err := c.client.List(ctx, autoscalers, client.InNamespace(o.GetNamespace()))
	if meta.IsNoMatchError(err) || apierrors.IsForbidden(err) { // An older role lacks the right to list them.
		return false, nil
	}
	return slices.ContainsFunc(autoscalers.Items, func(a autoscalingv2.HorizontalPodAutoscaler) bool {
		of := a.Spec.ScaleTargetRef
		kind := schema.FromAPIVersionAndKind(of.APIVersion, of.Kind).GroupKind()
		return kind == o.GroupVersionKind().GroupKind() && of.Name == o.GetName()
	}), err
}
