package desired

import (
	"time"

	"github.com/espalier-project/espalier/domain/shoot"
)

// settings is the stored format of shoot.Settings.
type settings struct {
	APIServerGates         map[string]bool `json:"apiServerGates,omitempty"`
	ControllerManagerGates map[string]bool `json:"controllerManagerGates,omitempty"`
	RuntimeConfig          map[string]bool `json:"runtimeConfig,omitempty"`
	AdmissionPlugins       []plugin        `json:"admissionPlugins,omitempty"`
	ServiceRange           string          `json:"serviceRange,omitempty"`
	Authentication         string          `json:"authentication,omitempty"`
	AuditPolicy            string          `json:"auditPolicy,omitempty"`
	ServiceAccounts        serviceAccounts `json:"serviceAccounts,omitzero"`
}

type serviceAccounts struct {
	Issuer          string        `json:"issuer,omitempty"`
	AcceptedIssuers []string      `json:"acceptedIssuers,omitempty"`
	NoExtension     bool          `json:"noExtension,omitempty"`
	MaxExpiration   time.Duration `json:"maxExpiration,omitempty"`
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
		Authentication:         s.Authentication,
		AuditPolicy:            s.AuditPolicy,
		ServiceAccounts:        serviceAccounts(s.ServiceAccounts),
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
		Authentication:         s.Authentication,
		AuditPolicy:            s.AuditPolicy,
		ServiceAccounts:        shoot.ServiceAccounts(s.ServiceAccounts),
	}
	for _, p := range s.AdmissionPlugins {
		converted.AdmissionPlugins = append(converted.AdmissionPlugins, shoot.AdmissionPlugin(p))
	}
	return converted
}
