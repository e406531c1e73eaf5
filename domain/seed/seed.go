// Package seed holds the rules for Seeds: their status, their heartbeat, and
// which of them a Shoot goes to.
package seed

import (
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// Name is the name of a Seed.
type Name string

// GardenletReady is the condition of a Seed that somebody serves.
const GardenletReady object.ConditionType = "GardenletReady"

// The reasons of a Seed's verdicts.
const (
	Served      object.Reason = "GardenletReady"
	Unreachable object.Reason = "Unreachable"
)

// Seed is a place that hosts control planes.
type Seed struct {
	object.Meta
	Provider, BackupProvider string
	DNS                      DNS
	// Extensions has the types that it lists: true if enabled, false if disabled.
	Extensions map[string]bool
	// Simulated are the types of extension object that the simulator answers here, or AllTypes.
	Simulated []string
	// External names the registrations whose extensions are run by hand.
	External []string
	// EmergencyStop keeps every operation on its Shoots from starting.
	EmergencyStop bool
	Status        Status
}

// Name returns the Seed's name.
func (s Seed) Name() Name { return Name(s.Key.Name) }

// AllTypes stands for every type of extension object.
const AllTypes = "all"

// Simulates reports whether objects of a type are simulated on the Seed.
func (s Seed) Simulates(objectType string) bool {
	return slices.Contains(s.Simulated, objectType) || slices.Contains(s.Simulated, AllTypes)
}

// DNS is where the names of a Seed's Shoots come from.
type DNS struct {
	// Provider is the type that serves the Seed's own records.
	Provider string
	Internal Domain
	Defaults []Domain
}

// Enabled is false for a Seed whose Shoots get no DNSRecords.
func (d DNS) Enabled() bool { return d.Internal.Name != "" || len(d.Defaults) > 0 }

// Domain is a DNS domain, and how records in it are made. The zero value is an absent one.
type Domain struct {
	Name, Provider, Zone string
	Credentials          object.Ref
}

// Status is the part of a Seed's status that its heartbeat owns.
type Status struct {
	Operator           object.Operator
	ObservedGeneration int64
	Cluster            Cluster
	Ready              object.Condition
}

// Cluster is what a Seed's API server says about itself.
type Cluster struct {
	KubernetesVersion string
	Identity          string
}

// Unready says why the Seed cannot take work, or returns "" if it can.
func (s Seed) Unready() string {
	switch {
	case s.Status.Ready.Status != object.True:
		return fmt.Sprintf("its condition %s is not True", GardenletReady)
	case s.Status.ObservedGeneration != s.Generation:
		return "its latest change has not been observed"
	}
	return ""
}

// Facts is everything that Decide reads.
type Facts struct {
	Seed Seed
	// Cluster is valid unless Unreachable is set.
	Cluster     Cluster
	Unreachable error
}

// Decision is the outcome of a rule about a Seed.
type Decision = object.Decision[Change]

// Change is one write that a Seed needs.
type Change interface{ isChange() }

type (
	// RenewLease tells the garden that the Seed is alive.
	RenewLease struct {
		Seed object.Meta
		At   time.Time
	}
	// SetStatus writes the Seed's status.
	SetStatus struct {
		Seed   object.Meta
		Status Status
	}
)

func (RenewLease) isChange() {}
func (SetStatus) isChange()  {}

// Decide gives one heartbeat. A Seed that does not answer gets none: silence is
// what the garden acts on.
func Decide(f Facts, self object.Operator, period time.Duration, now time.Time) Decision {
	s := f.Seed
	if !s.Exists() {
		return object.Because[Change](object.Gone, "The Seed does not exist.")
	}
	if f.Unreachable != nil {
		return object.Because[Change](Unreachable, fmt.Sprintf("The API server of Seed %q is not healthy: %v", s.Name(), f.Unreachable))
	}
	d := object.Because[Change](Served, "Espalier serves this Seed.")
	d.Changes, d.Again = []Change{RenewLease{Seed: s.Meta, At: now}}, period
	ready, _ := s.Status.Ready.Become(object.Condition{Type: GardenletReady, Status: object.True, Reason: Served, Message: d.Verdict.Message}, now)
	if status := (Status{Operator: self, ObservedGeneration: s.Generation, Cluster: f.Cluster, Ready: ready}); status != s.Status {
		d.Changes = append(d.Changes, SetStatus{Seed: s.Meta, Status: status})
	}
	return d
}
