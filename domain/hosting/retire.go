package hosting

import (
	"fmt"

	"github.com/espalier-project/espalier/domain/object"
)

// retire takes away a Seed that was made from a Shoot, once it hosts nothing.
func retire(f Facts) Decision {
	if len(f.Guests) > 0 {
		guests := object.Refs(object.Shoot, f.Guests)
		message := fmt.Sprintf("Seed %q takes no more Shoots, and stays until these are deleted: %v.", f.Seed.Name(), guests)
		d := f.warn(Deletion, object.Excerpt(message))
		d.Verdict.Blockers = guests
		if !f.Seed.Hidden {
			hidden := f.Seed
			hidden.Hidden = true
			d.Changes = []Change{PutSeed{Seed: hidden}}
		}
		return f.withKubeconfig(d)
	}
	d := object.Because[Change](Deletion, fmt.Sprintf("Seed %q is being deleted.", f.Seed.Name()))
	if !f.Seed.Terminating {
		d.Changes = []Change{DeleteSeed{Seed: f.Seed.Meta}}
	}
	for _, i := range f.Installations {
		d.Verdict.Blockers = append(d.Verdict.Blockers, object.Ref{Kind: object.ControllerInstallation, Key: i.Key})
		if f.Seed.Terminating && f.clusterIsLost() {
			d.Changes = append(d.Changes, Abandon{Installation: i})
		}
	}
	d.Confirm = len(d.Changes) > 0
	return f.withKubeconfig(d)
}

// clusterIsLost is true if the Seed's cluster does not answer and is to be destroyed anyway.
func (f Facts) clusterIsLost() bool {
	toBeDestroyed := f.Shoot.Terminating || f.Shoot.UID != f.Seed.Owner
	return toBeDestroyed && (f.Shoot.Status.Hibernated || f.Seed.IsSilent())
}
