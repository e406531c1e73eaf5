package installation

import (
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// seedReasons gives the Seed's reason for each condition that an installation can lack. The first is the gravest.
var seedReasons = []struct {
	lacking object.ConditionType
	reason  object.Reason
	summary string
}{
	{extension.Valid, "NotAllExtensionsValid", "Some extensions are not valid."},
	{extension.Installed, "NotAllExtensionsInstalled", "Some extensions are not installed."},
	{extension.Healthy, "NotAllExtensionsHealthy", "Some extensions are not healthy."},
	{extension.Progressing, "SomeExtensionsProgressing", "Some extensions are being rolled out."},
}

// CheckSeed sets a Seed's condition ExtensionsReady from the conditions of its installations. No rule reads it, because
// a Shoot waits only for the extensions that it needs. Gardener's clients do, such as its provider for Cluster API.
func CheckSeed(c extension.Catalog, now time.Time) seed.Decision {
	s := c.Seed
	switch {
	case !s.Exists():
		return object.Because[seed.Change](object.Gone, "The Seed does not exist.")
	case s.Status.Operator.ID == "":
		return object.Because[seed.Change](Pending, "No process has served the Seed yet.")
	}
	ready, changed := s.ExtensionsReady.Become(extensionsReady(c), now)
	d := object.Because[seed.Change](ready.Reason, ready.Message)
	// Gardener's message for True differs from ours, which is no reason for a write when Espalier takes over.
	staysTrue := ready.Status == object.True && s.ExtensionsReady.Status == object.True
	if changed && !staysTrue {
		d.Changes = []seed.Change{seed.SetExtensionsReady{Seed: s.Meta, Ready: ready}}
	}
	return d
}

func extensionsReady(c extension.Catalog) object.Condition {
	lacking := map[object.ConditionType][]string{}
	for _, i := range c.Installations {
		lacks := i.Lacks().Type
		if i.Condition(extension.Valid).Status == object.False {
			lacks = extension.Valid // Lacks puts this last while an earlier chart is installed.
		}
		if lacks != "" && c.MustWork(i) {
			lacking[lacks] = append(lacking[lacks], i.Key.Name)
		}
	}
	for _, row := range seedReasons {
		if names := lacking[row.lacking]; len(names) > 0 {
			slices.Sort(names)
			message := row.summary + " See these ControllerInstallations: " + strings.Join(names, ", ") + "."
			return seed.ExtensionsReady.Is(object.False, row.reason, object.Excerpt(message))
		}
	}
	return seed.ExtensionsReady.Is(object.True, "AllExtensionsReady", "Every extension on the Seed is ready.")
}
