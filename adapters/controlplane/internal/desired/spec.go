// Package desired has what every host stores about a control plane. With it, a host keeps the control plane
// running without asking the garden.
package desired

import (
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/internal/servicerange"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Spec is the desired state of a control plane. It is a stored format.
type Spec struct {
	// Owner is absent for the garden.
	Owner             Owner       `json:"shoot,omitzero"`
	KubernetesVersion string      `json:"kubernetesVersion"`
	Hibernated        bool        `json:"hibernated,omitempty"`
	Settings          settings    `json:"settings,omitzero"`
	Nodes             nodeSupport `json:"nodes,omitzero"`
	Issuer            string      `json:"issuer,omitempty"`
	// KeepEtcd goes with Hibernated, so a release that does not know it runs nothing.
	KeepEtcd bool        `json:"keepEtcd,omitempty"`
	Seed     seed.Name   `json:"seed,omitempty"`
	Copy     backup.Copy `json:"copy,omitzero"`
}

// RunsEtcd is false for a control plane that is to run nothing.
func (s Spec) RunsEtcd() bool { return !s.Hibernated || s.KeepEtcd }

// nodeSupport is the stored format of shoot.NodeSupport.
type nodeSupport struct {
	Enabled   bool   `json:"enabled,omitempty"`
	Tunnel    bool   `json:"tunnel,omitempty"`
	Simulated bool   `json:"simulated,omitempty"`
	PodRange  string `json:"podRange,omitempty"`
}

// Owner is the Shoot that a control plane is for.
type Owner struct {
	Namespace string     `json:"namespace"`
	Name      string     `json:"name"`
	UID       object.UID `json:"uid"`
}

// Key returns the Shoot's namespace and name.
func (o Owner) Key() object.Key { return object.Key{Namespace: o.Namespace, Name: o.Name} }

// Plane returns the control plane that the spec describes. The host adds the addresses.
func (s Spec) Plane(name string) components.Plane {
	return components.Plane{
		Name:              name,
		Garden:            s.Owner == Owner{},
		KubernetesVersion: s.KubernetesVersion,
		Settings:          s.Settings.toDomain(),
		Nodes:             shoot.NodeSupport(s.Nodes),
		Issuer:            s.Issuer,
	}
}

// Next returns the spec that takes the control plane one step towards what the Shoot wants. servedAs is the
// Kubernetes version that last served its data, or empty if none has.
func (s Spec) Next(wanted shoot.ControlPlaneSpec, servedAs string) (Spec, error) {
	version, err := controlplane.NextVersion(wanted.KubernetesVersion, servedAs)
	if err != nil {
		return s, err
	}
	exists := s.KubernetesVersion != ""
	s.KeepEtcd, s.Seed = wanted.Hibernated && wanted.KeepEtcd, wanted.ID.Seed
	// A cluster keeps its first Service range, unless no API server can start with that range.
	if exists && servicerange.Problem(s.Settings.ServiceRange) == "" {
		wanted.Settings.ServiceRange = s.Settings.ServiceRange
	}
	problems := controlplane.CheckSettingsChange(
		wanted.Settings, wanted.KubernetesVersion,
		s.Settings.toDomain(), s.KubernetesVersion,
	)
	refusal := components.Plane{Settings: wanted.Settings}.CheckConfigs()
	if len(problems) > 0 {
		refusal = shoot.Misconfigured("%v", problems.ToAggregate())
	}
	if refusal != nil && exists && wanted.Hibernated {
		// The control plane hibernates with its old settings. The new ones are refused when it is to wake up.
		s.Hibernated = true
		return s, nil
	}
	if refusal != nil {
		return s, refusal
	}
	// An intermediate version of an upgrade may not know the settings that are meant for the final one.
	if version == wanted.KubernetesVersion {
		s.Settings = toStored(wanted.Settings)
	}
	s.Owner = Owner{Namespace: wanted.ID.Shoot.Namespace, Name: wanted.ID.Shoot.Name, UID: wanted.ID.UID}
	s.KubernetesVersion = version
	s.Hibernated = wanted.Hibernated
	s.Nodes, s.Issuer = nodeSupport(wanted.Nodes), wanted.Issuer
	return s, nil
}

// CheckName makes sure that a name from the API cannot act as a path.
func CheckName(name shoot.TechnicalID) error {
	if problems := validation.IsDNS1123Label(string(name)); len(problems) > 0 {
		return shoot.Misconfigured("the technical ID %q is not a DNS label: %s", name, problems[0])
	}
	return nil
}
