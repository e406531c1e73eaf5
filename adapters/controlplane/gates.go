package controlplane

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// gate is the history of a feature gate. Its numbers are minor versions of Kubernetes.
type gate struct {
	since, lockedSince int
	lockedTo           bool
	// removedIn is 0 for a gate that the embedded release still has.
	removedIn int
	// flips are the minors in which its default changes. It starts as off.
	flips []int
	// needs are the gates that must be on while it is.
	needs []string
}

// chosenGates are the feature gates that a Shoot sets for one component.
type chosenGates map[string]bool

// isOn falls back on the gate's default in that minor.
func (c chosenGates) isOn(name string, minor int) bool {
	on, chosen := c[name]
	if chosen {
		return on
	}
	for _, flip := range gates[name].flips {
		if flip <= minor {
			on = !on
		}
	}
	return on
}

func (c chosenGates) check(path *field.Path, minor int) []problem {
	problems := checkSwitches(c, path, minor, gateProblem)
	if len(c) == 0 {
		return problems
	}
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		for _, needed := range gates[name].needs {
			if c.isOn(name, minor) && !c.isOn(needed, minor) {
				problems = append(problems, c.unmetNeed(path, name, needed))
			}
		}
	}
	return problems
}

// unmetNeed reports that a gate is on while one that it needs is off. It points at the one that the Shoot has set.
func (c chosenGates) unmetNeed(path *field.Path, name, needed string) problem {
	err := field.Invalid(path.Key(name), true, fmt.Sprintf("it needs %s, which is off; switch that on too", needed))
	if _, chosen := c[needed]; chosen {
		err = field.Invalid(path.Key(needed), false, fmt.Sprintf("%s is on and needs it; switch that off too", name))
	}
	return problem{err: err, cause: fmt.Sprintf("%s: %s needs %s", path, name, needed)}
}

func gateProblem(name string, on bool, minor int) string {
	why := problemIn(gates, name, on, minor)
	if why == "" && name == "MutatingAdmissionPolicy" && on && minor < 36 {
		// The embedded plugin waits for ever for an API version that these minors lack.
		return "it works on this Seed only from Kubernetes 1.36"
	}
	return why
}

// problemIn says why the table of gates does not let one be switched so in a minor. It returns "" if it does.
func problemIn(table map[string]gate, name string, on bool, minor int) string {
	g, known := table[name]
	switch {
	case !known || minor < g.since || g.removedIn != 0 && minor >= g.removedIn:
		return fmt.Sprintf("Kubernetes 1.%d has no such feature gate", minor)
	case g.lockedSince != 0 && minor >= g.lockedSince && on != g.lockedTo:
		return fmt.Sprintf("it is locked to %t in Kubernetes 1.%d", g.lockedTo, minor)
	}
	return ""
}
