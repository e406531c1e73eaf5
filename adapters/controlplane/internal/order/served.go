package order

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

// Served returns what to store once a control plane that runs as ordered is ready.
func (o Order) Served() *Served {
	return &Served{KubernetesVersion: o.KubernetesVersion, Settings: o.Settings}
}

// SettingsFor returns the settings to go back to. It returns nil for a control plane that has never been
// ready, and for settings that the version it has been raised to would refuse, such as a gate that is locked there.
func (s *Served) SettingsFor(version string) *shoot.Settings {
	if s == nil {
		return nil
	}
	served := Order{Settings: s.Settings}.Plane("").Settings
	if version != s.KubernetesVersion && len(controlplane.CheckSettingsChange(served, version, served, s.KubernetesVersion)) > 0 {
		return nil
	}
	return &served
}

// FollowOrReturn is Follow, but it does not judge a return to the settings that last served as a change.
func (o Order) FollowOrReturn(spec shoot.ControlPlaneSpec, proven string, served *Served) (Order, error) {
	if served.SettingsFor(o.KubernetesVersion) != nil && reflect.DeepEqual(stored(spec.Settings), served.Settings) {
		o.Settings = served.Settings
	}
	return o.Follow(spec, proven)
}
