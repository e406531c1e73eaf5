package profilecheck

import (
	"slices"

	"github.com/Masterminds/semver/v3"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

// images checks what holds for the machine images of both kinds of profile.
func images(all []gardenv1beta1.MachineImage) field.ErrorList {
	return slices.Concat(check.Unique(all, imagesPath, imageName), check.Each(all, imagesPath, image))
}

func image(image gardenv1beta1.MachineImage, path *field.Path) field.ErrorList {
	versions := path.Child("versions")
	return slices.Concat(
		plainName(image.Name, path.Child("name")),
		check.OptionalOneOf(image.UpdateStrategy, path.Child("updateStrategy"),
			gardenv1beta1.UpdateStrategyPatch, gardenv1beta1.UpdateStrategyMinor, gardenv1beta1.UpdateStrategyMajor),
		check.Unique(image.Versions, versions, imageVersionName),
		check.Each(image.Versions, versions, imageVersion),
	)
}

func imageVersion(v gardenv1beta1.MachineImageVersion, path *field.Path) field.ErrorList {
	return slices.Concat(
		semanticVersion(v.Version, path.Child("version")),
		schedule(v.ExpirableVersion, path),
		check.Each(v.Architectures, path.Child("architectures"), architecture),
		check.Optional(v.KubeletVersionConstraint, path.Child("kubeletVersionConstraint"), constraint),
		check.Optional(check.Value(v.InPlaceUpdates).MinVersionForUpdate,
			path.Child("inPlaceUpdates", "minVersionForUpdate"), semanticVersion),
	)
}

// completeImage checks an image that has no parent to take anything from.
func (d definitions) completeImage(image gardenv1beta1.MachineImage, path *field.Path) field.ErrorList {
	versions := path.Child("versions")
	return slices.Concat(
		check.RequiredIf(image.UpdateStrategy == nil, path.Child("updateStrategy"), "choose patch, minor or major"),
		check.RequiredIf(len(image.Versions) == 0, versions, "offer at least one version"),
		check.Each(image.Versions, versions, d.completeImageVersion),
		check.Each(image.Versions, versions, func(v gardenv1beta1.MachineImageVersion, at *field.Path) field.ErrorList {
			return check.RequiredIf(len(d) == 0 && len(v.Architectures) == 0, at.Child("architectures"), "")
		}),
	)
}

func (d definitions) completeImageVersion(v gardenv1beta1.MachineImageVersion, path *field.Path) field.ErrorList {
	cri := path.Child("cri")
	return slices.Concat(
		check.RequiredIf(len(v.CRI) == 0, cri, "name a container runtime interface, such as containerd"),
		check.Unique(v.CRI, cri, func(c gardenv1beta1.CRI) gardenv1beta1.CRIName { return c.Name }),
		check.Each(v.CRI, cri, runtimeInterface),
		d.flavors(v, path),
	)
}

func runtimeInterface(cri gardenv1beta1.CRI, path *field.Path) field.ErrorList {
	runtimes := path.Child("containerRuntimes")
	return slices.Concat(
		check.OneOf(cri.Name, path.Child("name"), gardenv1beta1.CRINameContainerD),
		check.Unique(cri.ContainerRuntimes, runtimes, func(r gardenv1beta1.ContainerRuntime) string { return r.Type }),
		check.Each(cri.ContainerRuntimes, runtimes, func(r gardenv1beta1.ContainerRuntime, at *field.Path) field.ErrorList {
			return plainName(r.Type, at.Child("type"))
		}),
	)
}

func semanticVersion(text string, path *field.Path) field.ErrorList {
	_, err := semver.NewVersion(text)
	return check.InvalidIf(err != nil, path, text, "must be a semantic version such as 1877.4.0")
}

func constraint(text string, path *field.Path) field.ErrorList {
	_, err := semver.NewConstraint(text)
	return check.InvalidIf(err != nil, path, text, `must be a range of versions such as ">= 1.34"`)
}

func architecture(name string, path *field.Path) field.ErrorList {
	return check.OneOf(name, path, constants.ValidArchitectures...)
}

func imageName(image gardenv1beta1.MachineImage) string { return image.Name }

func imageVersionName(v gardenv1beta1.MachineImageVersion) string { return v.Version }

// find returns the first item that has the name.
func find[T any](items []T, nameOf func(T) string, name string) (item T, found bool) {
	i := slices.IndexFunc(items, func(item T) bool { return nameOf(item) == name })
	if i < 0 {
		return item, false
	}
	return items[i], true
}
