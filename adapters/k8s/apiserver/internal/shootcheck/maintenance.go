package shootcheck

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/domain/shoot"
)

var (
	maintenancePath = specPath.Child("maintenance")
	rotationPath    = maintenancePath.Child("autoRotation", "credentials")
)

func maintenance(m core.Maintenance) field.ErrorList {
	rotation := check.Value(check.Value(m.AutoRotation).Credentials)
	return slices.Concat(
		window(check.Value(m.TimeWindow)),
		rotationPeriod(rotation.Observability, rotationPath.Child("observability")),
		rotationPeriod(rotation.SSHKeypair, rotationPath.Child("sshKeypair")),
		rotationPeriod(rotation.ETCDEncryptionKey, rotationPath.Child("etcdEncryptionKey")),
	)
}

func window(w core.MaintenanceTimeWindow) field.ErrorList {
	path := maintenancePath.Child("timeWindow")
	parsed, err := shoot.ParseWindow(w.Begin, w.End)
	if err != nil {
		return field.ErrorList{field.Invalid(path, w, err.Error())}
	}
	unfit := parsed.Length < 30*time.Minute || parsed.Length > 6*time.Hour
	return check.InvalidIf(unfit, path, parsed.Length.String(), "must last from 30 minutes to 6 hours")
}

// periodOf is 0 for credentials that are not rotated.
func periodOf(rotation *core.MaintenanceRotationConfig) time.Duration {
	return check.Value(check.Value(rotation).RotationPeriod).Duration
}

func rotationPeriod(rotation *core.MaintenanceRotationConfig, at *field.Path) field.ErrorList {
	period := periodOf(rotation)
	unfit := period != 0 && (period < 30*time.Minute || period > 90*24*time.Hour)
	const why = "must be from 30 minutes to 90 days, or 0s for no rotation"
	return check.InvalidIf(unfit, at.Child("rotationPeriod"), period.String(), why)
}

// mailDomain has at least two labels, of which the last is of letters.
var mailDomain = regexp.MustCompile(`(?i)^([a-z\d-]+\.)+[a-z][a-z]+$`)

func alerting(a core.Alerting) field.ErrorList {
	isAddress := func(text string) []string {
		user, domain, _ := strings.Cut(text, "@")
		return problemIf(user == "" || !mailDomain.MatchString(domain), "must be an address such as team@example.com")
	}
	return eachText(a.EmailReceivers, isAddress, specPath.Child("monitoring", "alerting", "emailReceivers"))
}
