// Package managed holds the rules for ManagedResources: sets of manifests that
// extensions want applied to a Seed or a Shoot, kept in that state, and removed again.
//
//   - decide.go: whether to work on a ManagedResource, and which objects to apply or delete ([Decide]).
//   - conclude.go: which objects are spared, and the status that follows from a pass ([Conclude]).
//   - kinds.go: what happens with the kinds that Gardener's Seeds serve, and others may not.
//   - token.go: when an extension's token for a Shoot is replaced. garbage.go: which Secrets it has superseded.
package managed

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/espalier-project/espalier/domain/object"
)

// Class says which cluster a ManagedResource is for. Any class but these two is somebody else's.
type Class string

// The classes.
const (
	ForShoot Class = ""
	ForSeed  Class = "seed"
)

// The conditions of a ManagedResource.
const (
	Applied     object.ConditionType = "ResourcesApplied"
	Healthy     object.ConditionType = "ResourcesHealthy"
	Progressing object.ConditionType = "ResourcesProgressing"
)

// Resource is a ManagedResource.
type Resource struct {
	object.Meta
	Class Class
	// Ignored ones are left as they are, until they are deleted.
	Ignored bool
	// KeepObjects leaves the objects behind when it is deleted.
	KeepObjects bool
	Status      Status
}

// Status is that of a ManagedResource.
type Status struct {
	ObservedGeneration int64
	// Checksum is that of the manifests that the conditions are about.
	Checksum string
	// Inventory is every object that may exist because of it.
	Inventory  []ID
	Conditions []object.Condition
}

// ID names an object in the target cluster.
type ID struct {
	Group, Version, Kind string
	Key                  object.Key
}

// String returns "Kind namespace/name".
func (id ID) String() string { return id.Kind + " " + id.Key.String() }

// Is reports whether two IDs name the same object. It ignores the API version, since all serve the same objects.
func (id ID) Is(other ID) bool {
	other.Version = id.Version
	return id == other
}

// Manifest is one object as it is to be.
type Manifest struct {
	ID ID
	// JSON is the whole object.
	JSON []byte
	// Released objects are no longer ours: they are neither applied nor deleted.
	Released bool
}

// Object is an object of the target cluster as observed. The zero value is an absent one.
type Object struct {
	object.Meta
	ID ID
	// Owner is the ManagedResource that last applied it.
	Owner object.Key
	// Keep is true if it is annotated to outlive its ManagedResource.
	Keep bool
	// Populated is true for a CRD that has objects.
	Populated bool
	// Unhealthy says why the object is unhealthy, and RollingOut why its rollout is not over. Either may be empty.
	Unhealthy, RollingOut string
}

// Lacks returns why a condition is not as it should be, or the zero Verdict if it is.
func (r Resource) Lacks(t object.ConditionType) object.Verdict {
	c, good := object.Find(r.Status.Conditions, t), object.True
	if t == Progressing {
		good = object.False
	}
	switch {
	case !r.Exists():
		return object.Verdict{Reason: "MissingManagedResource", Message: "There is no ManagedResource yet."}
	case r.Status.ObservedGeneration != r.Generation || c.Status == "":
		message := fmt.Sprintf("ManagedResource %s has not been applied yet.", r.Key)
		return object.Verdict{Reason: "OutdatedStatus", Message: message}
	case c.Status != good:
		message := fmt.Sprintf("ManagedResource %s: %s", r.Key, c.Message)
		return object.Verdict{Reason: cmp.Or(c.Reason, ApplyFailed), Message: message}
	}
	return object.Verdict{}
}

// RunsPods reports whether any of its objects needs a node.
func (r Resource) RunsPods() bool {
	return slices.ContainsFunc(r.Status.Inventory, func(id ID) bool {
		return slices.Contains([]string{"Deployment", "StatefulSet", "ReplicaSet", "Job", "Pod"}, id.Kind)
	})
}

// Decision is the outcome of a rule about a ManagedResource.
type Decision = object.Decision[Change]

// Change is one write to a ManagedResource.
type Change interface{ isChange() }

type (
	// Protect adds the finalizer.
	Protect struct{ Resource Resource }
	// Release removes it.
	Release struct{ Resource Resource }
	// SetStatus writes the status.
	SetStatus struct {
		Resource Resource
		Status   Status
	}
)

func (Protect) isChange()   {}
func (Release) isChange()   {}
func (SetStatus) isChange() {}
