// Package shoot holds the rules for Shoots: where one is placed, when an
// operation runs, what its steps amount to, and how healthy the cluster is.
package shoot

import (
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// TechnicalID names a Shoot's control plane and its namespace on the Seed.
type TechnicalID string

// Shoot is a Kubernetes cluster that a user ordered.
type Shoot struct {
	object.Meta
	// Seed is empty until the Shoot is scheduled.
	Seed seed.Name
	// OwnScheduler is true if the Shoot asks for a scheduler other than the default.
	OwnScheduler     bool
	Labels           map[string]string
	Provider, Region string
	// ForTesting is true for the purpose that may run in any region.
	ForTesting  bool
	Tolerations []seed.Taint
	// UseAsSeed is the text of that annotation.
	UseAsSeed         string
	KubernetesVersion string
	// Network is the type of its networking, and the ranges are CIDRs, if known.
	Network, NodeRange, PodRange string
	Pools                        []Pool
	// Extensions has the types that it lists: true if enabled, false if disabled.
	Extensions map[string]bool
	// Domain has a provider only if the Shoot brings its own.
	Domain      seed.Domain
	Settings    Settings
	Hibernation Hibernation
	Maintenance Maintenance
	// Ignored and SyncPeriod come from annotations, which count only where the Policy respects them.
	Ignored    bool
	SyncPeriod time.Duration
	Tasks      []Task
	// Forced is true if its deletion is to skip all cleaning up.
	Forced bool

	Status Status
	Health Health
	Label  Label
}

// Health is the part of a Shoot's status that care owns, with any entries that others have added.
type Health struct {
	Conditions  []object.Condition
	Constraints []object.Condition
}

// Status is the part of a Shoot's status that its lifecycle owns.
type Status struct {
	Operation          Operation
	Errors             []StepError
	ObservedGeneration int64
	Operator           object.Operator
	Seed               seed.Name
	TechnicalID        TechnicalID
	// UID is set before anything is created for the Shoot.
	UID             object.UID
	ClusterIdentity string
	RetryCycleStart time.Time
	Hibernated      bool
	Networks        Networks
	// These are the advertised addresses "external", "internal" and "service-account-issuer".
	URL, InternalURL, Issuer string
}

// OperationType says what an operation is for.
type OperationType string

// The types of operation.
const (
	Create    OperationType = "Create"
	Reconcile OperationType = "Reconcile"
	Delete    OperationType = "Delete"
)

// State says how an operation stands.
type State string

// The states of an operation. Error is retried with backoff; Failed is parked.
const (
	Pending    State = "Pending"
	Processing State = "Processing"
	Succeeded  State = "Succeeded"
	Error      State = "Error"
	Failed     State = "Failed"
	Aborted    State = "Aborted"
)

// Operation is status.lastOperation. The zero value is an absent one.
type Operation struct {
	Type        OperationType
	State       State
	Progress    int
	Description string
	Updated     time.Time
}

// sameAs ignores when the two were written.
func (o Operation) sameAs(other Operation) bool {
	o.Updated = other.Updated
	return o == other
}

// nextType returns the type of the operation that the Shoot needs.
func (s Shoot) nextType() OperationType {
	switch op := s.Status.Operation; {
	case s.Terminating:
		return Delete
	case op.Type == "", op.Type == Create && op.State != Succeeded:
		return Create
	default:
		return Reconcile
	}
}
