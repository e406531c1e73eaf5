package profilecheck

import (
	"regexp"
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

// machineTypes checks what holds for the machine types of both kinds of profile.
func machineTypes(all []gardenv1beta1.MachineType) field.ErrorList {
	return slices.Concat(
		check.Unique(all, machineTypesPath, machineTypeName),
		check.Each(all, machineTypesPath, machineType),
	)
}

func machineTypeName(machine gardenv1beta1.MachineType) string { return machine.Name }

func machineType(machine gardenv1beta1.MachineType, path *field.Path) field.ErrorList {
	errs := slices.Concat(
		plainName(machine.Name, path.Child("name")),
		check.NotNegative(&machine.CPU, path.Child("cpu")),
		check.NotNegative(&machine.GPU, path.Child("gpu")),
		check.NotNegative(&machine.Memory, path.Child("memory")),
		check.Optional(machine.Storage, path.Child("storage"), storage),
	)
	if name := check.Value(machine.Architecture); name != "" {
		errs = append(errs, architecture(name, path.Child("architecture"))...)
	}
	return errs
}

func storage(s gardenv1beta1.MachineTypeStorage, path *field.Path) field.ErrorList {
	const why = "set either size or minSize"
	return slices.Concat(
		check.RequiredIf(s.StorageSize == nil && s.MinSize == nil, path.Child("size"), why),
		check.ForbiddenIf(s.StorageSize != nil && s.MinSize != nil, path.Child("minSize"), why),
		check.NotNegative(s.StorageSize, path.Child("size")),
		check.NotNegative(s.MinSize, path.Child("minSize")),
	)
}

// volumeTypeName is wider than plainName, because clouds have types such as __DEFAULT__.
var volumeTypeName = regexp.MustCompile(`^[\w.-]{1,63}$`)

func volumeTypes(all []gardenv1beta1.VolumeType) field.ErrorList {
	path := specPath.Child("volumeTypes")
	return slices.Concat(
		check.Unique(all, path, func(v gardenv1beta1.VolumeType) string { return v.Name }),
		check.Each(all, path, volumeType),
	)
}

func volumeType(volume gardenv1beta1.VolumeType, path *field.Path) field.ErrorList {
	return slices.Concat(
		check.InvalidIf(!volumeTypeName.MatchString(volume.Name), path.Child("name"), volume.Name,
			"must have 1 to 63 letters, digits, dashes, underscores or dots"),
		plainName(volume.Class, path.Child("class")),
		check.NotNegative(volume.MinSize, path.Child("minSize")),
	)
}
