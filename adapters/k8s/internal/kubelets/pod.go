package kubelets

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/simulator"
	"github.com/espalier-project/espalier/domain/kubelet"
	"github.com/espalier-project/espalier/domain/object"
)

func (k *Kubelets) reconcilePod(ctx context.Context, key object.Key) (time.Duration, error) {
	p := &corev1.Pod{}
	if err := k.cluster.Cache.Get(ctx, client.ObjectKey(key), p); err != nil || p.Spec.NodeName == "" {
		return 0, err
	}
	n, err := k.ownNode(ctx, p.Spec.NodeName)
	if n == nil {
		return 0, err
	}
	now := time.Now()
	facts := kubelet.Pod{
		State:       stateOf(p, now),
		Script:      k.script.Load().ForKubelet(simulator.Pod, p.Namespace, p.Annotations[simulator.Annotation]),
		Restart:     kubelet.RestartPolicy(p.Spec.RestartPolicy),
		Terminating: p.DeletionTimestamp != nil,
		Node:        k.reportOn(n, now),
	}
	report := kubelet.RunPod(facts, now)
	// Only a finalizer lets anyone see the last status of a deleted pod.
	if !report.Silent && (!report.Remove || len(p.Finalizers) > 0) {
		if err := k.writePodStatus(ctx, p, n, podStatus{report, facts.Script, now}); err != nil {
			return 0, err
		}
	}
	if report.Remove && ptr.Deref(p.DeletionGracePeriodSeconds, 0) != 0 {
		return 0, k.cluster.Client.Delete(ctx, p, client.GracePeriodSeconds(0), client.Preconditions{UID: &p.UID})
	}
	return report.Again, nil
}

func (k *Kubelets) writePodStatus(ctx context.Context, p *corev1.Pod, n *corev1.Node, status podStatus) error {
	before := p.Status.DeepCopy()
	if p.Status.PodIP == "" && status.Stage == kubelet.Running {
		address, err := k.addresses.assign(ctx, k.cluster.Cache, p, n)
		if err != nil {
			return err
		}
		p.Status.PodIP, p.Status.PodIPs = address, []corev1.PodIP{{IP: address}}
	}
	if host := addressOf(n); host != "" {
		p.Status.HostIP, p.Status.HostIPs = host, []corev1.HostIP{{IP: host}}
	}
	status.applyTo(p)
	if equality.Semantic.DeepEqual(before, &p.Status) {
		return nil
	}
	return k.cluster.Client.Status().Update(ctx, p)
}
