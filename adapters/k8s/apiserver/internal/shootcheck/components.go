package shootcheck

import (
	"slices"
	"strconv"

	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var (
	schedulerPath = kubernetesPath.Child("kubeScheduler")
	proxyPath     = kubernetesPath.Child("kubeProxy")
)

// FeatureGates checks the new gates of kube-scheduler and kube-proxy. For a new Shoot, old is empty.
func FeatureGates(k, old core.Kubernetes) field.ErrorList {
	gates := func(chosen, old core.KubernetesConfig, at *field.Path) field.ErrorList {
		return controlplane.CheckFeatureGates(chosen.FeatureGates, old.FeatureGates, k.Version, at.Child("featureGates"))
	}
	return slices.Concat(
		gates(check.Value(k.KubeScheduler).KubernetesConfig, check.Value(old.KubeScheduler).KubernetesConfig, schedulerPath),
		gates(check.Value(k.KubeProxy).KubernetesConfig, check.Value(old.KubeProxy).KubernetesConfig, proxyPath),
	)
}

func scheduler(config core.KubeSchedulerConfig) field.ErrorList {
	isCount := func(text string) []string {
		n, err := strconv.Atoi(text)
		return problemIf(err != nil || n < 1, "must be a whole number of at least 1")
	}
	return slices.Concat(
		check.OptionalOneOf(config.Profile, schedulerPath.Child("profile"),
			core.SchedulingProfileBalanced, core.SchedulingProfileBinPacking),
		optionalText(config.KubeMaxPDVols, isCount, schedulerPath.Child("kubeMaxPDVols")),
	)
}

func proxy(config core.KubeProxyConfig) field.ErrorList {
	const gate = "NFTablesProxyMode"
	path := proxyPath.Child("mode")
	lacksGate := check.Value(config.Mode) == core.ProxyModeNFTables && switchesOff(config.FeatureGates, gate)
	return slices.Concat(
		check.OptionalOneOf(config.Mode, path, core.ProxyModeIPTables, core.ProxyModeNFTables, core.ProxyModeIPVS),
		check.ForbiddenIf(lacksGate, path, "this mode needs the feature gate "+gate),
	)
}

func etcd(config core.ETCD) field.ErrorList {
	at := kubernetesPath.Child("etcd").Child
	return slices.Concat(
		autoscaling(check.Value(config.Main).Autoscaling, floor{cpu: "0", memory: "300M"}, at("main", "autoscaling")),
		autoscaling(check.Value(config.Events).Autoscaling, floor{cpu: "0", memory: "60M"}, at("events", "autoscaling")),
	)
}
