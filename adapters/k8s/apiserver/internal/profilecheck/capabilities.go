package profilecheck

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
)

// reservedPrefix begins the names of capabilities that Gardener keeps for itself.
const reservedPrefix = "gardener-"

const withoutDefinitions = "capabilities need their definitions in spec.machineCapabilities"

// definitions has the values that each capability of a CloudProfile can have. It is empty for a profile that states
// only architectures.
type definitions gardenv1beta1.Capabilities

func definedBy(spec gardenv1beta1.CloudProfileSpec) definitions {
	return definitions(gardenv1beta1.GetCapabilitiesWithAppliedDefaults(nil, spec.MachineCapabilities))
}

func capabilityDefinitions(all []gardenv1beta1.CapabilityDefinition) field.ErrorList {
	name := func(c gardenv1beta1.CapabilityDefinition) string { return c.Name }
	_, hasArchitecture := find(all, name, constants.ArchitectureName)
	return slices.Concat(
		check.RequiredIf(len(all) > 0 && !hasArchitecture, capabilitiesPath, `define the capability "architecture"`),
		check.Unique(all, capabilitiesPath, name),
		check.Each(all, capabilitiesPath, capabilityDefinition),
	)
}

func capabilityDefinition(c gardenv1beta1.CapabilityDefinition, path *field.Path) field.ErrorList {
	checkValue := plainName
	if c.Name == constants.ArchitectureName {
		checkValue = architecture
	}
	return slices.Concat(
		plainName(c.Name, path.Child("name")),
		check.InvalidIf(strings.HasPrefix(c.Name, reservedPrefix), path.Child("name"), c.Name,
			fmt.Sprintf("names that begin with %q are reserved", reservedPrefix)),
		check.RequiredIf(len(c.Values) == 0, path.Child("values"), ""),
		check.Each(c.Values, path.Child("values"), checkValue),
	)
}

// capabilities checks those of a machine type or of an image's flavor.
func (d definitions) capabilities(has gardenv1beta1.Capabilities, path *field.Path) field.ErrorList {
	architectures := has[constants.ArchitectureName]
	errs := check.InvalidIf(len(architectures) > 1, path.Child(constants.ArchitectureName), architectures,
		"name only one architecture")
	for _, name := range slices.Sorted(maps.Keys(has)) {
		values, defined := d[name]
		if !defined {
			errs = append(errs, field.NotSupported(path, name, slices.Sorted(maps.Keys(d))))
			continue
		}
		for i, value := range has[name] {
			errs = append(errs, check.OneOf(value, path.Child(name).Index(i), values...)...)
		}
	}
	return errs
}

// completeMachineType checks a machine type against the definitions.
func (d definitions) completeMachineType(machine gardenv1beta1.MachineType, path *field.Path) field.ErrorList {
	stated, capabilities := check.Value(machine.Architecture), path.Child("capabilities")
	if len(d) == 0 {
		return slices.Concat(
			check.Required(stated, path.Child("architecture")),
			check.ForbiddenIf(len(machine.Capabilities) > 0, capabilities, withoutDefinitions),
		)
	}
	errs := d.capabilities(machine.Capabilities, capabilities)
	if capable := machine.Capabilities[constants.ArchitectureName]; len(capable) == 1 && stated != "" {
		errs = append(errs, check.InvalidIf(stated != capable[0], path.Child("architecture"), stated,
			fmt.Sprintf("the capabilities say %q", capable[0]))...)
	}
	return errs
}

// flavors checks an image version against the definitions.
func (d definitions) flavors(v gardenv1beta1.MachineImageVersion, path *field.Path) field.ErrorList {
	flavors := path.Child("capabilityFlavors")
	if len(d) == 0 {
		return check.ForbiddenIf(len(v.CapabilityFlavors) > 0, flavors, withoutDefinitions)
	}
	const why = "spec.machineCapabilities has several architectures, so say which ones the version runs on"
	defined := d[constants.ArchitectureName]
	if len(defined) > 1 && len(v.CapabilityFlavors) == 0 {
		return field.ErrorList{field.Required(flavors, why)}
	}
	var errs field.ErrorList
	for i, flavor := range v.CapabilityFlavors {
		at, ambiguous := flavors.Index(i), len(defined) > 1 && len(flavor.Capabilities[constants.ArchitectureName]) == 0
		errs = append(errs, check.RequiredIf(ambiguous, at.Child(constants.ArchitectureName), why)...)
		errs = append(errs, d.capabilities(flavor.Capabilities, at)...)
	}
	runsOn := defined
	if len(defined) > 1 {
		runsOn = shootspec.FlavorArchitectures(v.CapabilityFlavors, nil)
	}
	for i, stated := range v.Architectures {
		errs = append(errs, check.InvalidIf(!slices.Contains(runsOn, stated), path.Child("architectures").Index(i), stated,
			fmt.Sprintf("by its capabilities, the version runs only on %v", runsOn))...)
	}
	return errs
}
