package shoot

import (
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// APIServerAvailable is the condition of a Shoot whose API server answers.
const APIServerAvailable object.ConditionType = "APIServerAvailable"

// The reasons of APIServerAvailable.
const (
	HealthzRequestSucceeded object.Reason = "HealthzRequestSucceeded"
	HealthzRequestFailed    object.Reason = "HealthzRequestFailed"
	HealthzRequestError     object.Reason = "HealthzRequestError"
	APIServerDown           object.Reason = "APIServerDown"
)

const statusOK = 200

// Probe is the result of asking an API server for /healthz. The zero value
// means that there was none to ask.
type Probe struct {
	// StatusCode is that of the answer, if there was one.
	StatusCode int
	// Err is why there was no answer.
	Err error
}

// Care reports the probe as the Shoot's condition.
func Care(s Shoot, probe Probe, now time.Time) Decision {
	next := probe.condition()
	if next.Status == object.False && s.expectedToBeDown() {
		next.Status = object.Progressing
	}
	d := object.Because[Change](next.Reason, next.Message)
	if condition, changed := s.APIServer.Become(next, now); changed {
		d.Changes = []Change{SetCondition{Shoot: s.Meta, Condition: condition}}
	}
	return d
}

func (p Probe) condition() object.Condition {
	c := object.Condition{Type: APIServerAvailable, Status: object.False}
	switch {
	case p.Err != nil:
		c.Reason, c.Message = HealthzRequestFailed, fmt.Sprintf("The API server did not answer /healthz: %v", p.Err)
	case p.StatusCode == 0:
		c.Reason, c.Message = APIServerDown, "The Shoot has no API server."
	case p.StatusCode != statusOK:
		c.Reason, c.Message = HealthzRequestError, fmt.Sprintf("The API server answered /healthz with status %d.", p.StatusCode)
	default:
		c.Status, c.Reason, c.Message = object.True, HealthzRequestSucceeded, "The API server is healthy."
	}
	return c
}

// expectedToBeDown is true while an operation that is going well explains a failed check.
func (s Shoot) expectedToBeDown() bool {
	op := s.Status.Operation
	unfinished := s.nextType() != Reconcile && op.State != Failed
	return unfinished || op.State == Processing && len(s.Status.Errors) == 0
}
