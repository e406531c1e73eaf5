package shootspec

import (
	"cmp"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/sets"
)

// InFormatOf returns a copy of a NamespacedCloudProfile that states architectures as its parent does: as capabilities
// if the parent defines any, and otherwise in the architecture fields. So a parent can switch between the two formats
// without its Projects having to follow.
func InFormatOf(
	parent gardenv1beta1.CloudProfileSpec, own gardenv1beta1.NamespacedCloudProfileSpec,
) gardenv1beta1.NamespacedCloudProfileSpec {
	own = *own.DeepCopy()
	if len(parent.MachineCapabilities) > 0 {
		addCapabilities(&own, parent.MachineCapabilities)
	} else {
		dropCapabilities(&own)
	}
	return own
}

func addCapabilities(own *gardenv1beta1.NamespacedCloudProfileSpec, defined []gardenv1beta1.CapabilityDefinition) {
	for _, image := range own.MachineImages {
		for i, version := range image.Versions {
			if len(version.CapabilityFlavors) == 0 {
				image.Versions[i].CapabilityFlavors = FlavorForEach(version.Architectures)
			}
		}
	}
	for i, machine := range own.MachineTypes {
		if len(machine.Capabilities) == 0 {
			architecture := cmp.Or(machine.GetArchitecture(defined), constants.ArchitectureAMD64)
			own.MachineTypes[i].Capabilities = gardenv1beta1.Capabilities{constants.ArchitectureName: {architecture}}
		}
	}
}

func dropCapabilities(own *gardenv1beta1.NamespacedCloudProfileSpec) {
	for _, image := range own.MachineImages {
		for i, version := range image.Versions {
			if len(version.Architectures) == 0 {
				image.Versions[i].Architectures = FlavorArchitectures(version.CapabilityFlavors, nil)
			}
			image.Versions[i].CapabilityFlavors = nil
		}
	}
	for i, machine := range own.MachineTypes {
		if named := machine.Capabilities[constants.ArchitectureName]; machine.Architecture == nil && len(named) > 0 {
			own.MachineTypes[i].Architecture = &named[0]
		}
		own.MachineTypes[i].Capabilities = nil
	}
}

// FlavorForEach returns a flavor of an image for each of the architectures.
func FlavorForEach(architectures []string) []gardenv1beta1.MachineImageFlavor {
	var flavors []gardenv1beta1.MachineImageFlavor
	for _, architecture := range architectures {
		only := gardenv1beta1.Capabilities{constants.ArchitectureName: {architecture}}
		flavors = append(flavors, gardenv1beta1.MachineImageFlavor{Capabilities: only})
	}
	return flavors
}

// FlavorArchitectures returns the architectures that an image version has flavors for, in alphabetical order. A flavor
// that names none has all that are defined, and so has a version without flavors.
func FlavorArchitectures(
	flavors []gardenv1beta1.MachineImageFlavor, defined []gardenv1beta1.CapabilityDefinition,
) []string {
	all := gardenv1beta1.GetCapabilitiesWithAppliedDefaults(nil, defined)[constants.ArchitectureName]
	found := sets.New[string]()
	if len(flavors) == 0 {
		found.Insert(all...)
	}
	for _, flavor := range flavors {
		architectures, named := flavor.Capabilities[constants.ArchitectureName]
		if !named {
			architectures = all
		}
		found.Insert(architectures...)
	}
	if found.Len() == 0 {
		return nil
	}
	return sets.List(found)
}
