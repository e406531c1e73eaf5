// Package tenant holds the rules of a garden that a team shares.
//
//   - tenant.go: what each Project may take of the host ([Limits]).
//   - storage.go: how much it may store in the garden ([Ledger]).
//   - networks.go: what its API servers and pods may call ([Networks]).
//   - address.go: which API server a caller of the shared port reaches ([Address]).
//   - login.go: the credentials that the garden's admin issues ([Login]).
package tenant

import (
	"fmt"
	"slices"

	"github.com/espalier-project/espalier/domain/shoot"
)

// Limits keep Projects from hurting each other. The zero value is for a garden that is not shared, and limits nothing.
type Limits struct {
	Shared bool
	// Storage is in bytes.
	Storage       PerProject
	ControlPlanes PerProject
	// NodeProjects are those whose Shoots get real nodes, which have no limits of processor time, memory or disk.
	NodeProjects []string
	// Reachable are the private networks that every Project may call all the same.
	Reachable []Network
}

// PerProject is a limit, with the Projects that have another.
type PerProject struct {
	Default    int64
	Exceptions map[string]int64
}

// Of returns a Project's limit.
func (p PerProject) Of(project string) int64 {
	if own, has := p.Exceptions[project]; has {
		return own
	}
	return p.Default
}

// NoRoom says why a control plane may not start beside those that run, or returns "". The limit is raised by spare.
func (l Limits) NoRoom(id shoot.TechnicalID, running []shoot.TechnicalID, spare int64) string {
	project := id.Project()
	var count int64
	for _, other := range running {
		if other != id && other.Project() == project {
			count++
		}
	}
	if limit := l.ControlPlanes.Of(project); l.Shared && count >= limit+spare {
		const format = "Project %s runs its limit of %d control planes, which --project-control-planes sets"
		return fmt.Sprintf(format, project, limit)
	}
	return ""
}

// NoNodes says why a Shoot gets no real nodes, or returns "".
func (l Limits) NoNodes(id shoot.TechnicalID) string {
	project := id.Project()
	if !l.Shared || slices.Contains(l.NodeProjects, project) {
		return ""
	}
	const format = "Project %s gets no real nodes in this shared garden; its operator can allow them with --node-projects"
	return fmt.Sprintf(format, project)
}
