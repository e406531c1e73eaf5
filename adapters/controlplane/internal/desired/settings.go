package desired

import "github.com/espalier-project/espalier/domain/shoot"

// settings is the stored format of shoot.Settings.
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

func toStored(s shoot.Settings) settings {
	stored := settings{
		APIServerGates:         s.APIServerGates,
		ControllerManagerGates: s.ControllerManagerGates,
		RuntimeConfig:          s.RuntimeConfig,
		ServiceRange:           s.ServiceRange,
	}
	for _, p := range s.AdmissionPlugins {
		stored.AdmissionPlugins = append(stored.AdmissionPlugins, plugin(p))
	}
	return stored
}

func (s settings) toDomain() shoot.Settings {
	converted := shoot.Settings{
		APIServerGates:         s.APIServerGates,
		ControllerManagerGates: s.ControllerManagerGates,
		RuntimeConfig:          s.RuntimeConfig,
		ServiceRange:           s.ServiceRange,
	}
	for _, p := range s.AdmissionPlugins {
		converted.AdmissionPlugins = append(converted.AdmissionPlugins, shoot.AdmissionPlugin(p))
	}
	return converted
}
