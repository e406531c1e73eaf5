// Package installation holds the rules that put extensions on Seeds, as ControllerInstallations.
//
//   - plan.go: which installations a Seed needs ([Plan]).
//   - required.go: whether objects on the Seed still need one, the condition Required ([DecideRequired]).
//   - install.go: installing and removing one ([DecideInstall]). chart.go describes its Helm chart.
//   - health.go: its conditions Installed, Healthy and Progressing ([CheckHealth]).
//   - seed.go: what those conditions add up to on a Seed, its condition ExtensionsReady ([CheckSeed]).
//   - hold.go: the finalizers on the Seeds, registrations and deployments that are referred to ([DecideHold]).
package installation

import (
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// Facts is everything that the rules about one installation read.
type Facts struct {
	Installation extension.Installation
	Registration extension.Registration
	Seed         seed.Seed
	// HasChart is true if its ControllerDeployment is a Helm chart. Any other is for somebody else to install.
	HasChart bool
	// Usage is that of the registration's resources on the Seed.
	Usage map[extension.Resource]extension.Usage
	// Release is valid unless ReleaseErr is set.
	Release    Release
	ReleaseErr error
}

// Release is what a Seed holds of an installation.
type Release struct {
	Managed      managed.Resource
	HasNamespace bool
	// Nodeless is true if the Seed has no node on which a pod could run.
	Nodeless bool
}

// Decision is the outcome of a rule about installations.
type Decision = object.Decision[Change]

// Change is one write to the garden or, for Uninstall, to a Seed.
type Change interface{ isChange() }

type (
	// Protect adds our finalizer to a Seed, registration, deployment or installation.
	Protect struct {
		Kind object.Kind
		Of   object.Meta
	}
	// Free removes the finalizer that Protect has added.
	Free struct {
		Kind object.Kind
		Of   object.Meta
	}
	// Put creates an installation or, if it exists, brings its references up to date.
	Put struct{ Installation extension.Installation }
	// Delete asks for an installation's deletion.
	Delete struct{ Installation object.Meta }
	// SetConditions writes some of an installation's conditions.
	SetConditions struct {
		Installation object.Meta
		Conditions   []object.Condition
	}
	// Uninstall deletes an installation's ManagedResource or, once that is gone, its namespace.
	Uninstall struct{ Installation extension.Installation }
	// RevokeAccess deletes the extension's ServiceAccount in the garden.
	RevokeAccess struct{ Installation extension.Installation }
)

func (Protect) isChange()       {}
func (Free) isChange()          {}
func (Put) isChange()           {}
func (Delete) isChange()        {}
func (SetConditions) isChange() {}
func (Uninstall) isChange()     {}
func (RevokeAccess) isChange()  {}

// report writes those of the conditions that have changed. The first is the verdict.
func report(i extension.Installation, now time.Time, conditions ...object.Condition) Decision {
	d := object.Because[Change](conditions[0].Reason, conditions[0].Message)
	var updates []object.Condition
	for _, next := range conditions {
		if next, changed := i.Condition(next.Type).Become(next, now); changed {
			updates = append(updates, next)
		}
	}
	if len(updates) > 0 {
		d.Changes = []Change{SetConditions{Installation: i.Meta, Conditions: updates}}
	}
	return d
}

// resourcesWith names the registration's resources that have the given usage, sorted.
func (f Facts) resourcesWith(usage extension.Usage) []string {
	var names []string
	for _, r := range f.Registration.Resources {
		if f.Usage[r] == usage {
			names = append(names, r.String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Unused is true only if the Seed is known to hold no object for the extension.
func (f Facts) Unused() bool {
	return len(f.resourcesWith(extension.InUse)) == 0 && len(f.resourcesWith(extension.NotYetKnown)) == 0
}
