package profilecheck

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

// ParentChange is an update of a CloudProfile, as its NamespacedCloudProfiles see it.
type ParentChange struct {
	versions                   Withdrawal
	addedImages, removedImages sets.Set[string]
	removedCapabilities        sets.Set[capability]
}

// capability is one value of a machine capability.
type capability struct{ name, value string }

// ChangeOfParent compares a CloudProfile with what it was.
func ChangeOfParent(spec, old gardenv1beta1.CloudProfileSpec) ParentChange {
	images, oldImages := imageNames(spec.MachineImages), imageNames(old.MachineImages)
	defined := capabilitiesIn(gardenv1beta1.Capabilities(definedBy(spec)))
	return ParentChange{
		versions:            Withdraws(spec, old),
		addedImages:         images.Difference(oldImages),
		removedImages:       oldImages.Difference(images),
		removedCapabilities: capabilitiesIn(gardenv1beta1.Capabilities(definedBy(old))).Difference(defined),
	}
}

// IsEmpty reports whether the update can concern no NamespacedCloudProfile and no Shoot.
func (c ParentChange) IsEmpty() bool {
	return c.versions.IsEmpty() && len(c.addedImages)+len(c.removedImages)+len(c.removedCapabilities) == 0
}

// Objections names the NamespacedCloudProfiles that build on what the update removes, or that already have an image
// which it adds. Those that are being deleted do not count.
func (c ParentChange) Objections(children []gardenv1beta1.NamespacedCloudProfile) field.ErrorList {
	children = slices.DeleteFunc(slices.Clone(children), func(p gardenv1beta1.NamespacedCloudProfile) bool {
		return p.DeletionTimestamp != nil
	})
	var errs field.ErrorList
	object := func(path *field.Path, what string, needs func(child) bool) {
		errs = append(errs, objectionOf(children, path, what, needs)...)
	}
	for _, id := range c.versions.sortedVersions() {
		object(id.list(), id.String()+" cannot be removed", func(own child) bool {
			return indexed(ownListings(own)).has(id)
		})
	}
	for _, image := range sets.List(c.addedImages.Union(c.removedImages)) {
		what := fmt.Sprintf("the machine image %q cannot be removed", image)
		if c.addedImages.Has(image) {
			what = fmt.Sprintf("the machine image %q cannot be added", image)
		}
		object(imagesPath, what, func(own child) bool { return imageNames(own.MachineImages).Has(image) })
	}
	// Architectures can be stated without capabilities too, so they alone do not keep a parent from giving those up.
	if slices.ContainsFunc(children, usesMoreThanArchitectures) {
		for _, removed := range slices.SortedFunc(maps.Keys(c.removedCapabilities), compareCapabilities) {
			what := fmt.Sprintf("the value %q of the capability %q cannot be removed", removed.value, removed.name)
			object(capabilitiesPath, what, func(own child) bool { return capabilitiesUsedBy(own).Has(removed) })
		}
	}
	return errs
}

type child = gardenv1beta1.NamespacedCloudProfileSpec

// objectionOf returns one error that names all the children which need something, if there are any.
func objectionOf(
	children []gardenv1beta1.NamespacedCloudProfile, path *field.Path, what string, needs func(child) bool,
) field.ErrorList {
	var names []string
	for _, p := range children {
		if needs(p.Spec) {
			names = append(names, p.Namespace+"/"+p.Name)
		}
	}
	return check.ForbiddenIf(len(names) > 0, path, what+" while it is listed in "+named("NamespacedCloudProfile", names))
}

func imageNames(images []gardenv1beta1.MachineImage) sets.Set[string] {
	names := sets.New[string]()
	for _, image := range images {
		names.Insert(image.Name)
	}
	return names
}

func capabilitiesIn(all ...gardenv1beta1.Capabilities) sets.Set[capability] {
	found := sets.New[capability]()
	for _, capabilities := range all {
		for name, values := range capabilities {
			for _, value := range values {
				found.Insert(capability{name, value})
			}
		}
	}
	return found
}

func capabilitiesUsedBy(own child) sets.Set[capability] {
	var all []gardenv1beta1.Capabilities
	for _, machine := range own.MachineTypes {
		all = append(all, machine.Capabilities)
	}
	for v := range versionsIn(own.MachineImages) {
		for _, flavor := range v.CapabilityFlavors {
			all = append(all, flavor.Capabilities)
		}
	}
	return capabilitiesIn(all...)
}

func usesMoreThanArchitectures(p gardenv1beta1.NamespacedCloudProfile) bool {
	return slices.ContainsFunc(capabilitiesUsedBy(p.Spec).UnsortedList(), func(c capability) bool {
		return c.name != constants.ArchitectureName
	})
}

func compareCapabilities(a, b capability) int {
	return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.value, b.value))
}
