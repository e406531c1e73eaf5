package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/espalier-project/espalier/adapters/k8s/internal/answer"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/machinestatus"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// requestOf returns what a Shoot wants.
func requestOf(owner *gardenv1beta1.Shoot) machine.Request {
	networking := ptr.Deref(owner.Spec.Networking, gardenv1beta1.Networking{})
	return machine.Request{
		Hibernated: shootspec.Hibernation(owner).Enabled,
		Nodes:      ptr.Deref(networking.Nodes, ""),
		Pods:       ptr.Deref(networking.Pods, ""),
		Services:   ptr.Deref(networking.Services, ""),
	}
}

func workerOf(stored *extensionsv1alpha1.Worker, owner *gardenv1beta1.Shoot, requested bool) (machine.Worker, error) {
	w := machine.Worker{
		Meta:   convert.Meta(stored),
		Owner:  convert.Meta(owner),
		Pools:  convert.Each(stored.Spec.Pools, poolOf),
		Report: reportOf(stored),
	}
	w.Protected = controllerutil.ContainsFinalizer(stored, answer.ProviderFinalizer)
	inventory, err := machinestatus.Read(stored)
	w.Inventory = inventory
	switch {
	case w.Terminating: // That needs no record of the machines.
		return w, nil
	case err != nil, !requested:
		return w, err
	case !w.Owner.Exists():
		return w, fmt.Errorf("namespace %s belongs to no Shoot", stored.Namespace)
	}
	w.Request = new(requestOf(owner))
	return w, nil
}

func reportOf(stored *extensionsv1alpha1.Worker) machine.Report {
	operation := ptr.Deref(stored.Status.LastOperation, gardenv1beta1.LastOperation{})
	failure := ptr.Deref(stored.Status.LastError, gardenv1beta1.LastError{})
	return machine.Report{
		State:         shoot.State(operation.State),
		Description:   operation.Description,
		Misconfigured: slices.Contains(failure.Codes, gardenv1beta1.ErrorConfigurationProblem),
		Conditions:    convert.Conditions(stored.Status.Conditions),
	}
}

func poolOf(p extensionsv1alpha1.WorkerPool) machine.Pool {
	kubelet := ptr.Deref(p.KubeletConfig, gardenv1beta1.KubeletConfig{})
	var gates []string
	for _, name := range slices.Sorted(maps.Keys(kubelet.FeatureGates)) {
		gates = append(gates, fmt.Sprintf("%s=%t", name, kubelet.FeatureGates[name]))
	}
	// The API server has refused anything but a number or a percentage.
	surge, _ := intstr.GetScaledValueFromIntOrPercent(&p.MaxSurge, int(p.Minimum), true)
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(&p.MaxUnavailable, int(p.Minimum), false)
	timeouts := ptr.Deref(p.MachineControllerManagerSettings, gardenv1beta1.MachineControllerManagerSettings{})
	labels := maps.Clone(p.Labels)
	delete(labels, corev1.LabelArchStable) // The kubelet sets the host's.
	return machine.Pool{
		Name:           p.Name,
		Minimum:        int(p.Minimum),
		MaxSurge:       surge,
		MaxUnavailable: unavailable,
		Zones:          p.Zones,
		Template: machine.Template{
			Hash:              ptr.Deref(p.NodeAgentSecretName, ""),
			KubernetesVersion: ptr.Deref(p.KubernetesVersion, ""),
			MaxPods:           int(ptr.Deref(kubelet.MaxPods, 0)),
			FeatureGates:      strings.Join(gates, ","),
		},
		Node: machine.NodeSettings{
			Labels:      labels,
			Annotations: p.Annotations,
			Taints:      convert.Each(p.Taints, taintOf),
		},
		CreationTimeout: ptr.Deref(timeouts.MachineCreationTimeout, metav1.Duration{}).Duration,
		HealthTimeout:   ptr.Deref(timeouts.MachineHealthTimeout, metav1.Duration{}).Duration,
		DrainTimeout:    ptr.Deref(timeouts.MachineDrainTimeout, metav1.Duration{}).Duration,
	}
}

// setStatus fails if the Worker has changed since it was read, so that no request is lost.
func (p port) setStatus(ctx context.Context, w machine.Worker, c machine.SetStatus) error {
	stored := &extensionsv1alpha1.Worker{}
	if err := p.clusters.seed.Live.Get(ctx, client.ObjectKey(w.Key), stored); err != nil {
		return err
	}
	if convert.Meta(stored).Revision != w.Revision {
		return fmt.Errorf("%w: Worker %s has changed", ports.ErrConflict, w.Key)
	}
	inventory, err := machinestatus.Encode(c.Inventory)
	if err != nil {
		return err
	}
	return answer.Finish(ctx, p.clusters.seed.Live, stored, p.finalizer, func() {
		stored.Status.ProviderStatus = inventory
		stored.Status.Conditions = convert.APIConditions(c.Report.Conditions...)
		switch {
		case c.Report.Misconfigured:
			answer.Fail(stored, gardenv1beta1.ErrorConfigurationProblem, c.Report.Description, time.Now())
		case c.Report.State == shoot.Error:
			answer.Fail(stored, "", c.Report.Description, time.Now())
		default:
			answer.Report(stored, gardenv1beta1.LastOperationState(c.Report.State), c.Report.Description, time.Now())
		}
	})
}

func (p port) release(ctx context.Context, w machine.Worker) error {
	stored := &extensionsv1alpha1.Worker{}
	err := p.clusters.seed.Get(ctx, ports.Live, client.ObjectKey(w.Key), stored)
	if err != nil || object.UID(stored.UID) != w.UID {
		return err
	}
	return kube.AsConflict(answer.Release(ctx, p.clusters.seed.Live, stored, p.finalizer))
}
