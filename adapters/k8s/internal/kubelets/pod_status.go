package kubelets

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/espalier-project/espalier/domain/kubelet"
	"github.com/espalier-project/espalier/domain/object"
)

const crashLoop = "CrashLoopBackOff"

// stateOf reads back what applyTo has written. A pod without a status is new to its kubelet.
func stateOf(p *corev1.Pod, now time.Time) kubelet.State {
	var first corev1.ContainerStatus
	if len(p.Status.ContainerStatuses) > 0 {
		first = p.Status.ContainerStatuses[0]
	}
	state := kubelet.State{Restarts: int(first.RestartCount)}
	switch {
	case p.Status.Phase == corev1.PodSucceeded:
		state.Stage = kubelet.Succeeded
	case p.Status.Phase == corev1.PodFailed:
		state.Stage = kubelet.Failed
	case first.State.Running != nil:
		state.Stage, state.Since = kubelet.Running, first.State.Running.StartedAt.Time
	case first.LastTerminationState.Terminated != nil:
		state.Stage, state.Since = kubelet.BackingOff, first.LastTerminationState.Terminated.FinishedAt.Time
	default:
		state.Stage, state.Since = kubelet.Creating, ptr.Deref(p.Status.StartTime, metav1.NewTime(now)).Time
	}
	return state
}

// podStatus is a report with what else its translation needs.
type podStatus struct {
	kubelet.PodReport
	script kubelet.Script
	now    time.Time
}

var phases = map[kubelet.Stage]corev1.PodPhase{
	kubelet.Creating:   corev1.PodPending,
	kubelet.Running:    corev1.PodRunning,
	kubelet.BackingOff: corev1.PodRunning,
	kubelet.Succeeded:  corev1.PodSucceeded,
	kubelet.Failed:     corev1.PodFailed,
}

func (s podStatus) applyTo(p *corev1.Pod) {
	p.Status.Phase, p.Status.ObservedGeneration = phases[s.Stage], p.Generation
	p.Status.StartTime = cmp.Or(p.Status.StartTime, new(metav1.NewTime(s.now)))
	p.Status.Message = s.script.Invalid // `kubectl describe` shows this, and no message of a container or condition.
	if s.Stage == kubelet.Failed && !s.Remove {
		p.Status.Message = "This failure is simulated."
	}
	var containers, inits []corev1.ContainerStatus
	for _, c := range p.Spec.Containers {
		containers = append(containers, s.container(p, c, p.Status.ContainerStatuses))
	}
	for _, c := range p.Spec.InitContainers {
		inits = append(inits, s.initContainer(p, c))
	}
	p.Status.ContainerStatuses, p.Status.InitContainerStatuses = containers, inits

	started := s.Stage != kubelet.Creating
	s.setCondition(p, corev1.PodScheduled, true, "")
	s.setCondition(p, corev1.PodReadyToStartContainers, started && !s.Stage.HasEnded(), "")
	s.setCondition(p, corev1.PodInitialized, started || len(inits) == 0, "ContainersNotInitialized")
	ends := map[kubelet.Stage]string{kubelet.Succeeded: "PodCompleted", kubelet.Failed: "PodFailed"}
	whyUnready := cmp.Or(ends[s.Stage], "ContainersNotReady")
	s.setCondition(p, corev1.ContainersReady, s.Ready, whyUnready)
	if s.Ready {
		whyUnready = "ReadinessGatesNotReady"
	}
	s.setCondition(p, corev1.PodReady, s.Ready && passesGates(p), whyUnready)
}

func passesGates(p *corev1.Pod) bool {
	return !slices.ContainsFunc(p.Spec.ReadinessGates, func(gate corev1.PodReadinessGate) bool {
		isIt := func(c corev1.PodCondition) bool { return c.Type == gate.ConditionType }
		return object.First(p.Status.Conditions, isIt).Status != corev1.ConditionTrue
	})
}

func (s podStatus) setCondition(p *corev1.Pod, t corev1.PodConditionType, met bool, whyNot string) {
	c := corev1.PodCondition{Type: t, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(s.now)}
	if !met {
		c.Status, c.Reason, c.Message = corev1.ConditionFalse, whyNot, s.script.Invalid
	}
	i := slices.IndexFunc(p.Status.Conditions, func(old corev1.PodCondition) bool { return old.Type == t })
	if i < 0 {
		p.Status.Conditions = append(p.Status.Conditions, c)
		return
	}
	if old := p.Status.Conditions[i]; old.Status == c.Status {
		c.LastTransitionTime = old.LastTransitionTime
	}
	p.Status.Conditions[i] = c
}

func (s podStatus) container(
	p *corev1.Pod, c corev1.Container, earlier []corev1.ContainerStatus,
) corev1.ContainerStatus {
	was := object.First(earlier, func(status corev1.ContainerStatus) bool { return status.Name == c.Name })
	status := corev1.ContainerStatus{
		Name:                 c.Name,
		Image:                c.Image,
		Ready:                s.Ready,
		Started:              new(s.Stage == kubelet.Running),
		RestartCount:         int32(s.Restarts),
		LastTerminationState: was.LastTerminationState,
	}
	if s.Stage != kubelet.Creating {
		status.ContainerID = fmt.Sprintf("simulated://%s-%s-%d", p.UID, c.Name, s.Restarts)
	}
	ended := &corev1.ContainerStateTerminated{
		ExitCode:   1,
		Reason:     "Error",
		StartedAt:  ptr.Deref(was.State.Running, corev1.ContainerStateRunning{}).StartedAt,
		FinishedAt: metav1.NewTime(s.Since),
	}
	switch s.Stage {
	case kubelet.Creating:
		status.State.Waiting = s.waiting()
	case kubelet.Running:
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(s.Since)}
	case kubelet.BackingOff:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: crashLoop, Message: "This crash is simulated."}
		if was.State.Running != nil {
			status.LastTerminationState.Terminated = ended
		}
	case kubelet.Succeeded:
		ended.ExitCode, ended.Reason = 0, "Completed"
		status.State.Terminated = ended
	case kubelet.Failed:
		status.State.Terminated = ended
	}
	return status
}

func (s podStatus) waiting() *corev1.ContainerStateWaiting {
	if s.script.Invalid != "" {
		return &corev1.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: s.script.Invalid}
	}
	return &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
}

// initContainer completes as the pod starts. A sidecar runs along with the other containers.
func (s podStatus) initContainer(p *corev1.Pod, c corev1.Container) corev1.ContainerStatus {
	isSidecar := ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
	if isSidecar || s.Stage == kubelet.Creating {
		return s.container(p, c, p.Status.InitContainerStatuses)
	}
	s.State = kubelet.State{Stage: kubelet.Succeeded, Since: p.Status.StartTime.Time}
	s.Ready = true
	status := s.container(p, c, nil)
	status.State.Terminated.StartedAt = *p.Status.StartTime
	return status
}
