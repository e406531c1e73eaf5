package shootspec

import (
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
)

// Extend returns a CloudProfile with what a NamespacedCloudProfile adds or overrides.
func Extend(
	parent gardenv1beta1.CloudProfileSpec, own gardenv1beta1.NamespacedCloudProfileSpec,
) gardenv1beta1.CloudProfileSpec {
	parent.MachineTypes = slices.Concat(parent.MachineTypes, own.MachineTypes)
	parent.MachineImages = slices.Concat(parent.MachineImages, own.MachineImages)
	parent.Kubernetes.Versions = slices.Clone(parent.Kubernetes.Versions)
	for i, version := range parent.Kubernetes.Versions {
		for _, override := range value(own.Kubernetes).Versions {
			if override.Version == version.Version {
				parent.Kubernetes.Versions[i].ExpirationDate = override.ExpirationDate
				parent.Kubernetes.Versions[i].Lifecycle = override.Lifecycle
			}
		}
	}
	return parent
}
