package installation

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
)

// The reasons of verdicts on installing and removing.
const (
	// Installing: the chart is to be rendered and deployed.
	Installing         object.Reason = "Installing"
	Accepted           object.Reason = "Accepted"
	Pending            object.Reason = "InstallationPending"
	InstallationFailed object.Reason = "InstallationFailed"
	DeletionPending    object.Reason = "DeletionPending"
	DeletionFailed     object.Reason = "DeletionFailed"
	Deleted            object.Reason = "DeletionSuccessful"
)

const (
	// Installing again renews the extension's tokens, and follows a chart's tag that has moved.
	reinstallPeriod = time.Hour
	recheckUsage    = 30 * time.Second
	recheckRemoval  = 5 * time.Second
)

// DecideInstall says what an installation on one of our Seeds needs next. One
// that is being deleted stays installed for as long as objects need it.
func DecideInstall(f Facts, now time.Time) Decision {
	i := f.Installation
	switch {
	case !i.Exists(), i.Terminating && !i.Protected:
		return object.Because[Change](object.Gone, "The installation is gone.")
	case i.Terminating && f.Unused():
		return remove(f, now)
	case !f.HasChart:
		return object.Because[Change](object.NotOurs, "The extension has no Helm chart.")
	case !i.Protected && f.Seed.Exists():
		d := object.Because[Change](Accepted, "The installation gets its finalizer.")
		d.Changes, d.Again = []Change{Protect{Kind: object.ControllerInstallation, Of: i.Meta}}, object.AtOnce
		return d
	case !f.Registration.Exists():
		message := fmt.Sprintf("ControllerRegistration %q does not exist.", i.Registration)
		return report(i, now, extension.Valid.Is(object.False, RegistrationMissing, message))
	case !f.Seed.Exists():
		message := fmt.Sprintf("Seed %q does not exist.", i.Seed)
		return report(i, now, extension.Valid.Is(object.False, "SeedNotFound", message))
	case f.Seed.Status.Cluster.Identity == "":
		return object.Because[Change](Pending, "The Seed has not reported its cluster's identity yet.")
	}
	return object.Because[Change](Installing, "The chart is to be installed.")
}

// ConcludeInstall reports how rendering and deploying went. A chart that is
// invalid says nothing about the version that runs.
func ConcludeInstall(i extension.Installation, err error, now time.Time) Decision {
	if invalid, ok := errors.AsType[*InvalidError](err); ok {
		return report(i, now, extension.Valid.Is(object.False, invalid.Reason, object.Excerpt(invalid.Error())))
	}
	if err != nil {
		return report(i, now, extension.Installed.Is(object.False, InstallationFailed, object.Excerpt(err.Error())))
	}
	conditions := []object.Condition{extension.Valid.Is(object.True, "RegistrationValid", "The chart has been rendered.")}
	if isOwnedByInstaller(i.Condition(extension.Installed)) {
		pending := extension.Installed.Is(object.False, Pending, "The chart's objects are being applied.")
		conditions = append(conditions, pending)
	}
	d := report(i, now, conditions...)
	d.Again = reinstallPeriod
	if i.Terminating {
		d.Again = recheckUsage
	}
	return d
}

// isOwnedByInstaller is true if the condition Installed reports a failure to deploy, or the removal. Only the
// installer sets and clears those reasons, so CheckHealth leaves the condition alone meanwhile.
func isOwnedByInstaller(installed object.Condition) bool {
	reasons := []object.Reason{InstallationFailed, DeletionPending, DeletionFailed, Deleted}
	return slices.Contains(reasons, installed.Reason)
}

func remove(f Facts, now time.Time) Decision {
	i := f.Installation
	uninstall := func(what string) Decision {
		d := report(i, now, extension.Installed.Is(object.False, DeletionPending, what))
		d.Changes = append([]Change{Uninstall{Installation: i}}, d.Changes...)
		d.Confirm, d.Again = true, recheckRemoval
		return d
	}
	switch {
	case f.ReleaseErr != nil:
		d := FailRemoval(i, f.ReleaseErr, now)
		d.Again = recheckRemoval
		return d
	case f.Release.Managed.Exists():
		return uninstall(fmt.Sprintf("ManagedResource %s is being deleted.", f.Release.Managed.Key))
	case f.Release.HasNamespace:
		return uninstall(fmt.Sprintf("Namespace %s is being deleted.", i.Namespace()))
	}
	d := report(i, now, extension.Installed.Is(object.False, Deleted, "The extension has been removed."))
	d.Confirm, d.Again = true, object.AtOnce
	if len(d.Changes) == 0 {
		d.Changes = []Change{RevokeAccess{Installation: i}, Free{Kind: object.ControllerInstallation, Of: i.Meta}}
	}
	return d
}

// FailRemoval reports why an installation could not be removed.
func FailRemoval(i extension.Installation, err error, now time.Time) Decision {
	return report(i, now, extension.Installed.Is(object.False, DeletionFailed, object.Excerpt(err.Error())))
}
