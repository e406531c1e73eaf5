package pods

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/object"
)

// workload is a component's Deployment or StatefulSet as observed.
type workload struct {
	object   client.Object
	template corev1.PodTemplateSpec
	replicas int32
	// seen is true if its controller has acted on the spec, and rolledOut if all pods are then new and ready.
	seen, rolledOut bool
	// serving is true if all pods are new, and at least one of them is ready.
	serving bool
	// refusal says why no pod could be created.
	refusal string
	pods    []corev1.Pod
}

func (h *host) workload(ctx context.Context, s *state, r replica) (workload, error) {
	w := workload{object: r.blankWorkload(s.namespace)}
	pods := &corev1.PodList{}
	ofComponent := client.MatchingLabels(selectorOf(r.Component).MatchLabels)
	if err := h.cached.List(ctx, pods, client.InNamespace(s.namespace), ofComponent); err != nil {
		return w, err
	}
	w.pods = slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool {
		isAnothers := r.StoresData && p.Name != r.member.podName()
		return isAnothers || p.Status.Phase == corev1.PodFailed || p.Status.Phase == corev1.PodSucceeded
	})
	if err := h.cached.Get(ctx, client.ObjectKeyFromObject(w.object), w.object); err != nil {
		w.seen = true
		return w, client.IgnoreNotFound(err)
	}
	switch o := w.object.(type) {
	case *appsv1.StatefulSet:
		w.template = o.Spec.Template
		status := o.Status
		w.count(o.Spec.Replicas, status.ObservedGeneration, status.Replicas, status.UpdatedReplicas, status.ReadyReplicas)
	case *appsv1.Deployment:
		w.template = o.Spec.Template
		status := o.Status
		w.count(o.Spec.Replicas, status.ObservedGeneration, status.Replicas, status.UpdatedReplicas, status.ReadyReplicas)
		w.refusal = object.First(status.Conditions, isReplicaFailure).Message
	}
	return w, nil
}

func isReplicaFailure(c appsv1.DeploymentCondition) bool {
	return c.Type == appsv1.DeploymentReplicaFailure
}

func (w *workload) count(wanted *int32, observedGeneration int64, present, updated, ready int32) {
	w.replicas = ptr.Deref(wanted, 1)
	w.seen = observedGeneration >= w.object.GetGeneration()
	w.serving = w.seen && w.replicas > 0 && present == updated && ready > 0
	w.rolledOut = w.serving && present == w.replicas && ready == w.replicas
}

func (w workload) exists() bool { return w.object.GetUID() != "" }

func (w workload) isReady(r record) bool {
	return w.serving && w.object.GetAnnotations()[recordAnnotation] == r.digest()
}

func (w workload) hasStopped() bool { return w.seen && w.replicas == 0 && len(w.pods) == 0 }

// problem describes the newest pod that has one, or else why no pod could be created.
func (w workload) problem() string {
	slices.SortFunc(w.pods, func(a, b corev1.Pod) int { return byCreation(b, a) })
	for _, pod := range w.pods {
		problem := problemOf(pod.Status)
		if problem != "" && pod.DeletionTimestamp == nil {
			return object.Excerpt(fmt.Sprintf("pod %s: %s", pod.Name, problem))
		}
	}
	return object.Excerpt(w.refusal)
}

func byCreation(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }

// failures is how often the newest pod has failed to start. It is 0 until the workload has
// taken up the record, because the pods before that say nothing about its settings.
func (w workload) failures(r record) int {
	if w.object.GetAnnotations()[recordAnnotation] != r.digest() {
		return 0
	}
	newest := w.newestPod()
	failures := 0
	for _, c := range newest.Status.ContainerStatuses {
		if waiting := c.State.Waiting; waiting != nil && strings.HasSuffix(waiting.Reason, "BackOff") {
			// The kubelet backs off from the second failure on, also of an image that it cannot pull.
			failures = max(failures, int(c.RestartCount), 2)
		} else if !c.Ready && c.State.Terminated != nil {
			failures = max(failures, int(c.RestartCount)+1)
		}
	}
	return failures
}

// isCrashingSince reports whether the kubelet keeps restarting the newest pod, which has not been ready since then.
func (w workload) isCrashingSince(then time.Time) bool {
	status := w.newestPod().Status
	backsOff := slices.ContainsFunc(status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.State.Waiting != nil && c.State.Waiting.Reason == "CrashLoopBackOff"
	})
	ready := object.First(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })
	return backsOff && ready.Status == corev1.ConditionFalse && ready.LastTransitionTime.Time.Before(then)
}

// newestPod returns an absent one if no pod has the workload's present settings.
func (w workload) newestPod() corev1.Pod {
	current := slices.DeleteFunc(slices.Clone(w.pods), func(p corev1.Pod) bool {
		return p.DeletionTimestamp != nil || !w.isMadeFromTemplate(p)
	})
	if len(current) == 0 {
		return corev1.Pod{}
	}
	return slices.MaxFunc(current, byCreation)
}

// isMadeFromTemplate compares what settings change: the files and the flags.
func (w workload) isMadeFromTemplate(pod corev1.Pod) bool {
	sameFiles := pod.Annotations[digestAnnotation] == w.template.Annotations[digestAnnotation]
	if len(w.template.Spec.Containers) == 0 || !sameFiles {
		return false
	}
	wanted := w.template.Spec.Containers[0]
	sameFlags := func(c corev1.Container) bool { return slices.Equal(c.Args, wanted.Args) }
	return slices.ContainsFunc(pod.Spec.Containers, sameFlags)
}

func problemOf(status corev1.PodStatus) string {
	for _, c := range status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return "it is not scheduled: " + c.Message
		}
	}
	for _, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		exit := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
		waiting := c.State.Waiting
		switch {
		case c.Ready:
		case exit != nil && exit.ExitCode != 0:
			// The message is the end of its log.
			log := strings.TrimSpace(exit.Message)
			lastLine := log[strings.LastIndexByte(log, '\n')+1:]
			return fmt.Sprintf("it exited (%d): %s", exit.ExitCode, cmp.Or(lastLine, exit.Reason))
		case waiting != nil && waiting.Message != "":
			return waiting.Reason + ": " + waiting.Message
		}
	}
	return ""
}
