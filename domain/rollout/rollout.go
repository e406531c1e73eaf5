// Package rollout holds the rule that upgrades many Shoots in waves, and halts when one of them breaks.
//
//   - members.go: where each selected Shoot stands, and which come next ([Facts.Members]).
//   - decide.go: when a wave starts, and when the rollout halts or ends ([Decide]).
//
// Which Shoots a rollout has upgraded is recorded on those Shoots, as a shoot.Upgrade.
package rollout

import (
	"errors"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Rollout upgrades the Shoots that it selects to one version of Kubernetes.
type Rollout struct {
	object.Meta
	Spec
	Status Status
}

// Spec is what its author asks for.
type Spec struct {
	// Selector is a label selector. It applies in the rollout's namespace, or in all.
	Selector      string
	AllNamespaces bool
	// Version is a minor, such as "1.36", or a whole version.
	Version string
	// MaxUnavailable is the size of each wave after the canary, and Soak the pause after each wave.
	MaxUnavailable int
	Soak           time.Duration

	Paused, Aborted bool
	// Resumes is raised to go on after a halt.
	Resumes int
	// Ignored Shoots are not upgraded, and halt nothing.
	Ignored []object.Key
	Author  Author
}

// Author is the user whose rights bound the rollout.
type Author struct {
	User   string
	Groups []string
}

// Phase says how a rollout stands. It is also the reason of its verdict.
type Phase string

// The phases. Completed and Aborted are final.
const (
	Progressing Phase = "Progressing"
	Paused      Phase = "Paused"
	Halted      Phase = "Halted"
	Completed   Phase = "Completed"
	Aborted     Phase = "Aborted"
)

// IsFinal is true for a rollout that will change nothing more.
func (p Phase) IsFinal() bool { return p == Completed || p == Aborted }

// Status is what the controller has recorded.
type Status struct {
	Phase              Phase
	Message            string
	ObservedGeneration int64
	// Version is the whole version that the canary got, and so the one for all.
	Version string
	// Wave counts from 1. SoakBegan is zero until all Shoots of that wave have finished.
	Wave      int
	SoakBegan time.Time
	// CanaryPassed is true once a running Shoot has been found healthy with the version, and no halt has followed.
	CanaryPassed bool
	// HaltedBy is the Shoot that has halted the rollout since that wave began. Resumes is Spec.Resumes as it was then.
	HaltedBy object.Key
	Resumes  int
	// Forbidden is Facts.Forbidden as of the last live look.
	Forbidden []object.Key
	// Upgraded counts the Shoots that have the version, of Selected.
	Upgraded, Selected int
}

// ErrSelector is the cause if a rollout's Shoots cannot be found because of its selector.
var ErrSelector = errors.New("spec.selector is no label selector")

// Facts is everything that Decide reads.
type Facts struct {
	Rollout Rollout
	// Shoots are those that the rollout selects or has upgraded, in the order of their keys.
	Shoots []Candidate
	// Forbidden are those among them that its author may not change.
	Forbidden []object.Key
	// Malformed has the text of an ErrSelector, if there is one.
	Malformed string
}

// Candidate is a Shoot with the versions of Kubernetes that its profile offers.
type Candidate struct {
	shoot.Shoot
	Offers shoot.Offers
}

// Decision is the outcome of the rule.
type Decision = object.Decision[Change]

// Change is one write that a rollout needs.
type Change interface{ isChange() }

type (
	// SetStatus fails if the rollout has been edited since, so a pause stops the changes that follow it.
	SetStatus struct {
		Rollout object.Meta
		Status  Status
	}
	// Upgrade gives a Shoot a version of Kubernetes and the record of that, unless the Shoot has changed.
	Upgrade struct {
		Shoot   object.Meta
		Version string
		Record  shoot.Upgrade
	}
)

func (SetStatus) isChange() {}
func (Upgrade) isChange()   {}
