package provider

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/espalier-project/espalier/domain/machine"
)

const (
	// Gardener's providers give their default StorageClass this name.
	simulatedStorageClass = "default"

	gpuResource corev1.ResourceName = "nvidia.com/gpu"

	defaultMaxPods = 110
	defaultDisk    = "50Gi"
	// A node's /24 has this many addresses for pods.
	podAddresses = 254
)

// simulatePool adds what a real machine would know of itself.
func simulatePool(pool *machine.Pool, from extensionsv1alpha1.WorkerPool, region string) {
	pool.Maximum = int(from.Maximum)
	// The node controller would otherwise add the two beta labels, with one more write for each Node.
	pool.Node.Labels = labels.Merge(from.Labels, labels.Set{
		corev1.LabelOSStable:                   "linux",
		"beta.kubernetes.io/os":                "linux",
		"beta.kubernetes.io/arch":              from.Labels[corev1.LabelArchStable],
		corev1.LabelInstanceTypeStable:         from.MachineType,
		corev1.LabelTopologyRegion:             region,
		constants.LabelWorkerKubernetesVersion: pool.Template.KubernetesVersion,
	})
	// A label has a narrower form than a machine type, a region or a version.
	maps.DeleteFunc(pool.Node.Labels, func(_, value string) bool { return len(validation.IsValidLabelValue(value)) > 0 })

	machineType := ptr.Deref(from.NodeTemplate, extensionsv1alpha1.NodeTemplate{}).Capacity
	volume := ptr.Deref(from.Volume, extensionsv1alpha1.Volume{})
	disk, _ := resource.ParseQuantity(cmp.Or(volume.Size, defaultDisk)) // The API server has checked it.
	pool.Capacity = machine.Resources{
		MilliCPU: machineType.Cpu().MilliValue(),
		Memory:   machineType.Memory().Value(),
		Storage:  disk.Value(),
		GPUs:     machineType.Name("gpu", resource.DecimalSI).Value(),
		Pods:     int64(min(cmp.Or(pool.Template.MaxPods, defaultMaxPods), podAddresses)),
	}
}

// describeHardware gives a new Node the parts of its status that never change.
func describeHardware(n *corev1.Node, put machine.PutNode) {
	n.Status.Capacity = corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewMilliQuantity(put.Capacity.MilliCPU, resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(put.Capacity.Memory, resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(put.Capacity.Storage, resource.BinarySI),
		corev1.ResourcePods:             *resource.NewQuantity(put.Capacity.Pods, resource.DecimalSI),
	}
	if put.Capacity.GPUs > 0 {
		n.Status.Capacity[gpuResource] = *resource.NewQuantity(put.Capacity.GPUs, resource.DecimalSI)
	}
	n.Status.Allocatable = n.Status.Capacity
	n.Status.Addresses = []corev1.NodeAddress{
		{Type: corev1.NodeInternalIP, Address: put.Address.String()},
		{Type: corev1.NodeHostName, Address: n.Name},
	}
	n.Status.NodeInfo = corev1.NodeSystemInfo{
		KubeletVersion:          "v" + put.KubernetesVersion,
		Architecture:            n.Labels[corev1.LabelArchStable],
		OperatingSystem:         "linux",
		OSImage:                 "Simulated",
		ContainerRuntimeVersion: "simulated://0",
	}
}

func (c *cluster) prepareSimulated(ctx context.Context) error {
	if err := c.createIfMissing(ctx, defaultStorageClass(simulatedStorageClass)); err != nil {
		return err
	}
	c.prepared = time.Now()
	return nil
}
