package orders

import (
	"cmp"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/shoot"
)

func (in Inputs) pools() []extensionsv1alpha1.WorkerPool {
	var pools []extensionsv1alpha1.WorkerPool
	for _, pool := range shootspec.Pools(in.Shoot) {
		pools = append(pools, in.pool(pool))
	}
	return pools
}

func (in Inputs) pool(pool shoot.Pool) extensionsv1alpha1.WorkerPool {
	w := in.worker(pool)
	image := value(w.Machine.Image)
	p := extensionsv1alpha1.WorkerPool{
		Name:                             w.Name,
		Minimum:                          w.Minimum,
		Maximum:                          w.Maximum,
		MaxSurge:                         value(w.MaxSurge),
		MaxUnavailable:                   value(w.MaxUnavailable),
		Zones:                            w.Zones,
		Taints:                           w.Taints,
		Annotations:                      w.Annotations,
		Labels:                           nodeLabels(w, pool),
		ProviderConfig:                   w.ProviderConfig,
		UpdateStrategy:                   w.UpdateStrategy,
		Priority:                         w.Priority,
		KubeletDataVolumeName:            w.KubeletDataVolumeName,
		MachineControllerManagerSettings: w.MachineControllerManagerSettings,

		MachineType:         w.Machine.Type,
		Architecture:        new(architecture(w)),
		MachineImage:        extensionsv1alpha1.MachineImage{Name: image.Name, Version: value(image.Version)},
		KubernetesVersion:   new(shootspec.PoolVersion(in.Shoot, w)),
		KubeletConfig:       shootspec.PoolKubelet(in.Shoot, w),
		NodeAgentSecretName: new(pool.Key()),
		UserDataSecretRef: corev1.SecretKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: in.UserData[pool.UserData()]},
			Key:                  extensionsv1alpha1.OperatingSystemConfigSecretDataKey,
		},
	}
	if v := w.Volume; v != nil {
		p.Volume = &extensionsv1alpha1.Volume{Name: v.Name, Type: v.Type, Size: v.VolumeSize, Encrypted: v.Encrypted}
	}
	for _, v := range w.DataVolumes {
		p.DataVolumes = append(p.DataVolumes, extensionsv1alpha1.DataVolume{
			Name:      v.Name,
			Type:      v.Type,
			Size:      v.VolumeSize,
			Encrypted: v.Encrypted,
		})
	}
	machine := shootspec.MachineType(in.Profile, w.Machine.Type)
	if machine.Name != "" {
		p.NodeTemplate = &extensionsv1alpha1.NodeTemplate{Capacity: corev1.ResourceList{
			corev1.ResourceCPU:    machine.CPU,
			corev1.ResourceMemory: machine.Memory,
			"gpu":                 machine.GPU,
		}}
	}
	return p
}

func architecture(w gardenv1beta1.Worker) string {
	return cmp.Or(value(w.Machine.Architecture), constants.ArchitectureAMD64)
}

func nodeLabels(w gardenv1beta1.Worker, pool shoot.Pool) map[string]string {
	all := labels.Merge(w.Labels, labels.Set{
		"node.kubernetes.io/role":                            "node",
		corev1.LabelArchStable:                               architecture(w),
		constants.LabelWorkerPool:                            w.Name,
		constants.LabelWorkerPoolDeprecated:                  w.Name,
		constants.LabelWorkerPoolGardenerNodeAgentSecretName: pool.Key(),
	})
	if w.SystemComponents == nil || w.SystemComponents.Allow {
		all[constants.LabelWorkerPoolSystemComponents] = "true"
	}
	if w.CRI != nil {
		all[extensionsv1alpha1.CRINameWorkerLabel] = string(w.CRI.Name)
	}
	for _, runtime := range pool.Runtimes {
		all[extensionsv1alpha1.ContainerRuntimeNameWorkerLabelPrefix+runtime] = "true"
	}
	return all
}
