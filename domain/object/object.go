// Package object holds the values that every subject of the domain shares:
// identities (object.go), conditions (condition.go), the shape of a decision and its events (decision.go), and
// reports of lasting failures (trouble.go). It has no rules of its own.
package object

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

// Kind is the kind of an API object, spelt as on the wire.
type Kind string

// The kinds that the rules speak about.
const (
	Project                Kind = "Project"
	Namespace              Kind = "Namespace"
	SecretBinding          Kind = "SecretBinding"
	CredentialsBinding     Kind = "CredentialsBinding"
	Secret                 Kind = "Secret"
	ConfigMap              Kind = "ConfigMap"
	InternalSecret         Kind = "InternalSecret"
	WorkloadIdentity       Kind = "WorkloadIdentity"
	Quota                  Kind = "Quota"
	ResourceQuota          Kind = "ResourceQuota"
	Shoot                  Kind = "Shoot"
	BackupEntry            Kind = "BackupEntry"
	Seed                   Kind = "Seed"
	ControllerRegistration Kind = "ControllerRegistration"
	ControllerDeployment   Kind = "ControllerDeployment"
	ControllerInstallation Kind = "ControllerInstallation"
	CloudProfile           Kind = "CloudProfile"
	NamespacedCloudProfile Kind = "NamespacedCloudProfile"
	ExposureClass          Kind = "ExposureClass"
	Rollout                Kind = "Rollout"
)

// Key names an object within its kind. Cluster-scoped objects have no Namespace.
type Key struct {
	Namespace string
	Name      string
}

// String returns "namespace/name", or the name alone.
func (k Key) String() string {
	if k.Namespace == "" {
		return k.Name
	}
	return k.Namespace + "/" + k.Name
}

// Compare orders keys by namespace, then name.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Namespace, other.Namespace), cmp.Compare(k.Name, other.Name))
}

// Ref names an object of any kind.
type Ref struct {
	Kind Kind
	Key  Key
}

// String returns "Kind namespace/name".
func (r Ref) String() string { return string(r.Kind) + " " + r.Key.String() }

// Refs returns the keys as sorted references of one kind.
func Refs(kind Kind, keys []Key) []Ref {
	refs := make([]Ref, 0, len(keys))
	for _, key := range slices.SortedFunc(slices.Values(keys), Key.Compare) {
		refs = append(refs, Ref{Kind: kind, Key: key})
	}
	return refs
}

// UID tells an object from an earlier one of the same name.
type UID string

// Revision changes with every write to an object. A change that carries one
// fails if the object has moved on.
type Revision string

// Meta is what the rules know of any object. The zero value is an absent one.
type Meta struct {
	Key        Key
	UID        UID
	Revision   Revision
	Generation int64
	Created    time.Time
	// Terminating is true once deletion was requested.
	Terminating bool
	// Deleted is when deletion was requested.
	Deleted time.Time
	// Protected is true while the object carries the finalizer that Espalier sets on its kind.
	Protected bool
}

// Exists reports whether the object was found.
func (m Meta) Exists() bool { return m.UID != "" }

// Operator identifies one running Espalier process. It is what
// status.gardener of Seeds and Shoots records.
type Operator struct {
	// ID is new at every start.
	ID      string
	Name    string
	Version string
}

// Truthy reads a flag annotation as Gardener does.
func Truthy(value string) bool {
	yes, err := strconv.ParseBool(value)
	return err == nil && yes
}

// First returns the first item that matches, or the zero value, which stands for an absent one.
func First[T any](items []T, matches func(T) bool) (absent T) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i]
	}
	return absent
}

// Earlier returns the earlier of two times. The zero time stands for never, so it is later than any other.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Sooner returns the shorter of two waits. Zero stands for never, as in Decision.Again.
func Sooner(a, b time.Duration) time.Duration { return min(cmp.Or(a, b), cmp.Or(b, a)) }
