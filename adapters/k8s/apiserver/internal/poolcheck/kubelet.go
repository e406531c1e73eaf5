package poolcheck

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

const pullPolicyField = "imagePullCredentialsVerificationPolicy"

// repository matches the name of a container image without a tag or digest: an optional registry, then a path.
var repository = regexp.MustCompile(
	`^(([[:alnum:]][[:alnum:].-]*|\[[[:xdigit:]:]+\])(:[0-9]+)?/)?[a-z0-9]+((\.|__?|-+|/)[a-z0-9]+)*$`)

// kubeletUse is one place with kubelet settings, and the oldest version of Kubernetes that runs with them.
type kubeletUse struct {
	settings core.KubeletConfig
	version  string
	at       *field.Path
	// pool is empty for the Shoot's settings, which all pools without their own use.
	pool string
}

func kubeletUses(spec core.ShootSpec) []kubeletUse {
	shared := kubeletUse{check.Value(spec.Kubernetes.Kubelet), spec.Kubernetes.Version, kubeletPath, ""}
	var uses []kubeletUse
	for i, w := range spec.Provider.Workers {
		version := cmp.Or(ownVersion(w), spec.Kubernetes.Version)
		if own := check.Value(w.Kubernetes).Kubelet; own != nil {
			uses = append(uses, kubeletUse{*own, version, workersPath.Index(i).Child("kubernetes", "kubelet"), w.Name})
		} else if isOlder(version, shared.version) {
			shared.version = version
		}
	}
	return append(uses, shared)
}

func kubelets(spec core.ShootSpec) field.ErrorList {
	var errs field.ErrorList
	for _, use := range kubeletUses(spec) {
		lacksPolicy := use.settings.ImagePullCredentialsVerificationPolicy != nil && isOlder(use.version, "1.35.0")
		why := "kubelets have it from 1.35 on, and not in " + use.version
		errs = append(errs, kubelet(use.settings, use.at)...)
		errs = append(errs, check.ForbiddenIf(lacksPolicy, use.at.Child(pullPolicyField), why)...)
	}
	return errs
}

// kubeletGates checks only the feature gates that a write sets or flips, so a stored gate blocks no forced upgrade.
func kubeletGates(spec, old core.ShootSpec) field.ErrorList {
	stored := map[string]map[string]bool{}
	for _, use := range kubeletUses(old) {
		stored[use.pool] = use.settings.FeatureGates
	}
	var errs field.ErrorList
	for _, use := range kubeletUses(spec) {
		gates, at := use.settings.FeatureGates, use.at.Child("featureGates")
		errs = append(errs, controlplane.CheckFeatureGates(gates, stored[use.pool], use.version, at)...)
	}
	return errs
}

func kubelet(k core.KubeletConfig, at *field.Path) field.ErrorList {
	return slices.Concat(
		check.OptionalOneOf(k.CPUManagerPolicy, at.Child("cpuManagerPolicy"), "none", "static"),
		check.AtLeast(k.MaxPods, 0, at.Child("maxPods")),
		check.AtLeast(k.PodPIDsLimit, 100, at.Child("podPidsLimit")),
		check.AtLeast(k.ContainerLogMaxFiles, 2, at.Child("containerLogMaxFiles")),
		check.NotNegative(k.ContainerLogMaxSize, at.Child("containerLogMaxSize")),
		check.DurationBetween(k.StreamingConnectionIdleTimeout, 30*time.Second, 4*time.Hour,
			at.Child("streamingConnectionIdleTimeout")),
		check.Optional(k.KubeReserved, at.Child("kubeReserved"), reserved),
		eviction(k, at),
		swap(k, at.Child("memorySwap")),
		imageCollection(k, at),
		imagePulls(k, at),
		pullCredentials(k, at),
	)
}

func reserved(r core.KubeletConfigReserved, at *field.Path) field.ErrorList {
	return slices.Concat(
		check.NotNegative(r.CPU, at.Child("cpu")),
		check.NotNegative(r.Memory, at.Child("memory")),
		check.NotNegative(r.EphemeralStorage, at.Child("ephemeralStorage")),
		check.NotNegative(r.PID, at.Child("pid")),
	)
}

// eviction does not look at any nodeFSInodesFree, because Gardener accepts whatever is there.
func eviction(k core.KubeletConfig, at *field.Path) field.ErrorList {
	reclaim, reclaimPath := check.Value(k.EvictionMinimumReclaim), at.Child("evictionMinimumReclaim")
	grace, gracePath := check.Value(k.EvictionSoftGracePeriod), at.Child("evictionSoftGracePeriod")
	return slices.Concat(
		check.Optional(k.EvictionHard, at.Child("evictionHard"), thresholds),
		check.Optional(k.EvictionSoft, at.Child("evictionSoft"), thresholds),
		check.NotNegative(reclaim.MemoryAvailable, reclaimPath.Child("memoryAvailable")),
		check.NotNegative(reclaim.ImageFSAvailable, reclaimPath.Child("imageFSAvailable")),
		check.NotNegative(reclaim.ImageFSInodesFree, reclaimPath.Child("imageFSInodesFree")),
		check.NotNegative(reclaim.NodeFSAvailable, reclaimPath.Child("nodeFSAvailable")),
		check.DurationAtLeast(grace.MemoryAvailable, 0, gracePath.Child("memoryAvailable")),
		check.DurationAtLeast(grace.ImageFSAvailable, 0, gracePath.Child("imageFSAvailable")),
		check.DurationAtLeast(grace.ImageFSInodesFree, 0, gracePath.Child("imageFSInodesFree")),
		check.DurationAtLeast(grace.NodeFSAvailable, 0, gracePath.Child("nodeFSAvailable")),
		check.AtLeast(k.EvictionMaxPodGracePeriod, 0, at.Child("evictionMaxPodGracePeriod")),
		check.DurationAtLeast(k.EvictionPressureTransitionPeriod, 0, at.Child("evictionPressureTransitionPeriod")),
	)
}

func thresholds(e core.KubeletConfigEviction, at *field.Path) field.ErrorList {
	return slices.Concat(
		check.Optional(e.MemoryAvailable, at.Child("memoryAvailable"), threshold),
		check.Optional(e.ImageFSAvailable, at.Child("imageFSAvailable"), threshold),
		check.Optional(e.ImageFSInodesFree, at.Child("imageFSInodesFree"), threshold),
		check.Optional(e.NodeFSAvailable, at.Child("nodeFSAvailable"), threshold),
	)
}

func threshold(text string, at *field.Path) field.ErrorList {
	share, isPercent := percent(text)
	amount, err := resource.ParseQuantity(text)
	valid := isPercent && share <= 100 || err == nil && amount.Sign() >= 0
	return check.InvalidIf(!valid, at, text, "must be a quantity such as 100Mi, or a percentage from 0% to 100%")
}

func swap(k core.KubeletConfig, at *field.Path) field.ErrorList {
	behavior := check.Value(k.MemorySwap).SwapBehavior
	return slices.Concat(
		check.ForbiddenIf(k.MemorySwap != nil && check.Value(k.FailSwapOn), at, "it needs failSwapOn: false"),
		check.ForbiddenIf(behavior != nil && !k.FeatureGates["NodeSwap"], at, "it needs the feature gate NodeSwap: true"),
		check.OptionalOneOf(behavior, at.Child("swapBehavior"), core.NoSwap, core.LimitedSwap),
	)
}

func imageCollection(k core.KubeletConfig, at *field.Path) field.ErrorList {
	low, lowPath := k.ImageGCLowThresholdPercent, at.Child("imageGCLowThresholdPercent")
	high := k.ImageGCHighThresholdPercent
	isInverted := low != nil && high != nil && *low >= *high
	return slices.Concat(
		check.DurationAtLeast(k.ImageMinimumGCAge, 0, at.Child("imageMinimumGCAge")),
		check.DurationAtLeast(k.ImageMaximumGCAge, 0, at.Child("imageMaximumGCAge")),
		check.Between(high, 0, 100, at.Child("imageGCHighThresholdPercent")),
		check.Between(low, 0, 100, lowPath),
		check.InvalidIf(isInverted, lowPath, check.Value(low), "must be below imageGCHighThresholdPercent"),
	)
}

func imagePulls(k core.KubeletConfig, at *field.Path) field.ErrorList {
	parallel, parallelPath := check.Value(k.MaxParallelImagePulls), at.Child("maxParallelImagePulls")
	isSerial := check.Value(k.SerializeImagePulls)
	return slices.Concat(
		check.AtLeast(k.RegistryPullQPS, 0, at.Child("registryPullQPS")),
		check.AtLeast(k.RegistryBurst, 0, at.Child("registryBurst")),
		check.AtLeast(k.MaxParallelImagePulls, 1, parallelPath),
		check.InvalidIf(isSerial && parallel > 1, parallelPath, parallel, "must be 1 while serializeImagePulls is true"),
	)
}

func pullCredentials(k core.KubeletConfig, at *field.Path) field.ErrorList {
	const gate = "KubeletEnsureSecretPulledImages"
	policy, policyPath := k.ImagePullCredentialsVerificationPolicy, at.Child(pullPolicyField)
	allowlist, allowlistPath := k.PreloadedImagesVerificationAllowlist, at.Child("preloadedImagesVerificationAllowlist")
	isOn, isSet := k.FeatureGates[gate]
	isUnused := len(allowlist) > 0 && check.Value(policy) != core.NeverVerifyAllowlistedImages
	return slices.Concat(
		check.OptionalOneOf(policy, policyPath,
			core.NeverVerify, core.NeverVerifyPreloadedImages, core.NeverVerifyAllowlistedImages, core.AlwaysVerify),
		check.ForbiddenIf(policy != nil && isSet && !isOn, policyPath, "it needs the feature gate "+gate),
		check.ForbiddenIf(isUnused, allowlistPath, "it needs "+pullPolicyField+": NeverVerifyAllowlistedImages"),
		check.Each(allowlist, allowlistPath, imagePattern),
	)
}

func imagePattern(pattern string, at *field.Path) field.ErrorList {
	const longestName = 255
	valid := repository.MatchString(pattern) && len(pattern) <= longestName
	if prefix, isWildcard := strings.CutSuffix(pattern, "/*"); isWildcard {
		valid = prefix != "" && !strings.ContainsAny(prefix, "* \t\n")
	}
	const why = `must be an image without a tag or digest, or a prefix such as "registry.example.com/*"`
	return check.InvalidIf(!valid, at, pattern, why)
}
