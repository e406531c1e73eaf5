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
	OwnScheduler      bool
	Provider          string
	KubernetesVersion string
	HasWorkers        bool
	Hibernated        bool

	Status Status
	// APIServer is the condition APIServerAvailable, which care owns.
	APIServer object.Condition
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
	// URL is the advertised address "external".
	URL string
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

// Decision is the outcome of a rule about a Shoot.
type Decision = object.Decision[Change]

// Change is one write that a Shoot needs.
type Change interface{ isChange() }

type (
	// Protect adds the Shoot's finalizer.
	Protect struct{ Shoot object.Meta }
	// Release removes the Shoot's finalizer.
	Release struct{ Shoot object.Meta }
	// SetStatus writes the lifecycle's part of the status.
	SetStatus struct {
		Shoot  Shoot
		Status Status
	}
	// SetCondition writes one condition and leaves the others.
	SetCondition struct {
		Shoot     object.Meta
		Condition object.Condition
	}
	// Bind places the Shoot on a Seed.
	Bind struct {
		Shoot object.Meta
		Seed  seed.Name
	}
	// SaveAttempt stores the Shoot's attempt on its Seed.
	SaveAttempt struct {
		Shoot   object.Meta
		Attempt Attempt
	}
	// ForgetAttempt removes it.
	ForgetAttempt struct{ Shoot object.Meta }
)

func (Protect) isChange()       {}
func (Release) isChange()       {}
func (SetStatus) isChange()     {}
func (SetCondition) isChange()  {}
func (Bind) isChange()          {}
func (SaveAttempt) isChange()   {}
func (ForgetAttempt) isChange() {}

// report returns the write that makes op the Shoot's last operation, if it is not already.
func report(s Shoot, op Operation) []Change {
	if op.sameAs(s.Status.Operation) {
		return nil
	}
	status := s.Status
	status.Operation = op
	return []Change{SetStatus{Shoot: s, Status: status}}
}
