package rotation

import (
	"fmt"
	"slices"
	"time"
)

// ID names a key after the second in which its rotation began. A cluster's first keys have 0. Each key carries its
// ID, so the keys alone say how far a rotation is, after a crash, a restore or a move alike.
type ID int64

// Ends reports whether the rotation's completion ends a credential that was issued at a time.
func (id ID) Ends(issued time.Time) bool { return id != 0 && ID(issued.Unix()) <= id }

// Stage is one step in the replacement of a key. Every component must have taken a stage before the next begins, or
// replicas would refuse each other's certificates, tokens or data.
type Stage int

// The stages, in their order.
const (
	// Trust makes the new key. It is accepted, and nothing uses it yet.
	Trust Stage = iota + 1
	// Use has the new key sign or encrypt. The old ones are still accepted.
	Use
	// Retire removes the old keys.
	Retire
)

// Change takes a control plane's keys to a stage. Those whose ID is 0 stay as they are.
type Change struct {
	Stage                                 Stage
	CAs, ServiceAccountKey, EncryptionKey ID
}

// IsEmpty is true if the change concerns no key.
func (c Change) IsEmpty() bool { return c == Change{Stage: c.Stage} }

// Key is one of the keys that a cluster has for one purpose.
type Key[Material any] struct {
	ID       ID
	Material Material
}

// Advance returns the keys once the one with the ID has reached a stage. All keys in the list are accepted, and the
// first is in use. It never takes a key back to an earlier stage, so an operation may repeat its steps.
func Advance[M any](keys []Key[M], id ID, stage Stage, generate func() (M, error)) ([]Key[M], error) {
	// A later rotation's key is in use if the garden has been restored to a time before that rotation.
	if id == 0 || keys[0].ID > id {
		return keys, nil
	}
	i := slices.IndexFunc(keys, func(k Key[M]) bool { return k.ID == id })
	switch {
	case i < 0 && stage == Trust:
		material, err := generate()
		return append(slices.Clone(keys), Key[M]{ID: id, Material: material}), err
	case i < 0, i > 0 && stage == Retire:
		return nil, fmt.Errorf("the key of rotation %d has not been through the earlier stages", id)
	case stage == Use:
		return slices.Concat(keys[i:i+1], keys[:i], keys[i+1:]), nil
	case stage == Retire:
		return keys[:1], nil
	}
	return keys, nil
}
