package machine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// maxChanges is how many changes one pass makes. See firstBatch.
const maxChanges = 200

// Report is what a Worker's status tells its Shoot.
type Report struct {
	// State is Processing, Succeeded or Error.
	State       shoot.State
	Description string
	// Misconfigured is true for an Error that only an edit of the Shoot can end.
	Misconfigured bool
	// Conditions are the checks that fail. Those that pass are absent.
	Conditions []object.Condition
}

func describe(m Machine) string {
	if m.Detail == "" {
		return fmt.Sprintf("Machine %s is %s.", m.Name, m.Phase)
	}
	return fmt.Sprintf("Machine %s is %s: %s", m.Name, m.Phase, m.Detail)
}

func (p *pass) conclude() Decision {
	batch := firstBatch(p.changes)
	if len(batch) < len(p.changes) {
		p.waitFor("The nodes are being changed.")
		p.lookAgain(recheckCluster) // The batch's writes bring the next pass sooner, unless they have no effect.
	}
	w, report := p.Worker, p.report()
	d := object.Because[Change](object.Reason(report.State), report.Description)
	if w.Request != nil || !report.equal(w.Report) || !p.inventory.equal(w.Inventory) {
		d.Changes = []Change{SetStatus{Inventory: p.inventory, Report: report}}
	}
	d.Changes = append(d.Changes, batch...)
	d.Again = p.again
	return d
}

// firstBatch keeps a pass over a thousand machines short. An eviction that a budget may refuse does not count, or the
// changes behind many of them would never be made.
func firstBatch(changes []Change) []Change {
	left := maxChanges
	for i, change := range changes {
		if left == 0 {
			return changes[:i]
		}
		if evict, is := change.(Evict); !is || evict.IgnoreBudgets {
			left--
		}
	}
	return changes
}

// report leaves an operation that has succeeded alone. What goes wrong after it shows in the conditions.
func (p *pass) report() Report {
	w, trouble := p.Worker, object.Excerpt(cmp.Or(p.obstacle, p.Failure))
	report := Report{State: shoot.Succeeded, Description: "Every pool has its machines."}
	switch {
	case w.Report.State == shoot.Succeeded && w.Request == nil && !w.Terminating:
		report.Description = w.Report.Description
	case trouble != "":
		report = Report{State: shoot.Error, Description: trouble, Misconfigured: p.misconfigured}
	case p.waitingFor != "":
		report = Report{State: shoot.Processing, Description: object.Excerpt(p.waitingFor)}
	case p.inventory.Hibernated:
		report.Description = "The Shoot hibernates, and has no machines."
	}
	for _, c := range p.failingChecks(trouble) {
		c, _ = object.Find(w.Report.Conditions, c.Type).Become(c, p.now)
		report.Conditions = append(report.Conditions, c)
	}
	return report
}

func (p *pass) failingChecks(trouble string) []object.Condition {
	var failing []object.Condition
	if p.Cluster.Unknown == "" || trouble != "" {
		unready := object.First(p.inventory.Machines, func(m Machine) bool { return m.Phase != Ready && !m.isLeaving() })
		if unready.Name != "" {
			trouble = cmp.Or(trouble, object.Excerpt(describe(unready)))
		}
	}
	switch {
	case p.isSimulated() && p.Worker.Simulation.Unhealthy:
		failing = append(failing, shoot.EveryNodeReady.Is(object.False, "Simulated", "This fault is simulated."))
	case trouble != "":
		failing = append(failing, shoot.EveryNodeReady.Is(object.False, "MachinesNotReady", trouble))
	}
	problem := p.Host.Problem
	degraded := object.First(p.inventory.Machines, func(m Machine) bool { return m.Phase == Ready && m.Detail != "" })
	if degraded.Name != "" {
		problem = cmp.Or(problem, fmt.Sprintf("On machine %s, %s", degraded.Name, degraded.Detail))
	}
	if problem != "" {
		failing = append(failing, shoot.SystemComponentsHealthy.Is(object.False, "ProgramFails", object.Excerpt(problem)))
	}
	return failing
}

func (r Report) equal(other Report) bool {
	sameOperation := r.State == other.State && r.Description == other.Description
	return sameOperation && r.Misconfigured == other.Misconfigured && slices.Equal(r.Conditions, other.Conditions)
}

func (i Inventory) equal(other Inventory) bool {
	sameRequest := i.Shoot == other.Shoot && i.Ranges == other.Ranges && i.Hibernated == other.Hibernated
	sameMachines := i.Simulated == other.Simulated && i.Made == other.Made && slices.Equal(i.Machines, other.Machines)
	return sameRequest && sameMachines && maps.Equal(i.Grown, other.Grown)
}
