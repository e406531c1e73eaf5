package pods

import (
	"cmp"
	"context"
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/internal/transfer"
	"github.com/espalier-project/espalier/domain/object"
)

// receiverName is that of the pod which puts a restored database on the first member's volume. It listens only on its
// own loopback address, which nothing but a port-forward reaches. So it needs neither the store nor its key.
const receiverName = "etcd-restore"

// receiver returns a pod that is scheduled and confined as etcd's is, with only the volume for the data.
func (s *state) receiver(image string) *corev1.Pod {
	spec := s.podTemplate(replica{Component: components.DataStore()}, image).Spec
	isData := func(v corev1.Volume) bool { return v.Name == components.DataDir }
	spec.Volumes = []corev1.Volume{object.First(spec.Volumes, isData)}
	etcd, dataDir := spec.Containers[0], path.Join(workingDir, components.DataDir)
	spec.Containers = []corev1.Container{{
		Name:  receiverName,
		Image: image,
		Args: []string{
			"etcd-receive", "--data-dir=" + dataDir, fmt.Sprintf("--address=127.0.0.1:%d", components.EtcdClientPort),
		},
		VolumeMounts:             []corev1.VolumeMount{{Name: components.DataDir, MountPath: dataDir}},
		Resources:                etcd.Resources,
		SecurityContext:          etcd.SecurityContext,
		TerminationMessagePolicy: etcd.TerminationMessagePolicy,
	}}
	spec.TerminationGracePeriodSeconds = new(int64(1))
	return &corev1.Pod{ObjectMeta: s.meta(receiverName, receiverName), Spec: spec}
}

// findPod returns a pod without a UID if there is none.
func (h *host) findPod(ctx context.Context, s *state, name string) (*corev1.Pod, error) {
	pod := &corev1.Pod{}
	err := h.live.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: name}, pod)
	return pod, client.IgnoreNotFound(err)
}

// ensurePod creates a pod unless it exists, and returns its status.
func (h *host) ensurePod(ctx context.Context, s *state, wanted *corev1.Pod) (corev1.PodStatus, error) {
	pod, err := h.findPod(ctx, s, wanted.Name)
	if err == nil && pod.UID == "" {
		err = h.live.Create(ctx, wanted)
	}
	return pod.Status, err
}

func describeStart(pod string, status corev1.PodStatus) string {
	return fmt.Sprintf("pod %s: %s", pod, cmp.Or(problemOf(status), "it is starting"))
}

func (h *host) removePod(name string) replaceStep {
	return func(ctx context.Context, s *state) (string, error) {
		pod, err := h.findPod(ctx, s, name)
		if err != nil || pod.UID == "" {
			return "", err
		}
		if pod.DeletionTimestamp == nil {
			err = client.IgnoreNotFound(h.live.Delete(ctx, pod))
		}
		return fmt.Sprintf("pod %s is being deleted", name), err
	}
}

func (r replacement) startReceiver(ctx context.Context, s *state) (string, error) {
	if err := r.copyPullSecrets(ctx, s); err != nil {
		return "", err
	}
	status, err := r.ensurePod(ctx, s, s.receiver(r.options.RestoreImage))
	if status.Phase == corev1.PodRunning {
		return "", err
	}
	return describeStart(receiverName, status), err
}

// sender returns once the receiver has put a database on its volume.
type sender func(ctx context.Context, receiver corev1.Pod, database string) error

func (h *host) sendThroughTunnel(ctx context.Context, receiver corev1.Pod, database string) error {
	return withForwardedPort(ctx, h.cluster, receiver, func(ctx context.Context, address string) error {
		return transfer.Send(ctx, address, database)
	})
}

func (r replacement) send(ctx context.Context, s *state) (string, error) {
	pod, err := r.findPod(ctx, s, receiverName)
	if err != nil {
		return "", err
	}
	if pod.UID == "" {
		return "", fmt.Errorf("pod %s has been deleted before it had the data", receiverName)
	}
	err = r.sendTo(ctx, *pod, r.Database)
	if err == nil || transfer.IsRefusal(err) {
		return "", err
	}
	return fmt.Sprintf("sending the data to pod %s: %v", receiverName, err), nil // It may not listen yet.
}
