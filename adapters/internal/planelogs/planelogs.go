// Package planelogs reads the logs of a control plane: from the files of processes, or from pods.
package planelogs

import (
	"github.com/espalier-project/espalier/domain/shoot"
)

// Audit stands in a component's place for kube-apiserver's audit log.
const Audit shoot.Component = "audit"

// Names returns those of all logs that a control plane can have.
func Names() []shoot.Component { return append(shoot.AllComponents(), Audit) }

// Request asks for one log.
type Request struct {
	// Name must be one of Names.
	Name shoot.Component
	// Follow goes on with new lines until the context ends.
	Follow bool
}

// AbsentError says why there is no such log. Nothing has been written when it is returned.
type AbsentError string

func (e AbsentError) Error() string { return string(e) }
