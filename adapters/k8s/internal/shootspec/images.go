package shootspec

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// ImageVersions returns a profile's versions of a machine image.
func ImageVersions(profile gardenv1beta1.CloudProfileSpec, image string) []gardenv1beta1.MachineImageVersion {
	var versions []gardenv1beta1.MachineImageVersion
	for _, offered := range profile.MachineImages {
		if offered.Name == image {
			versions = append(versions, offered.Versions...)
		}
	}
	return versions
}

// AllImageOffers returns every version of a machine image.
func AllImageOffers(profile gardenv1beta1.CloudProfileSpec, image string) shoot.Offers {
	return imageOffersWhere(profile, image, func(gardenv1beta1.MachineImageVersion) bool { return true })
}

// BootableImageOffers returns the versions of a machine image that suit a machine's architecture and capabilities.
func BootableImageOffers(profile gardenv1beta1.CloudProfileSpec, image string, m gardenv1beta1.Machine) shoot.Offers {
	return imageOffersWhere(profile, image, func(v gardenv1beta1.MachineImageVersion) bool {
		return len(hardwareMisfits(profile, v, m)) == 0
	})
}

// ImageOffers returns the versions of a machine image that a pool can run, with kubelets of the given version.
func ImageOffers(
	profile gardenv1beta1.CloudProfileSpec, image string, pool gardenv1beta1.Worker, kubeletVersion string,
) shoot.Offers {
	return imageOffersWhere(profile, image, func(v gardenv1beta1.MachineImageVersion) bool {
		return len(ImageMisfits(profile, v, pool, kubeletVersion)) == 0 && canUpdateTo(v, pool)
	})
}

func imageOffersWhere(
	profile gardenv1beta1.CloudProfileSpec, image string, fits func(gardenv1beta1.MachineImageVersion) bool,
) shoot.Offers {
	var versions []gardenv1beta1.ExpirableVersion
	for _, v := range ImageVersions(profile, image) {
		if fits(v) {
			versions = append(versions, v.ExpirableVersion)
		}
	}
	return Classified(versions)
}

// ImageMisfits returns each reason why a pool cannot run a version of an image, such as "is not built for arm64".
func ImageMisfits(
	profile gardenv1beta1.CloudProfileSpec,
	v gardenv1beta1.MachineImageVersion,
	pool gardenv1beta1.Worker,
	kubeletVersion string,
) []string {
	misfits := slices.Concat(hardwareMisfits(profile, v, pool.Machine), runtimeMisfits(v, value(pool.CRI)))
	if constraint := value(v.KubeletVersionConstraint); violates(kubeletVersion, constraint) {
		misfits = append(misfits, "needs a kubelet of version "+constraint)
	}
	return misfits
}

// MachineType returns the profile's machine type of that name. Its name is empty if the profile has none.
func MachineType(profile gardenv1beta1.CloudProfileSpec, name string) gardenv1beta1.MachineType {
	return object.First(profile.MachineTypes, func(t gardenv1beta1.MachineType) bool { return t.Name == name })
}

func hardwareMisfits(
	profile gardenv1beta1.CloudProfileSpec, v gardenv1beta1.MachineImageVersion, m gardenv1beta1.Machine,
) []string {
	architecture := cmp.Or(value(m.Architecture), constants.ArchitectureAMD64)
	if !slices.Contains(ImageArchitectures(profile, v), architecture) {
		return []string{"is not built for the architecture " + architecture}
	}
	needed := MachineType(profile, m.Type).Capabilities
	suits := func(flavor gardenv1beta1.MachineImageFlavor) bool {
		return overlap(flavor.Capabilities, needed, profile.MachineCapabilities)
	}
	if len(v.CapabilityFlavors) > 0 && !slices.ContainsFunc(v.CapabilityFlavors, suits) {
		return []string{fmt.Sprintf("has no flavor for the capabilities of machine type %q", m.Type)}
	}
	return nil
}

// ImageArchitectures returns the architectures that a version of an image is built for.
func ImageArchitectures(profile gardenv1beta1.CloudProfileSpec, v gardenv1beta1.MachineImageVersion) []string {
	var ofFlavors []string
	for _, flavor := range v.CapabilityFlavors {
		ofFlavors = append(ofFlavors, flavor.Capabilities[constants.ArchitectureName]...)
	}
	ofProfile := gardenv1beta1.GetCapabilitiesWithAppliedDefaults(nil, profile.MachineCapabilities)
	for _, stated := range [][]string{ofFlavors, v.Architectures, ofProfile[constants.ArchitectureName]} {
		if len(stated) > 0 {
			return stated
		}
	}
	return []string{constants.ArchitectureAMD64}
}

// overlap reports whether a and b share a value of each capability. One that is left out has all of its values.
func overlap(a, b gardenv1beta1.Capabilities, defined []gardenv1beta1.CapabilityDefinition) bool {
	a = gardenv1beta1.GetCapabilitiesWithAppliedDefaults(a, defined)
	b = gardenv1beta1.GetCapabilitiesWithAppliedDefaults(b, defined)
	for name, values := range a {
		if !slices.ContainsFunc(values, func(v string) bool { return slices.Contains(b[name], v) }) {
			return false
		}
	}
	return true
}

// runtimeMisfits takes containerd for granted where the pool or the image names no CRI, as the API's defaults do.
func runtimeMisfits(v gardenv1beta1.MachineImageVersion, wanted gardenv1beta1.CRI) []string {
	name := cmp.Or(wanted.Name, gardenv1beta1.CRINameContainerD)
	offered := v.CRI
	if len(offered) == 0 {
		offered = []gardenv1beta1.CRI{{Name: gardenv1beta1.CRINameContainerD}}
	}
	cri := object.First(offered, func(cri gardenv1beta1.CRI) bool { return cri.Name == name })
	if cri.Name == "" {
		return []string{fmt.Sprintf("lacks the CRI %q", name)}
	}
	var misfits []string
	for _, runtime := range wanted.ContainerRuntimes {
		isWanted := func(r gardenv1beta1.ContainerRuntime) bool { return r.Type == runtime.Type }
		if !slices.ContainsFunc(cri.ContainerRuntimes, isWanted) {
			misfits = append(misfits, fmt.Sprintf("lacks the container runtime %q", runtime.Type))
		}
	}
	return misfits
}

// canUpdateTo holds for every version, unless the pool updates its machines in place.
func canUpdateTo(v gardenv1beta1.MachineImageVersion, pool gardenv1beta1.Worker) bool {
	strategy := value(pool.UpdateStrategy)
	current := value(value(pool.Machine.Image).Version)
	if strategy != gardenv1beta1.AutoInPlaceUpdate && strategy != gardenv1beta1.ManualInPlaceUpdate {
		return true
	}
	inPlace := value(v.InPlaceUpdates)
	oldest := value(inPlace.MinVersionForUpdate)
	return v.Version == current || inPlace.Supported && oldest != "" && !violates(current, ">= "+oldest)
}

// violates reports whether a version is outside a constraint such as "< 1.36". What is malformed violates nothing.
func violates(version, constraint string) bool {
	if constraint == "" {
		return false
	}
	v, err := semver.NewVersion(version)
	allowed, constraintErr := semver.NewConstraint(constraint)
	return err == nil && constraintErr == nil && !allowed.Check(v)
}
