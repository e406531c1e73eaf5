package shoot

import "github.com/espalier-project/espalier/domain/object"

// MaintenanceFacts are a Shoot and what its profile offers it.
type MaintenanceFacts struct {
	Shoot Shoot
	// Profile is the CloudProfile or NamespacedCloudProfile that the Shoot names.
	Profile object.Ref
	// ProfileMissing is true if that or its parent does not exist. Nothing is then known of any version.
	ProfileMissing bool
	Kubernetes     Offers
	// Images has each pool's machine image, under the pool's name.
	// A pool whose image the profile does not list has no entry, and keeps its version.
	Images map[string]Image
	// Retired are the fields that the Shoot sets, and that some version of Kubernetes forbids.
	Retired []RetiredField
	// Siblings are at least those Shoots of its Project for which MayBeBrokenByUpgrade is true.
	Siblings []Shoot
}

// Image is a machine image of a profile, as one pool sees it.
type Image struct {
	Strategy UpdateStrategy
	// Offers are all its versions.
	Offers Offers
	// Fitting returns the offers that the pool can use if it has one version of the image, and is to run one version
	// of Kubernetes. It does no I/O. If it is nil, all offers fit.
	Fitting func(imageVersion, kubernetesVersion string) Offers
}

func (i Image) fitting(imageVersion, kubernetesVersion string) Offers {
	if i.Fitting == nil {
		return i.Offers
	}
	return i.Fitting(imageVersion, kubernetesVersion)
}

// FieldPath names a field of a Shoot, such as "spec.addons".
type FieldPath string

// RetiredField is a field that a Shoot may not have from some version of Kubernetes on.
type RetiredField struct {
	Path FieldPath
	// Since is that version, such as "1.35.0".
	Since string
}
