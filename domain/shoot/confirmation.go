package shoot

import (
	"fmt"
	"slices"
	"strings"

	"github.com/espalier-project/espalier/domain/object"
)

// Setting is a field of spec.kubernetes.kubeAPIServer that the first release stored and ignored. Acting on such an old
// value could let strangers in, or end the cluster's tokens. So it counts only once it is changed or confirmed.
type Setting string

// The settings that need a confirmation.
const (
	AuditSetting          Setting = "auditConfig"
	ServiceAccountSetting Setting = "serviceAccountConfig"
	AuthenticationSetting Setting = "structuredAuthentication"
)

// ConfirmSettings is the annotation that lists the settings which count. "true" stands for all that the Shoot has.
const ConfirmSettings = "confirmation.espalier.dev/api-server-settings"

// settingsInEffect is the constraint that is False while a Shoot has an unconfirmed setting, and absent otherwise.
const settingsInEffect object.ConditionType = "APIServerSettingsInEffect"

// Confirmation says which of a Shoot's settings count.
type Confirmation struct {
	// Present are the settings that its spec has.
	Present []Setting
	// Annotation is the value of [ConfirmSettings].
	Annotation string
}

// Counts reports whether the Shoot has the setting, and it takes effect.
func (c Confirmation) Counts(s Setting) bool {
	listed := strings.FieldsFunc(c.Annotation, func(r rune) bool { return r == ',' || r == ' ' })
	return slices.Contains(c.Present, s) && (object.Truthy(c.Annotation) || slices.Contains(listed, string(s)))
}

// AnnotationAfter returns the annotation that a Shoot gets when it is written over the stored one. A setting that the
// write changes confirms itself and no other, and a confirmation cannot be taken back.
func (c Confirmation) AnnotationAfter(stored Confirmation, changed []Setting) string {
	var counting []string
	for _, s := range c.Present {
		if c.Counts(s) || stored.Counts(s) || slices.Contains(changed, s) {
			counting = append(counting, string(s))
		}
	}
	return strings.Join(counting, ",")
}

// Warning names the settings that stay off, and says how to switch them on. It is empty if there are none.
func (c Confirmation) Warning() string {
	var off []string
	for _, s := range c.Present {
		if !c.Counts(s) {
			off = append(off, string(s))
		}
	}
	if len(off) == 0 {
		return ""
	}
	const format = "spec.kubernetes.kubeAPIServer: what was stored when it had no effect stays off until you change it, " +
		"or annotate the Shoot with %s=%s"
	return fmt.Sprintf(format, ConfirmSettings, strings.Join(off, ","))
}

// constraint returns settingsInEffect, or an absent condition.
func (c Confirmation) constraint() object.Condition {
	if c.Warning() == "" {
		return object.Condition{}
	}
	return settingsInEffect.Is(object.False, "NotConfirmed", c.Warning()+".")
}
