package extension

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// Catalog says who serves what on one Seed.
type Catalog struct {
	Seed seed.Seed
	// Registrations are all of the garden's; Installations only the Seed's.
	Registrations []Registration
	Installations []Installation
}

// Server returns the primary registration for the resource, whose extension reconciles its objects, or an absent one.
func (c Catalog) Server(r Resource) Registration {
	return object.First(c.Registrations, func(candidate Registration) bool {
		return candidate.Serves(r) && !candidate.Traits[r].Secondary
	})
}

// Traits returns what the primary registration says about a resource.
func (c Catalog) Traits(r Resource) Traits { return c.Server(r).Traits[r] }

// InstallationOf returns a registration's oldest installation, or an absent one.
func (c Catalog) InstallationOf(r Registration) (oldest Installation) {
	for _, i := range c.Installations {
		if i.Registration == r.Key.Name && (!oldest.Exists() || i.Created.Before(oldest.Created)) {
			oldest = i
		}
	}
	return oldest
}

// Simulates reports whether the simulator answers the resource. It leaves alone
// what the operator has declared to run by hand.
func (c Catalog) Simulates(r Resource) bool {
	return c.Seed.Simulates(r.Type) && !slices.Contains(c.Seed.External, c.Server(r).Key.Name)
}

// Provides reports whether Espalier's own provider answers the resource. It gives way to the simulator and to any
// registration.
func (c Catalog) Provides(r Resource) bool {
	return slices.Contains(ProviderKinds(), r.Kind) && slices.Contains(c.Seed.Provided, r.Type) &&
		!c.Simulates(r) && !c.Server(r).Exists()
}

// Enabled returns the sorted types of Extension that are switched on: those that are true in choices, and those
// that are missing from choices and for whose traits automatic is true.
func (c Catalog) Enabled(choices map[string]bool, automatic func(Traits) bool) []string {
	enabled := map[string]bool{}
	for _, registration := range c.Registrations {
		for resource, traits := range registration.Traits {
			if resource.Kind == Extension && automatic(traits) {
				enabled[resource.Type] = true
			}
		}
	}
	maps.Copy(enabled, choices)
	maps.DeleteFunc(enabled, func(_ string, on bool) bool { return !on })
	return slices.Sorted(maps.Keys(enabled))
}

// Unready says why objects of the resource would get no answer, or returns "" if they would.
func (c Catalog) Unready(r Resource) string {
	server := c.Server(r)
	name := server.Key.Name
	switch {
	case c.Simulates(r), c.Provides(r):
		return ""
	case !server.Exists():
		return fmt.Sprintf("no ControllerRegistration serves %s", r)
	case c.runsElsewhere(name):
		return ""
	default:
		if why := c.InstallationOf(server).unready(); why != "" {
			return fmt.Sprintf("extension %q, which serves %s, is not ready on Seed %q: %s", name, r, c.Seed.Name(), why)
		}
		return ""
	}
}

// MustWork is false for an installation whose conditions do not matter, because its extension runs elsewhere or is
// being removed.
func (c Catalog) MustWork(i Installation) bool {
	return !c.runsElsewhere(i.Registration) && !i.isLeaving()
}

// runsElsewhere is true for an extension that is run by hand, or has nothing to deploy.
func (c Catalog) runsElsewhere(registration string) bool {
	deploysNothing := func(r Registration) bool { return r.Key.Name == registration && r.Deployment == "" }
	return slices.Contains(c.Seed.External, registration) || slices.ContainsFunc(c.Registrations, deploysNothing)
}

// isLeaving is true for an installation that is being deleted, once no object needs it. Until then it keeps working.
func (i Installation) isLeaving() bool {
	return i.Terminating && i.Condition(Required).Status != object.True
}

// unready says why the installation cannot serve objects, or returns "".
func (i Installation) unready() string {
	if !i.Exists() || i.isLeaving() {
		return "it is not installed"
	}
	c := i.Lacks()
	if c.Type != "" && (c.Type != Valid || i.Condition(Installed).Status != object.True) {
		return cmp.Or(c.Message, "it is being installed")
	}
	return ""
}

// Lacks returns the first condition that is not as it should be, or an absent one. A chart
// that is invalid comes last if an earlier one is installed, because that goes on running.
func (i Installation) Lacks() object.Condition {
	valid := i.Condition(Valid)
	wanted := []object.Condition{
		{Type: Installed, Status: object.True},
		{Type: Healthy, Status: object.True},
		{Type: Progressing, Status: object.False},
	}
	for _, want := range wanted {
		c := i.Condition(want.Type)
		if c.Status == want.Status {
			continue
		}
		if want.Type == Installed && valid.Status == object.False {
			return valid
		}
		c.Type = want.Type
		return c
	}
	if valid.Status == object.False {
		return valid
	}
	return object.Condition{}
}
