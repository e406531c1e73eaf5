package profilecheck

import (
	"fmt"
	"slices"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

// bastion requires the machine for bastion hosts to be one that the profile offers.
func bastion(spec gardenv1beta1.CloudProfileSpec, now time.Time) field.ErrorList {
	if spec.Bastion == nil {
		return nil
	}
	path, machine, image := specPath.Child("bastion"), spec.Bastion.MachineType, spec.Bastion.MachineImage
	errs := check.RequiredIf(machine == nil && image == nil, path, "name a machineType, a machineImage or both")
	var architecture string
	if machine != nil {
		offered, found := find(spec.MachineTypes, machineTypeName, machine.Name)
		if !found {
			return field.ErrorList{field.NotFound(path.Child("machineType", "name"), machine.Name)}
		}
		architecture = offered.GetArchitecture(spec.MachineCapabilities)
	}
	if image != nil {
		errs = append(errs, bastionImage(*image, architecture, spec, now)...)
	}
	return errs
}

// bastionImage looks for a supported version. The architecture is empty if any will do.
func bastionImage(
	wanted gardenv1beta1.BastionMachineImage, architecture string, spec gardenv1beta1.CloudProfileSpec, now time.Time,
) field.ErrorList {
	path := specPath.Child("bastion", "machineImage")
	image, found := find(spec.MachineImages, imageName, wanted.Name)
	if !found {
		return field.ErrorList{field.NotFound(path.Child("name"), wanted.Name)}
	}
	// With capabilities, the provider chooses the flavor.
	anyWillDo := architecture == "" || len(spec.MachineCapabilities) > 0
	var fitting []string
	for _, v := range image.Versions {
		if isSupported(v.ExpirableVersion, now) && (anyWillDo || slices.Contains(v.Architectures, architecture)) {
			fitting = append(fitting, v.Version)
		}
	}
	const needed = `a version with the classification "supported" that runs on the bastion's machine type`
	if wanted.Version == nil {
		return check.InvalidIf(len(fitting) == 0, path.Child("name"), wanted.Name, "the image lacks "+needed)
	}
	return check.InvalidIf(!slices.Contains(fitting, *wanted.Version), path.Child("version"), *wanted.Version,
		fmt.Sprintf("must be %s; the image has %v", needed, fitting))
}
