package shootspec

import (
	"cmp"
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
)

// Extend returns a CloudProfile with what a NamespacedCloudProfile adds or overrides. That is the
// status.cloudProfileSpec of the NamespacedCloudProfile. The result shares no memory with the arguments.
//
// The providerConfig is the parent's, because only the provider's extension knows how to merge two of them.
func Extend(
	parent gardenv1beta1.CloudProfileSpec, own gardenv1beta1.NamespacedCloudProfileSpec,
) gardenv1beta1.CloudProfileSpec {
	merged := *parent.DeepCopy()
	own = InFormatOf(parent, own)

	// Only the parent can offer a Kubernetes version.
	for _, override := range value(own.Kubernetes).Versions {
		for i, version := range merged.Kubernetes.Versions {
			if version.Version == override.Version {
				merged.Kubernetes.Versions[i] = rescheduled(version, override)
			}
		}
	}
	merged.MachineImages = overlay(merged.MachineImages, own.MachineImages,
		func(image gardenv1beta1.MachineImage) string { return image.Name }, extendedImage)
	merged.MachineTypes = overlay(merged.MachineTypes, own.MachineTypes,
		func(machine gardenv1beta1.MachineType) string { return machine.Name }, replaced)
	merged.VolumeTypes = overlay(merged.VolumeTypes, own.VolumeTypes,
		func(volume gardenv1beta1.VolumeType) string { return volume.Name }, replaced)
	if own.CABundle != nil {
		merged.CABundle = new(value(merged.CABundle) + *own.CABundle)
	}
	if own.Limits != nil {
		merged.Limits = cmp.Or(merged.Limits, &gardenv1beta1.Limits{})
		if value(own.Limits.MaxNodesTotal) > 0 {
			merged.Limits.MaxNodesTotal = own.Limits.MaxNodesTotal
		}
	}
	nameArchitectures(&merged)
	return merged
}

// overlay combines each own item with the inherited one of the same name, or else appends it.
func overlay[T any](inherited, own []T, name func(T) string, combine func(inherited, own T) T) []T {
	places := map[string]int{}
	for i, item := range slices.Backward(inherited) {
		places[name(item)] = i
	}
	for _, item := range own {
		i, isInherited := places[name(item)]
		if !isInherited {
			places[name(item)] = len(inherited)
			inherited = append(inherited, item)
			continue
		}
		inherited[i] = combine(inherited[i], item)
	}
	return inherited
}

func replaced[T any](_, own T) T { return own }

func extendedImage(image, own gardenv1beta1.MachineImage) gardenv1beta1.MachineImage {
	if value(own.UpdateStrategy) != "" {
		image.UpdateStrategy = own.UpdateStrategy
	}
	image.Versions = overlay(image.Versions, own.Versions,
		func(v gardenv1beta1.MachineImageVersion) string { return v.Version }, extendedImageVersion)
	return image
}

// extendedImageVersion takes only the dates from an override. But a Project may have described a version in full
// before the parent came to offer it too, and its nodes must then keep what they have.
func extendedImageVersion(version, own gardenv1beta1.MachineImageVersion) gardenv1beta1.MachineImageVersion {
	describedInFull := len(own.CRI)+len(own.Architectures)+len(own.CapabilityFlavors) > 0 ||
		value(own.Classification) != "" || value(own.KubeletVersionConstraint) != ""
	if describedInFull {
		return own
	}
	version.ExpirableVersion = rescheduled(version.ExpirableVersion, own.ExpirableVersion)
	return version
}

// rescheduled returns a version with the lifecycle or the expiration date of an override.
func rescheduled(version, override gardenv1beta1.ExpirableVersion) gardenv1beta1.ExpirableVersion {
	end := override.ExpirationDate
	switch {
	case len(override.Lifecycle) > 0:
		return gardenv1beta1.ExpirableVersion{Version: version.Version, Lifecycle: override.Lifecycle}
	case end == nil:
	case len(version.Lifecycle) == 0:
		version.ExpirationDate = end
	default:
		var stages []gardenv1beta1.LifecycleStage
		for _, stage := range version.Lifecycle {
			beginsInTime := stage.StartTime == nil || stage.StartTime.Before(end)
			if beginsInTime && stage.Classification != gardenv1beta1.ClassificationExpired {
				stages = append(stages, stage)
			}
		}
		expiry := gardenv1beta1.LifecycleStage{Classification: gardenv1beta1.ClassificationExpired, StartTime: end}
		version.Lifecycle = append(stages, expiry)
	}
	return version
}

// nameArchitectures fills in the architecture fields for readers that know nothing of capabilities.
func nameArchitectures(profile *gardenv1beta1.CloudProfileSpec) {
	for i, machine := range profile.MachineTypes {
		if value(machine.Architecture) == "" {
			architecture := cmp.Or(machine.GetArchitecture(profile.MachineCapabilities), constants.ArchitectureAMD64)
			profile.MachineTypes[i].Architecture = &architecture
		}
	}
	for _, image := range profile.MachineImages {
		for i := range image.Versions {
			version := &image.Versions[i]
			if len(version.Architectures) == 0 {
				version.Architectures = FlavorArchitectures(version.CapabilityFlavors, profile.MachineCapabilities)
			}
			if len(version.Architectures) == 0 {
				version.Architectures = []string{constants.ArchitectureAMD64}
			}
		}
	}
}
