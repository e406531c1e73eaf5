package pods

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

const (
	// trialName is that of the pod which shows that the receiver can run in a control plane's namespace.
	trialName = "etcd-restore-check"

	trialRemovalTimeout = 10 * time.Second
)

const noRestoreImage = "it was not given --restore-image"

var errNoRestoreImage = shoot.Misconfigured("this Seed cannot restore control planes, because " + noRestoreImage)

var _ ports.RestoreChecker = (*Hosts)(nil)

// ObstacleToRestoring implements ports.RestoreChecker.
func (hs *Hosts) ObstacleToRestoring() string {
	if hs.options.RestoreImage == "" {
		return noRestoreImage
	}
	return ""
}

// checkReplace runs the receiver's image once, so that one which cannot be pulled stops no working cluster.
func (h *host) checkReplace(ctx context.Context, id shoot.ControlPlaneID) error {
	if h.options.RestoreImage == "" {
		return errNoRestoreImage
	}
	s, err := read(ctx, h.live, string(id.Name))
	if err != nil {
		return err
	}
	if isWhole := s.belongsTo(id) && s.checkData() == nil; !isWhole {
		return nil
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), trialRemovalTimeout)
		defer cancel()
		_, _ = h.removeTrial(ctx, s) // Otherwise the next restore removes it.
		_ = h.prunePullSecrets(ctx, s, s.pullSecretRefs())
	}()
	return h.runSteps(ctx, id, h.removeTrial, h.copyTrialSecrets, h.runTrial)
}

// removeTrial does not wait for the pod's node, which may be dead. The pod has no volume that it could damage.
func (h *host) removeTrial(ctx context.Context, s *state) (string, error) {
	trial := &corev1.Pod{ObjectMeta: s.meta(trialName, receiverName)}
	return "", client.IgnoreNotFound(h.live.Delete(ctx, trial, client.GracePeriodSeconds(0)))
}

// copyTrialSecrets copies the Seed's present Secrets. The receiver will get those, and the record may not have them.
func (h *host) copyTrialSecrets(ctx context.Context, s *state) (string, error) {
	return "", h.copyPullSecretsFrom(ctx, s, h.options.PullSecrets, len(s.record.PullSecrets))
}

func (h *host) runTrial(ctx context.Context, s *state) (string, error) {
	etcd, err := h.findPod(ctx, s, member(0).podName())
	if err != nil {
		return "", err
	}
	trial := s.trial(h.options.RestoreImage)
	trial.Spec.NodeName = etcd.Spec.NodeName // Another node may have the image, and so need no Secret.
	trial.Spec.ImagePullSecrets = h.pullSecretsInUse(s)[len(s.record.PullSecrets):]
	status, err := h.ensurePod(ctx, s, trial)
	switch {
	case status.Phase == corev1.PodSucceeded:
		return "", nil
	case strings.HasPrefix(status.Reason, "OutOf"): // The node is full, but the receiver takes etcd's place.
		return "", nil
	case status.Phase == corev1.PodFailed, slices.ContainsFunc(status.ContainerStatuses, lacksImage):
		return "", shoot.Misconfigured("the Seed cannot run image %s, which a restore needs: %s",
			h.options.RestoreImage, cmp.Or(problemOf(status), status.Message))
	}
	return describeStart(trialName, status), err
}

func lacksImage(c corev1.ContainerStatus) bool {
	waiting := c.State.Waiting
	return waiting != nil && (waiting.Reason == "ImagePullBackOff" || waiting.Reason == "InvalidImageName")
}

// trial returns a receiver that ends at once. It fits beside the running etcd.
func (s *state) trial(image string) *corev1.Pod {
	pod := s.receiver(image)
	pod.Name = trialName
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	pod.Spec.Volumes, pod.Spec.Affinity = nil, nil
	pod.Spec.PriorityClassName = "" // It must preempt nobody.
	container := &pod.Spec.Containers[0]
	container.Args = append(container.Args, "--help")
	container.VolumeMounts, container.Resources = nil, corev1.ResourceRequirements{}
	return pod
}
