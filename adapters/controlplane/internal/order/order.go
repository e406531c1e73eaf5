// Package order has what every host stores about a control plane, so that it can keep it running unasked.
package order

import (
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/blueprint"
	"github.com/espalier-project/espalier/adapters/internal/servicerange"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Order is what a control plane was told to be. It is a stored format.
type Order struct {
	// Owner is absent for the garden.
	Owner             Owner    `json:"shoot,omitzero"`
	KubernetesVersion string   `json:"kubernetesVersion"`
	Hibernated        bool     `json:"hibernated,omitempty"`
	Settings          settings `json:"settings,omitzero"`
}

// Owner is the Shoot that a control plane is for.
type Owner struct {
	Namespace string     `json:"namespace"`
	Name      string     `json:"name"`
	UID       object.UID `json:"uid"`
}

// Key returns the Shoot's.
func (o Owner) Key() object.Key { return object.Key{Namespace: o.Namespace, Name: o.Name} }

type settings struct {
	APIServerGates         map[string]bool `json:"apiServerGates,omitempty"`
	ControllerManagerGates map[string]bool `json:"controllerManagerGates,omitempty"`
	RuntimeConfig          map[string]bool `json:"runtimeConfig,omitempty"`
	AdmissionPlugins       []plugin        `json:"admissionPlugins,omitempty"`
	ServiceRange           string          `json:"serviceRange,omitempty"`
}

type plugin struct {
	Name     string `json:"name"`
	Disabled bool   `json:"disabled,omitempty"`
	Config   string `json:"config,omitempty"`
}

func stored(s shoot.Settings) settings {
	stored := settings{APIServerGates: s.APIServerGates, ControllerManagerGates: s.ControllerManagerGates, RuntimeConfig: s.RuntimeConfig, ServiceRange: s.ServiceRange}
	for _, p := range s.AdmissionPlugins {
		stored.AdmissionPlugins = append(stored.AdmissionPlugins, plugin(p))
	}
	return stored
}

// Plane returns the control plane that is ordered, without its addresses.
func (o Order) Plane(name string) blueprint.Plane {
	s := o.Settings
	chosen := shoot.Settings{APIServerGates: s.APIServerGates, ControllerManagerGates: s.ControllerManagerGates, RuntimeConfig: s.RuntimeConfig, ServiceRange: s.ServiceRange}
	for _, p := range s.AdmissionPlugins {
		chosen.AdmissionPlugins = append(chosen.AdmissionPlugins, shoot.AdmissionPlugin(p))
	}
	return blueprint.Plane{Name: name, Garden: o.Owner == Owner{}, KubernetesVersion: o.KubernetesVersion, Settings: chosen}
}

// Follow returns the order that takes the control plane towards the spec. Its
// data was last served as the version proven, which is empty if it never was.
func (o Order) Follow(spec shoot.ControlPlaneSpec, proven string) (Order, error) {
	version, err := controlplane.NextVersion(spec.KubernetesVersion, proven)
	if err != nil {
		return o, err
	}
	ordered := o.KubernetesVersion != ""
	// A cluster keeps its first range, unless that has never let it start.
	if ordered && servicerange.Problem(o.Settings.ServiceRange) == "" {
		spec.Settings.ServiceRange = o.Settings.ServiceRange
	}
	problems := controlplane.CheckSettingsChange(spec.Settings, spec.KubernetesVersion, o.Plane("").Settings, o.KubernetesVersion)
	if len(problems) > 0 && ordered && spec.Hibernated { // It can sleep as it is. They are refused when it is to wake.
		o.Hibernated = true
		return o, nil
	}
	if len(problems) > 0 {
		return o, shoot.Misconfigured("%v", problems.ToAggregate())
	}
	// Settings for the final version may be unknown to one on the way.
	if version == spec.KubernetesVersion {
		o.Settings = stored(spec.Settings)
	}
	o.Owner = Owner{Namespace: spec.ID.Shoot.Namespace, Name: spec.ID.Shoot.Name, UID: spec.ID.UID}
	o.KubernetesVersion, o.Hibernated = version, spec.Hibernated
	return o, nil
}

// CheckName makes sure that a name from the API cannot act as a path.
func CheckName(name shoot.TechnicalID) error {
	if problems := validation.IsDNS1123Label(string(name)); len(problems) > 0 {
		return shoot.Misconfigured("the technical ID %q is not a DNS label: %s", name, problems[0])
	}
	return nil
}
