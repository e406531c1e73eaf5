// Package hosting holds the rules for Shoots that become Seeds, and so host
// other Shoots. A guest is a Shoot that runs on such a Seed.
//
//   - hosting.go: which rule applies ([Decide]), and keeping the Seed's kubeconfig valid.
//   - options.go: reading the annotation use-as-seed ([ParseOptions]).
//   - register.go: when the Seed is created, and with what spec.
//   - retire.go: when the Seed is deleted.
package hosting

import (
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// The reasons of verdicts. The first two are also those of Warning events.
const (
	Registration object.Reason = "SeedRegistration"
	Deletion     object.Reason = "SeedDeletion"
	NotASeed     object.Reason = "NotASeed"
)

// The kubeconfig is looked at this often, and renewed long before its end.
const kubeconfigCheckPeriod = time.Hour

// Facts is everything that Decide reads about one name in namespace garden.
type Facts struct {
	Shoot shoot.Shoot
	// Seed and Secret have the Shoot's name, whoever has made them. Parent is the Seed that hosts the Shoot.
	Seed, Parent seed.Seed
	Secret       Secret
	// Guests are the Shoots on Seed, and Installations its extensions.
	Guests        []object.Key
	Installations []extension.Installation
	// Access is the Shoot's, if it has a control plane.
	Access shoot.Access
}

// Secret is the one with a Seed's kubeconfig.
type Secret struct {
	object.Meta
	// Owner is the Shoot for which it was made, if any.
	Owner object.UID
}

// Decision is the outcome of a rule about a Shoot's Seed.
type Decision = object.Decision[Change]

// Change is one write to the garden.
type Change interface{ isChange() }

type (
	// ShareAccess gives the Secret a kubeconfig for the Shoot, unless it has one that is good for long.
	ShareAccess struct {
		Shoot, Secret object.Meta
		Access        shoot.Access
	}
	// PutSeed creates the Seed or, if its Meta is that of a stored one, updates it.
	PutSeed struct{ Seed seed.Seed }
	// DeleteSeed asks for its deletion, which removes its extensions first.
	DeleteSeed struct{ Seed object.Meta }
	// DeleteSecret deletes the kubeconfig.
	DeleteSecret struct{ Secret object.Meta }
	// Abandon deletes an installation and removes its finalizer, without uninstalling anything.
	Abandon struct{ Installation extension.Installation }
)

func (ShareAccess) isChange()  {}
func (PutSeed) isChange()      {}
func (DeleteSeed) isChange()   {}
func (DeleteSecret) isChange() {}
func (Abandon) isChange()      {}

// Decide says what the Seed of a Shoot's name needs.
func Decide(f Facts) Decision {
	s := f.Shoot
	wanted := s.WantsToBeSeed() && !s.Terminating
	switch {
	case f.Seed.Owner != "" && (!wanted || f.Seed.Owner != s.UID):
		return retire(f)
	case wanted:
		return register(f)
	case s.Exists() && f.Secret.Owner == s.UID && len(f.Guests) == 0:
		d := object.Because[Change](Deletion, "The Seed is gone, and its kubeconfig follows.")
		d.Changes, d.Confirm = []Change{DeleteSecret{Secret: f.Secret.Meta}}, true
		return d
	}
	return object.Because[Change](NotASeed, "The Shoot is not to be a Seed.")
}

// Failure tells the Shoot's owner that a decision could not be carried out.
func Failure(f Facts, d Decision, err error) Decision {
	return f.warn(d.Verdict.Reason, err.Error())
}

func (f Facts) warn(reason object.Reason, message string) Decision {
	d := object.Because[Change](reason, message)
	if f.Shoot.Exists() {
		d.Events = []object.Event{object.Warning(object.Shoot, f.Shoot.Meta, reason, message)}
	}
	return d
}

// withKubeconfig puts the renewal of the Seed's kubeconfig before the decision's changes, so that the Seed stays
// reachable for as long as it exists.
func (f Facts) withKubeconfig(d Decision) Decision {
	ownSecret := !f.Secret.Exists() || f.Secret.Owner == f.Shoot.UID
	ownSeed := !f.Seed.Exists() || f.Seed.Owner == f.Shoot.UID
	if ownSecret && ownSeed && f.Access.URL != "" {
		share := ShareAccess{Shoot: f.Shoot.Meta, Secret: f.Secret.Meta, Access: f.Access}
		d.Changes = append([]Change{share}, d.Changes...)
	}
	d.Again = kubeconfigCheckPeriod
	return d
}
