package profilecheck

import (
	"cmp"
	"iter"
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
)

// SyncArchitectures keeps a CloudProfile's architecture fields and its capabilities in step, so that a manifest needs
// only one of the two. old is nil for a new profile.
func SyncArchitectures(spec, old *gardenv1beta1.CloudProfileSpec) {
	hadCapabilities := len(check.Value(old).MachineCapabilities) > 0
	if len(spec.MachineCapabilities) == 0 {
		if hadCapabilities {
			dropCapabilities(spec)
		}
		return
	}
	if defined := definedBy(*spec)[constants.ArchitectureName]; len(defined) > 1 {
		deriveCapabilities(spec.MachineTypes, defined)
		if old != nil && !hadCapabilities { // Flavors are derived only when a stored profile first gets capabilities.
			deriveFlavors(spec.MachineImages)
		}
	}
	deriveArchitectures(spec)
}

func deriveCapabilities(machines []gardenv1beta1.MachineType, architectures []string) {
	for i, machine := range machines {
		stated := cmp.Or(check.Value(machine.Architecture), constants.ArchitectureAMD64)
		if len(machine.Capabilities) == 0 && slices.Contains(architectures, stated) {
			machines[i].Capabilities = gardenv1beta1.Capabilities{constants.ArchitectureName: {stated}}
		}
	}
}

func deriveFlavors(images []gardenv1beta1.MachineImage) {
	for v := range versionsIn(images) {
		stated := v.Architectures
		if len(stated) == 0 {
			stated = []string{constants.ArchitectureAMD64}
		}
		if len(v.CapabilityFlavors) == 0 {
			v.CapabilityFlavors = shootspec.FlavorForEach(stated)
		}
	}
}

// deriveArchitectures fills in the architecture fields from the capabilities. It leaves out an unknown architecture,
// which would add an error to a stored profile.
func deriveArchitectures(spec *gardenv1beta1.CloudProfileSpec) {
	defined := definedBy(*spec)[constants.ArchitectureName]
	isUnknown := func(name string) bool {
		return !slices.Contains(constants.ValidArchitectures, name) || !slices.Contains(defined, name)
	}
	for i, machine := range spec.MachineTypes {
		if derived := machine.GetArchitecture(spec.MachineCapabilities); machine.Architecture == nil && !isUnknown(derived) {
			spec.MachineTypes[i].Architecture = &derived
		}
	}
	for v := range versionsIn(spec.MachineImages) {
		// With several architectures, an empty flavor is a mistake and does not stand for all of them.
		implied := spec.MachineCapabilities
		if len(defined) > 1 {
			implied = nil
		}
		if len(v.Architectures) == 0 {
			v.Architectures = slices.DeleteFunc(shootspec.FlavorArchitectures(v.CapabilityFlavors, implied), isUnknown)
		}
	}
}

func dropCapabilities(spec *gardenv1beta1.CloudProfileSpec) {
	for i := range spec.MachineTypes {
		spec.MachineTypes[i].Capabilities = nil
	}
	for v := range versionsIn(spec.MachineImages) {
		v.CapabilityFlavors = nil
	}
}

// versionsIn yields the versions of all images, to be changed in place.
func versionsIn(images []gardenv1beta1.MachineImage) iter.Seq[*gardenv1beta1.MachineImageVersion] {
	return func(yield func(*gardenv1beta1.MachineImageVersion) bool) {
		for _, image := range images {
			for i := range image.Versions {
				if !yield(&image.Versions[i]) {
					return
				}
			}
		}
	}
}
