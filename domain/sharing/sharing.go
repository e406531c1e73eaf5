// Package sharing holds the rule for what reaches a Shoot's namespace on its Seed: copies of
// its spec.resources, of its provider's credentials and of those for DNS, and its SSH keys.
// The rule is [Decide], in decide.go.
package sharing

import (
	"errors"

	"github.com/espalier-project/espalier/domain/object"
)

// ErrGone marks a copy that failed because its original, or the namespace that it goes to, does not exist.
var ErrGone = errors.New("it is gone")

// Facts is what Decide reads besides the Shoot and its orders. A read that fails gives no facts.
type Facts struct {
	// Namespace is the Shoot's on the Seed.
	Namespace object.Meta
	// References are the entries of spec.resources.
	References []Reference
	// Copies are those that earlier passes have made of References.
	Copies []Stored
	// Binding is the one that a Shoot with workers names, if any. Credentials are zero unless it exists.
	Binding, Credentials object.Ref
	// WantsSSH is true for a Shoot whose workers are to be reachable by SSH.
	WantsSSH bool
	// AnonymousDNS is true where a record needs no credentials, as on a fake Seed.
	AnonymousDNS bool
}

// Reference is one entry of a Shoot's spec.resources.
type Reference struct {
	Name       string
	APIVersion string
	Target     object.Ref
}

// Stored is a Secret or ConfigMap on the Seed.
type Stored struct {
	Kind object.Kind
	object.Meta
}

// Purpose says what a copy is for.
type Purpose int

// The purposes.
const (
	ForReference Purpose = iota
	ForProvider
	ForDNS
)

// Change is one write to the Seed.
type Change interface{ isChange() }

type (
	// Copy gives an object on the Seed the data of one in the garden, unless it has it.
	// If From has no name, the copy is empty.
	Copy struct {
		From, To object.Ref
		Purpose  Purpose
	}
	// Prune deletes a copy, if it is still as it was seen.
	Prune struct{ Copy Stored }
	// EnsureSSHKeys creates the key pair in a namespace that has none. It never replaces a key.
	EnsureSSHKeys struct {
		Namespace string
		// SavedFor is set for a Shoot that arrives from another Seed. Its machines trust the keys in its saved state.
		SavedFor object.Meta
		// HandedOver is true if that Seed has saved the state, so that a missing one is lost.
		HandedOver bool
	}
)

func (Copy) isChange()          {}
func (Prune) isChange()         {}
func (EnsureSSHKeys) isChange() {}
