// Package binding holds the rules that SecretBindings and CredentialsBindings share: credentials stay for as long
// as a binding holds them, and a binding stays for as long as a Shoot uses it.
//
//   - decide.go: when a binding is protected, and when it is released ([Decide]).
//   - marks.go: the labels and finalizers, here called marks, that bindings put on credentials and Quotas.
//   - quota.go: when a Quota may be deleted ([DecideQuota]).
//   - reference.go: the same for everything else that a Shoot names, such as its CloudProfile ([DecideReference]).
package binding

import (
	"slices"

	"github.com/espalier-project/espalier/domain/object"
)

// Binding is a Project's hold on credentials.
type Binding struct {
	object.Meta
	// Kind is object.SecretBinding or object.CredentialsBinding.
	Kind        object.Kind
	Credentials object.Ref
	Quotas      []object.Key
	Providers   []string
	// Shoots are those that name the binding, terminating ones included.
	Shoots []object.Key
}

// Ref returns the binding's kind and key.
func (b Binding) Ref() object.Ref { return object.Ref{Kind: b.Kind, Key: b.Key} }

// Targets returns the binding's credentials, then its Quotas.
func (b Binding) Targets() []object.Ref {
	return append([]object.Ref{b.Credentials}, object.Refs(object.Quota, b.Quotas)...)
}

// Holds is true while the binding needs its targets.
func (b Binding) Holds() bool { return b.Exists() && (!b.Terminating || len(b.Shoots) > 0) }

// MarksLike reports whether two bindings put the same marks on the same targets.
func (b Binding) MarksLike(other Binding) bool {
	return b.Kind == other.Kind &&
		slices.Equal(b.Targets(), other.Targets()) &&
		slices.Equal(b.Providers, other.Providers)
}

func (b Binding) refersTo(target object.Ref) bool { return slices.Contains(b.Targets(), target) }

// Target is an object that is marked while it is in use: credentials, a Quota, or something else that a Shoot names.
// The rules never see its data.
type Target struct {
	// Meta has its Key even if the target is absent.
	object.Meta
	Kind       object.Kind
	Labels     map[string]string
	Finalizers []string
}

// Ref returns the target's kind and key.
func (t Target) Ref() object.Ref { return object.Ref{Kind: t.Kind, Key: t.Key} }

// Facts is everything that Decide reads.
type Facts struct {
	Binding Binding
	// Targets has one entry for each of Binding.Targets.
	Targets []Target
	// Others are the other bindings, of both kinds and in any namespace, that
	// share a target. Decide reads them only when it releases Binding, and only those that still hold.
	Others []Binding
}

// Decision is the outcome of a rule about a binding.
type Decision = object.Decision[Change]

// Change is one write that a binding needs.
type Change interface{ isChange() }

type (
	// Protect adds the finalizer "gardener" to a binding or a Quota.
	Protect struct {
		Kind   object.Kind
		Object object.Meta
	}
	// Release removes the finalizer "gardener".
	Release struct {
		Kind   object.Kind
		Object object.Meta
	}
	// Mark changes a target's labels and finalizers. It fails unless the target
	// is still at From's revision, so that two bindings cannot overwrite each other's marks.
	Mark struct{ From, To Target }
)

func (Protect) isChange() {}
func (Release) isChange() {}
func (Mark) isChange()    {}
