// Package extension holds the rules for extensions: third parties' controllers
// that serve kinds and types of objects on a Seed.
package extension

import (
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// Kind is a kind of extension object, such as Infrastructure.
type Kind string

// Kinds returns the kinds of extension object that a Seed can hold.
func Kinds() []Kind {
	return []Kind{
		"BackupBucket", "BackupEntry", "Bastion", "ContainerRuntime", "ControlPlane", "DNSRecord", "Extension",
		"Infrastructure", "Network", "OperatingSystemConfig", "SelfHostedShootExposure", "Worker",
	}
}

// Resource is a kind with one value of spec.type. Types are case-sensitive.
type Resource struct {
	Kind Kind
	Type string
}

// String returns "Kind/type".
func (r Resource) String() string { return string(r.Kind) + "/" + r.Type }

// CountsOnSeed reports whether objects of a spec.class need the Seed's extension.
func CountsOnSeed(class string) bool { return class == "" || class == "shoot" || class == "seed" }

// Usage says whether a Seed holds objects of a Resource.
type Usage int

// The zero Usage is NotYetKnown, so that no lapse can read as "unused".
const (
	NotYetKnown Usage = iota
	Unused
	InUse
)

// Required is the condition that keeps an extension installed.
const Required object.ConditionType = "Required"

// The reasons of an installation's verdicts.
const (
	ObjectsExist        object.Reason = "ExtensionObjectsExist"
	NoObjects           object.Reason = "NoExtensionObjects"
	UsageNotYetKnown    object.Reason = "UsageNotYetKnown"
	RegistrationMissing object.Reason = "RegistrationNotFound"
)

// Installation puts a registered extension on one Seed.
type Installation struct {
	object.Meta
	Seed     seed.Name
	Required object.Condition
}

// Registration says which resources an extension serves.
type Registration struct {
	object.Meta
	Resources []Resource
}

// Facts is everything that DecideRequired reads.
type Facts struct {
	Installation Installation
	Registration Registration
	// Usage is that of the registration's resources on the installation's Seed.
	Usage map[Resource]Usage
}

// SetRequired writes an installation's Required condition.
type SetRequired struct {
	Installation object.Meta
	Condition    object.Condition
}

// Decision is the outcome of a rule about an installation.
type Decision = object.Decision[SetRequired]

// DecideRequired says whether objects on the Seed still need the extension.
func DecideRequired(f Facts, now time.Time) Decision {
	switch {
	case !f.Installation.Exists():
		return object.Because[SetRequired](object.Gone, "The installation is gone.")
	case !f.Registration.Exists():
		return object.Because[SetRequired](RegistrationMissing, "The installation's ControllerRegistration does not exist.")
	}
	if used := f.with(InUse); len(used) > 0 {
		return report(f.Installation, object.True, ObjectsExist, fmt.Sprintf("extension objects still exist in the seed: %v", used), now)
	}
	if pending := f.with(NotYetKnown); len(pending) > 0 {
		return object.Because[SetRequired](UsageNotYetKnown, fmt.Sprintf("It is not yet known whether the Seed holds %v.", pending))
	}
	d := report(f.Installation, object.False, NoObjects,
		"no extension objects exist in the seed having the kind/type combinations the controller is responsible for", now)
	// False lets the extension be uninstalled.
	d.Confirm = len(d.Changes) > 0
	return d
}

func (f Facts) with(usage Usage) []string {
	var names []string
	for _, r := range f.Registration.Resources {
		if f.Usage[r] == usage {
			names = append(names, r.String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func report(i Installation, status object.ConditionStatus, reason object.Reason, message string, now time.Time) Decision {
	d := object.Because[SetRequired](reason, message)
	next := object.Condition{Type: Required, Status: status, Reason: reason, Message: message}
	if condition, changed := i.Required.Become(next, now); changed {
		d.Changes = []SetRequired{{Installation: i.Meta, Condition: condition}}
	}
	return d
}
