package shootcheck

import (
	"maps"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var (
	clusterAutoscalerPath = kubernetesPath.Child("clusterAutoscaler")
	podAutoscalerPath     = kubernetesPath.Child("verticalPodAutoscaler")

	expanders = []core.ExpanderMode{
		core.ClusterAutoscalerExpanderLeastNodes,
		core.ClusterAutoscalerExpanderLeastWaste,
		core.ClusterAutoscalerExpanderMostPods,
		core.ClusterAutoscalerExpanderPriority,
		core.ClusterAutoscalerExpanderRandom,
	}
)

func clusterAutoscaler(a core.ClusterAutoscaler) field.ErrorList {
	at := clusterAutoscalerPath.Child
	return slices.Concat(
		check.DurationAtLeast(a.ScaleDownDelayAfterAdd, 0, at("scaleDownDelayAfterAdd")),
		check.DurationAtLeast(a.ScaleDownDelayAfterDelete, 0, at("scaleDownDelayAfterDelete")),
		check.DurationAtLeast(a.ScaleDownDelayAfterFailure, 0, at("scaleDownDelayAfterFailure")),
		check.DurationAtLeast(a.ScaleDownUnneededTime, 0, at("scaleDownUnneededTime")),
		check.DurationAtLeast(a.ScanInterval, 0, at("scanInterval")),
		check.DurationAtLeast(a.MaxNodeProvisionTime, 0, at("maxNodeProvisionTime")),
		check.DurationAtLeast(a.NewPodScaleUpDelay, 0, at("newPodScaleUpDelay")),
		check.DurationAtLeast(a.InitialNodeGroupBackoffDuration, 0, at("initialNodeGroupBackoffDuration")),
		check.DurationAtLeast(a.MaxNodeGroupBackoffDuration, 0, at("maxNodeGroupBackoffDuration")),
		check.DurationAtLeast(a.NodeGroupBackoffResetTimeout, 0, at("nodeGroupBackoffResetTimeout")),
		check.DurationAtLeast(a.MaxBinpackingTime, 0, at("maxBinpackingTime")),
		check.AtLeast(a.MaxGracefulTerminationSeconds, 0, at("maxGracefulTerminationSeconds")),
		check.AtLeast(a.MaxScaleDownParallelism, 0, at("maxScaleDownParallelism")),
		check.AtLeast(a.MaxDrainParallelism, 0, at("maxDrainParallelism")),
		check.AtLeast(a.Verbosity, 0, at("verbosity")),
		check.Between(a.ScaleDownUtilizationThreshold, 0, 1, at("scaleDownUtilizationThreshold")),
		check.Optional(a.Expander, at("expander"), expanderChain),
		eachText(a.StartupTaints, isOwnTaintKey, at("startupTaints")),
		eachText(a.StatusTaints, isOwnTaintKey, at("statusTaints")),
		eachText(a.IgnoreTaints, isOwnTaintKey, at("ignoreTaints")),
		autoscaling(a.Autoscaling, floor{cpu: "10m", memory: "30M"}, at("autoscaling")),
	)
}

// expanderChain checks a list with commas, in which each expander breaks the ties of the one before.
func expanderChain(chain core.ExpanderMode, path *field.Path) field.ErrorList {
	for name := range strings.SplitSeq(string(chain), ",") {
		if errs := check.OneOf(core.ExpanderMode(name), path, expanders...); len(errs) > 0 {
			return errs
		}
	}
	return nil
}

func isOwnTaintKey(key string) []string {
	reserved := key == constants.TaintNodeCriticalComponentsNotReady
	return append(validation.IsQualifiedName(key), problemIf(reserved, "this taint is reserved")...)
}

func verticalPodAutoscaler(a core.VerticalPodAutoscaler) field.ErrorList {
	at := podAutoscalerPath.Child
	return slices.Concat(
		check.DurationAtLeast(a.EvictAfterOOMThreshold, 0, at("evictAfterOOMThreshold")),
		check.DurationAtLeast(a.UpdaterInterval, 0, at("updaterInterval")),
		check.DurationAtLeast(a.RecommenderInterval, 0, at("recommenderInterval")),
		check.DurationAtLeast(a.CPUHistogramDecayHalfLife, 0, at("cpuHistogramDecayHalfLife")),
		check.DurationAtLeast(a.MemoryHistogramDecayHalfLife, 0, at("memoryHistogramDecayHalfLife")),
		check.DurationAtLeast(a.MemoryAggregationInterval, 0, at("memoryAggregationInterval")),
		check.AtLeast(a.MemoryAggregationIntervalCount, 0, at("memoryAggregationIntervalCount")),
		check.AtLeast(a.EvictionRateBurst, 0, at("evictionRateBurst")),
		check.AtLeast(a.RecommenderUpdateWorkerCount, 1, at("recommenderUpdateWorkerCount")),
		check.Optional(a.EvictionTolerance, at("evictionTolerance"), fraction),
		check.Optional(a.RecommendationMarginFraction, at("recommendationMarginFraction"), fraction),
		check.Between(a.TargetCPUPercentile, 0, 1, at("targetCPUPercentile")),
		check.Between(a.RecommendationLowerBoundCPUPercentile, 0, 1, at("recommendationLowerBoundCPUPercentile")),
		check.Between(a.RecommendationUpperBoundCPUPercentile, 0, 1, at("recommendationUpperBoundCPUPercentile")),
		check.Between(a.TargetMemoryPercentile, 0, 1, at("targetMemoryPercentile")),
		check.Between(a.RecommendationLowerBoundMemoryPercentile, 0, 1, at("recommendationLowerBoundMemoryPercentile")),
		check.Between(a.RecommendationUpperBoundMemoryPercentile, 0, 1, at("recommendationUpperBoundMemoryPercentile")),
		requestBounds(a.MaxAllowed, floor{cpu: "0", memory: "0"}, at("maxAllowed")),
		check.PodAutoscalerGates(a.FeatureGates, at("featureGates")),
	)
}

func fraction(n float64, path *field.Path) field.ErrorList {
	return check.InvalidIf(n < 0 || n >= 1, path, n, "must be at least 0 and less than 1")
}

// floor has the smallest quantities that a component can be given.
type floor struct{ cpu, memory string }

// autoscaling checks what a component of the control plane is to get at least.
func autoscaling(a *core.ControlPlaneAutoscaling, least floor, at *field.Path) field.ErrorList {
	if a == nil {
		return nil
	}
	path := at.Child("minAllowed")
	return slices.Concat(
		check.RequiredIf(len(a.MinAllowed) == 0, path, "give cpu, memory or both"),
		requestBounds(a.MinAllowed, least, path),
	)
}

// requestBounds checks the bounds on the requests of a container.
func requestBounds(list corev1.ResourceList, least floor, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for _, name := range slices.Sorted(maps.Keys(list)) {
		at := path.Key(string(name))
		switch name {
		case corev1.ResourceCPU:
			errs = append(errs, amount(list[name], least.cpu, resource.Milli, "millicores", at)...)
		case corev1.ResourceMemory:
			errs = append(errs, amount(list[name], least.memory, 0, "bytes", at)...)
		default:
			errs = append(errs, check.OneOf(name, at, corev1.ResourceCPU, corev1.ResourceMemory)...)
		}
	}
	return errs
}

func amount(q resource.Quantity, least string, scale resource.Scale, unit string, path *field.Path) field.ErrorList {
	_, whole := q.AsScale(scale)
	return slices.Concat(
		check.InvalidIf(q.Cmp(resource.MustParse(least)) < 0, path, q.String(), "must be at least "+least),
		check.InvalidIf(!whole, path, q.String(), "must be a whole number of "+unit),
	)
}
