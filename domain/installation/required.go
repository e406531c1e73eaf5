package installation

import (
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
)

// The reasons of verdicts on whether an installation is required.
const (
	ObjectsExist        object.Reason = "ExtensionObjectsExist"
	NoObjects           object.Reason = "NoExtensionObjects"
	UsageNotYetKnown    object.Reason = "UsageNotYetKnown"
	RegistrationMissing object.Reason = "RegistrationNotFound"
)

// DecideRequired says whether objects on the Seed still need the extension.
func DecideRequired(f Facts, now time.Time) Decision {
	switch {
	case !f.Installation.Exists():
		return object.Because[Change](object.Gone, "The installation is gone.")
	case !f.Registration.Exists():
		return object.Because[Change](RegistrationMissing, "The installation's ControllerRegistration does not exist.")
	}
	if used := f.resourcesWith(extension.InUse); len(used) > 0 {
		message := fmt.Sprintf("extension objects still exist in the seed: %v", used)
		return report(f.Installation, now, extension.Required.Is(object.True, ObjectsExist, message))
	}
	if pending := f.resourcesWith(extension.NotYetKnown); len(pending) > 0 {
		message := fmt.Sprintf("It is not yet known whether the Seed holds %v.", pending)
		return object.Because[Change](UsageNotYetKnown, message)
	}
	d := report(f.Installation, now, extension.Required.Is(object.False, NoObjects,
		"no extension objects exist in the seed having the kind/type combinations the controller is responsible for"))
	// Required=False lets the extension be uninstalled, so it must rest on live facts.
	d.Confirm = len(d.Changes) > 0
	return d
}
