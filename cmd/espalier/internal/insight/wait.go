package insight

import (
	"cmp"
	"fmt"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Goal is what a user can wait for a Shoot to be.
type Goal string

// The goals.
const (
	Ready      Goal = "ready"
	Hibernated Goal = "hibernated"
	Deleted    Goal = "deleted"
)

// Progress says how far a Shoot is from a goal. The zero value is for one that has reached it.
type Progress struct {
	// Lacks is what keeps the Shoot from the goal.
	Lacks string
	// Hopeless is true if waiting longer cannot help. Failed is true if a failed operation is the cause.
	Hopeless, Failed bool
	// Operating is true if Lacks describes an operation that goes on.
	Operating bool
}

// ProgressOf goes by the Shoot's status alone. awaited is the UID that it had when the wait began.
func (g Goal) ProgressOf(s shoot.Shoot, awaited object.UID) Progress {
	op := s.Status.Operation
	gone := !s.Exists() || s.UID != awaited
	observed := s.Status.ObservedGeneration == s.Generation
	switch {
	case gone && g == Deleted:
		return Progress{}
	case gone:
		return Progress{Lacks: "it does not exist", Hopeless: true}
	case s.Terminating && g != Deleted:
		return Progress{Lacks: "it is being deleted", Hopeless: true}
	case !s.Terminating && g == Deleted:
		return Progress{Lacks: "nobody has deleted it"}
	case observed && op.State == shoot.Failed:
		return Progress{Lacks: op.Description, Hopeless: true, Failed: true}
	case op.State == shoot.Pending, observed && op.State != shoot.Succeeded:
		lacks := fmt.Sprintf("%s %s: %s", cmp.Or(op.Type, shoot.Create), op.State, op.Description)
		return Progress{Lacks: lacks, Operating: true}
	case !observed:
		return Progress{Lacks: "no operation has begun for its latest change"}
	case g != Deleted && s.Destination != "":
		return Progress{Lacks: cmp.Or(s.ReportedObstacleToMove(), "it is about to move")}
	case g != Deleted && s.WantsData():
		return Progress{Lacks: "it is about to be restored"}
	case g == Deleted:
		return Progress{Lacks: "it still has finalizers"}
	case g == Ready && s.Status.Hibernated && s.Hibernation.WakesOnRequest():
		return Progress{Lacks: "it sleeps until a user sends it a request"}
	case g == Ready && s.Status.Hibernated:
		return Progress{Lacks: "it is hibernated"}
	case g == Hibernated && !s.Status.Hibernated:
		return Progress{Lacks: "it is not set to hibernate"}
	}
	return Progress{}
}
