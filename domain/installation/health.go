package installation

import (
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
)

// CheckHealth mirrors the state of an installation's ManagedResource.
func CheckHealth(f Facts, now time.Time) Decision {
	i := f.Installation
	if !i.Exists() || !f.HasChart {
		return object.Because[Change](object.NotOurs, "There is no installation with a Helm chart.")
	}
	conditions := []object.Condition{f.healthy(), f.progressing(), f.installed()}
	if f.ReleaseErr != nil {
		for n, c := range conditions {
			conditions[n] = c.Type.Is(object.Unknown, "SeedReadError", object.Excerpt(f.ReleaseErr.Error()))
		}
	}
	if isOwnedByInstaller(i.Condition(extension.Installed)) {
		conditions = conditions[:2]
	}
	return report(i, now, conditions...)
}

func (f Facts) installed() object.Condition {
	if why := f.Release.Managed.Lacks(managed.Applied); why.Reason != "" {
		return extension.Installed.Is(object.False, Pending, why.Message)
	}
	return extension.Installed.Is(object.True, "InstallationSuccessful", "The chart's objects have been applied.")
}

func (f Facts) healthy() object.Condition {
	why := f.Release.Managed.Lacks(managed.Healthy)
	name := f.Installation.Registration
	switch {
	case why.Reason == "":
		return extension.Healthy.Is(object.True, "ControllerHealthy", "The chart's objects are healthy.")
	case !f.Release.Nodeless || !f.Release.Managed.RunsPods(): // A lack of nodes is not the cause.
	case slices.Contains(f.Seed.External, name):
		why.Message += fmt.Sprintf(" Seed %q has no nodes. "+
			"The extension is run by hand, so Shoots do not wait for its pods.", f.Seed.Name())
	default:
		why.Message += fmt.Sprintf(" Seed %q has no nodes, so the extension's pods cannot run. "+
			"Run it by hand, and start `espalier up` with --external-extension %s.", f.Seed.Name(), name)
	}
	return extension.Healthy.Is(object.False, "ControllerNotHealthy", why.Message)
}

func (f Facts) progressing() object.Condition {
	if why := f.Release.Managed.Lacks(managed.Progressing); why.Reason != "" {
		return extension.Progressing.Is(object.True, "ControllerNotRolledOut", why.Message)
	}
	return extension.Progressing.Is(object.False, "ControllerRolledOut", "The chart's objects are rolled out.")
}
