package desired

import (
	"reflect"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Served is how a control plane ran when all of its components were last ready. It is a stored format.
type Served struct {
	KubernetesVersion string   `json:"kubernetesVersion"`
	Settings          settings `json:"settings,omitzero"`
}

// Served returns what to store once a control plane is ready with this spec.
func (s Spec) Served() *Served {
	return &Served{KubernetesVersion: s.KubernetesVersion, Settings: s.Settings}
}

// SettingsFor returns the settings to roll back to. It returns nil if the control plane has never been ready, or if
// it has since been upgraded to a version that refuses them, for example because a feature gate is locked there.
func (s *Served) SettingsFor(version string) *shoot.Settings {
	if s == nil {
		return nil
	}
	served := s.Settings.toDomain()
	upgraded := version != s.KubernetesVersion
	if upgraded && len(controlplane.CheckSettingsChange(served, version, served, s.KubernetesVersion)) > 0 {
		return nil
	}
	return &served
}

// NextOrRollback is Next, but it always accepts a return to the settings that last served.
func (s Spec) NextOrRollback(wanted shoot.ControlPlaneSpec, servedAs string, served *Served) (Spec, error) {
	canRollBack := served.SettingsFor(s.KubernetesVersion) != nil
	if canRollBack && reflect.DeepEqual(toStored(wanted.Settings), served.Settings) {
		s.Settings = served.Settings
	}
	return s.Next(wanted, servedAs)
}
