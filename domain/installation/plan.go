package installation

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Planned is the reason of the verdict on a Seed's installations.
const Planned object.Reason = "Planned"

// Demand is everything that Plan reads about one Seed.
type Demand struct {
	extension.Catalog
	Shoots []shoot.Shoot
	// Backups are the kinds and types of the Seed's BackupBuckets and BackupEntries.
	Backups []extension.Resource
	// Deselected names the registrations whose seedSelector does not match the Seed.
	Deselected []string
	// Outdated names the installations whose references or hashes no longer match.
	Outdated []string
	// Busy names installations for which the Seed may hold objects, whatever their condition Required says.
	Busy []string
}

// Plan gives a Seed the installations that it needs, and takes the others away.
func Plan(d Demand) Decision {
	if !d.Seed.Exists() {
		return deleteOrphans(d.Installations)
	}
	plan := object.Because[Change](Planned, "The Seed gets the installations that it needs, and no others.")
	needs := d.needs()
	var wanted []object.UID
	for _, r := range d.Registrations {
		current := d.InstallationOf(r)
		if d.wants(r, needs) {
			wanted = append(wanted, current.UID)
		} else if !current.Exists() || d.mayDelete(current) {
			continue
		}
		plan.Changes = append(plan.Changes, d.installOrUpdate(r, current)...)
	}
	for _, i := range d.Installations {
		if !slices.Contains(wanted, i.UID) && !i.Terminating && d.mayDelete(i) {
			plan.Changes, plan.Confirm = append(plan.Changes, Delete{Installation: i.Meta}), true
		}
	}
	return plan
}

// deleteOrphans deletes installations that were created just as their Seed was deleted, and would block the deletion
// of their registrations for ever. One with a finalizer may be installed, so it waits for its Seed to return.
func deleteOrphans(orphans []extension.Installation) Decision {
	plan := object.Because[Change](object.Gone, "The Seed does not exist.")
	for _, i := range orphans {
		if !i.Protected && !i.Terminating {
			plan.Changes, plan.Confirm = append(plan.Changes, Delete{Installation: i.Meta}), true
		}
	}
	return plan
}

// needs returns the kinds and types that the Seed and its Shoots need. One that no registration serves is no error
// here: it holds up only the Shoots that need it.
func (d Demand) needs() []extension.Resource {
	needs, s := slices.Clone(d.Backups), d.Seed
	add := func(of string, kinds ...extension.Kind) {
		for _, kind := range kinds {
			needs = append(needs, extension.Resource{Kind: kind, Type: of})
		}
	}
	if !s.Terminating {
		add(s.Provider, extension.ControlPlane, extension.Infrastructure, extension.Worker)
		add(s.DNS.Provider, extension.DNSRecord)
		for _, enabled := range d.Enabled(s.Extensions, func(t extension.Traits) bool { return t.ForSeeds }) {
			add(enabled, extension.Extension)
		}
	}
	if len(d.Shoots) > 0 {
		add(s.Provider, extension.ControlPlane)
		add(s.BackupProvider, extension.BackupBucket, extension.BackupEntry)
	}
	distinct := map[extension.Resource]bool{}
	for _, hosted := range d.Shoots {
		for _, order := range hosted.Orders(d.Catalog) {
			if !distinct[order.Resource] {
				distinct[order.Resource], needs = true, append(needs, order.Resource)
			}
		}
	}
	return slices.DeleteFunc(needs, d.Simulates)
}

func (d Demand) wants(r extension.Registration, needs []extension.Resource) bool {
	byPolicy := r.Policy == extension.Always && !d.Seed.Terminating ||
		r.Policy == extension.AlwaysExceptNoShoots && len(d.Shoots) > 0
	return (r.Serves(needs...) || byPolicy && !r.Terminating) && !slices.Contains(d.Deselected, r.Key.Name)
}

// mayDelete is true once the Seed has reported Required=False for the installation. A Seed that is being deleted
// may never report: if no process has served it, or the registration is gone, nothing waits for that.
func (d Demand) mayDelete(i extension.Installation) bool {
	registered := slices.ContainsFunc(d.Registrations, func(r extension.Registration) bool {
		return r.Key.Name == i.Registration
	})
	noReportComes := d.Seed.Terminating && (!registered || d.Seed.Status.Operator.ID == "")
	notRequired := i.Condition(extension.Required).Status == object.False
	return !slices.Contains(d.Busy, i.Key.Name) && (notRequired || noReportComes)
}

// installOrUpdate protects what an installation refers to before it creates one.
func (d Demand) installOrUpdate(r extension.Registration, current extension.Installation) []Change {
	switch {
	case r.Terminating, current.Terminating:
		return nil
	case current.Exists() && slices.Contains(d.Outdated, current.Key.Name):
		return []Change{Put{Installation: current}}
	case current.Exists():
		return nil
	}
	var changes []Change
	if !d.Seed.Protected && !d.Seed.Terminating {
		changes = append(changes, Protect{Kind: object.Seed, Of: d.Seed.Meta})
	}
	if !r.Protected {
		changes = append(changes, Protect{Kind: object.ControllerRegistration, Of: r.Meta})
	}
	key := object.Key{Name: Name(r.Key.Name, d.Seed.Name())}
	created := extension.Installation{Meta: object.Meta{Key: key}, Seed: d.Seed.Name(), Registration: r.Key.Name}
	return append(changes, Put{Installation: created})
}

// Name returns the name of a registration's installation on a Seed. It is derived, so
// that there cannot be two, and short enough to be part of a namespace's name.
func Name(registration string, on seed.Name) string {
	const room = 44
	sum := sha256.Sum256([]byte(registration + "/" + string(on)))
	return fmt.Sprintf("%s-%x", strings.TrimRight(registration[:min(len(registration), room)], "-"), sum[:4])
}
