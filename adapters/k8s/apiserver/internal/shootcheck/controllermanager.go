package shootcheck

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gardener/gardener/pkg/apis/core"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

// defaultMaxPods is the kubelet's.
const defaultMaxPods = 110

var (
	controllersPath = kubernetesPath.Child("kubeControllerManager")
	maskPath        = controllersPath.Child("nodeCIDRMaskSize")
	maskIPv6Path    = controllersPath.Child("nodeCIDRMaskSizeIPv6")
)

func controllerManager(spec *core.ShootSpec) field.ErrorList {
	config := check.Value(spec.Kubernetes.KubeControllerManager)
	hpa, at := check.Value(config.HorizontalPodAutoscalerConfig), controllersPath.Child("horizontalPodAutoscaler").Child
	tolerance := check.Value(hpa.Tolerance)
	return slices.Concat(
		nodeMasks(config, check.Value(spec.Networking).IPFamilies),
		roomForPods(spec),
		positive(config.NodeMonitorGracePeriod, controllersPath.Child("nodeMonitorGracePeriod")),
		check.DurationAtLeast(hpa.SyncPeriod, time.Second, at("syncPeriod")),
		check.DurationAtLeast(hpa.DownscaleStabilization, time.Second, at("downscaleStabilization")),
		check.DurationAtLeast(hpa.CPUInitializationPeriod, time.Second, at("cpuInitializationPeriod")),
		positive(hpa.InitialReadinessDelay, at("initialReadinessDelay")),
		check.InvalidIf(hpa.Tolerance != nil && tolerance <= 0, at("tolerance"), tolerance, "must be more than 0"),
	)
}

func positive(d *metav1.Duration, path *field.Path) field.ErrorList {
	return check.InvalidIf(d != nil && d.Duration <= 0, path, check.Value(d).Duration.String(), "must be more than 0s")
}

// nodeMasks checks the size of the part of the pods' range that each node gets.
func nodeMasks(config core.KubeControllerManagerConfig, families []core.IPFamily) field.ErrorList {
	mask, maskIPv6 := config.NodeCIDRMaskSize, config.NodeCIDRMaskSizeIPv6
	switch {
	case core.IsIPv4SingleStack(families):
		return slices.Concat(
			check.Between(mask, 16, 28, maskPath),
			check.ForbiddenIf(maskIPv6 != nil, maskIPv6Path, "it needs IPv6 in "+familiesPath.String()),
		)
	case core.IsIPv6SingleStack(families):
		return slices.Concat(
			check.Between(mask, 64, 124, maskPath),
			check.Between(maskIPv6, 64, 124, maskIPv6Path),
			check.ForbiddenIf(mask != nil && maskIPv6 != nil, maskPath, "set either this or nodeCIDRMaskSizeIPv6"),
		)
	}
	return check.Between(maskIPv6, 64, 124, maskIPv6Path)
}

// roomForPods requires that a node has an address for each pod that its kubelet may start.
func roomForPods(spec *core.ShootSpec) field.ErrorList {
	mask := check.Value(spec.Kubernetes.KubeControllerManager).NodeCIDRMaskSize
	if mask == nil {
		return nil
	}
	pods := check.Value(check.Value(spec.Kubernetes.Kubelet).MaxPods)
	for _, w := range spec.Provider.Workers {
		pods = max(pods, check.Value(check.Value(check.Value(w.Kubernetes).Kubelet).MaxPods))
	}
	pods = cmp.Or(pods, defaultMaxPods)
	bits := int64(32)
	if core.IsIPv6SingleStack(check.Value(spec.Networking).IPFamilies) {
		bits = 128
	}
	// More than 32 free bits hold any number of pods. The first and the last address are reserved.
	free := min(max(bits-int64(*mask), 1), 32)
	addresses := int64(1)<<free - 2
	why := fmt.Sprintf("it gives a node %d addresses, but maxPods allows %d pods", addresses, pods)
	return check.InvalidIf(addresses < int64(pods), maskPath, *mask, why)
}

// nodeMaskChange keeps the masks that nodes have got their ranges with. That of IPv6 may come with IPv6 itself.
func nodeMaskChange(spec, was *core.ShootSpec) field.ErrorList {
	config, old := check.Value(spec.Kubernetes.KubeControllerManager), check.Value(was.Kubernetes.KubeControllerManager)
	errs := check.Immutable(config.NodeCIDRMaskSize, old.NodeCIDRMaskSize, maskPath)
	if old.NodeCIDRMaskSizeIPv6 != nil || slices.Contains(check.Value(was.Networking).IPFamilies, core.IPFamilyIPv6) {
		errs = append(errs, check.Immutable(config.NodeCIDRMaskSizeIPv6, old.NodeCIDRMaskSizeIPv6, maskIPv6Path)...)
	}
	return errs
}
