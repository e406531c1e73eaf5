package process

import (
	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// record is what a control plane was told to be. It is a stored format.
type record struct {
	// Owner is absent for the garden.
	Owner             owner                   `json:"shoot,omitzero"`
	KubernetesVersion string                  `json:"kubernetesVersion"`
	Ports             map[shoot.Component]int `json:"ports"`
	Hibernated        bool                    `json:"hibernated,omitempty"`
	Settings          settings                `json:"settings,omitzero"`
}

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

func storedSettings(s shoot.Settings) settings {
	stored := settings{APIServerGates: s.APIServerGates, ControllerManagerGates: s.ControllerManagerGates, RuntimeConfig: s.RuntimeConfig, ServiceRange: s.ServiceRange}
	for _, p := range s.AdmissionPlugins {
		stored.AdmissionPlugins = append(stored.AdmissionPlugins, plugin(p))
	}
	return stored
}

func (s settings) chosen() shoot.Settings {
	chosen := shoot.Settings{APIServerGates: s.APIServerGates, ControllerManagerGates: s.ControllerManagerGates, RuntimeConfig: s.RuntimeConfig, ServiceRange: s.ServiceRange}
	for _, p := range s.AdmissionPlugins {
		chosen.AdmissionPlugins = append(chosen.AdmissionPlugins, shoot.AdmissionPlugin(p))
	}
	return chosen
}

type owner struct {
	Namespace string     `json:"namespace"`
	Name      string     `json:"name"`
	UID       object.UID `json:"uid"`
}

func ownerOf(id shoot.ControlPlaneID) owner {
	return owner{Namespace: id.Shoot.Namespace, Name: id.Shoot.Name, UID: id.UID}
}

func (o owner) key() object.Key { return object.Key{Namespace: o.Namespace, Name: o.Name} }

// follow returns the record that takes the control plane towards the spec.
func (r record) follow(spec shoot.ControlPlaneSpec, s store) (record, error) {
	version, err := controlplane.NextVersion(spec.KubernetesVersion, s.proven())
	if err != nil {
		return r, err
	}
	if problems := controlplane.CheckSettings(spec.Settings, spec.KubernetesVersion); len(problems) > 0 {
		return r, shoot.Misconfigured("%v", problems.ToAggregate())
	}
	if r.Ports != nil {
		spec.Settings.ServiceRange = r.Settings.ServiceRange
	}
	// Settings for the final version may be unknown to one on the way.
	if version == spec.KubernetesVersion {
		r.Settings = storedSettings(spec.Settings)
	}
	r.Owner, r.KubernetesVersion, r.Hibernated = ownerOf(spec.ID), version, spec.Hibernated
	return r, s.checkData()
}
