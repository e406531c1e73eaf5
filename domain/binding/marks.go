package binding

import (
	"maps"
	"slices"
	"strings"

	"github.com/espalier-project/espalier/domain/object"
)

const (
	// ProviderLabelPrefix and a provider type make a label of bound credentials.
	ProviderLabelPrefix = "provider.shoot.gardener.cloud/"

	// LegacyFinalizer is what older Gardeners set for both kinds of binding.
	LegacyFinalizer = "gardener.cloud/gardener"
)

// ReferenceLabel returns the label that bindings of a kind put on their targets.
func ReferenceLabel(kind object.Kind) string {
	return "reference.gardener.cloud/" + strings.ToLower(string(kind))
}

// Finalizer returns the finalizer that bindings of a kind put on credentials.
func Finalizer(kind object.Kind) string {
	return "gardener.cloud/" + strings.ToLower(string(kind))
}

// IsBound reports whether an object with these labels is a binding's target.
func IsBound(labels map[string]string) bool {
	return labels[ReferenceLabel(object.SecretBinding)] != "" || labels[ReferenceLabel(object.CredentialsBinding)] != ""
}

// heldBy returns the target with b's marks added.
func (t Target) heldBy(b Binding) Target {
	t = t.clone()
	t.Labels[ReferenceLabel(b.Kind)] = "true"
	if t.Kind == object.Quota {
		return t
	}
	t.labelProviders(b)
	own := Finalizer(b.Kind)
	// The API refuses new finalizers on a terminating object.
	if !t.Terminating && !slices.Contains(t.Finalizers, own) {
		t.Finalizers = append(t.Finalizers, own)
	}
	if slices.Contains(t.Finalizers, own) {
		t.dropFinalizer(LegacyFinalizer)
	}
	return t
}

// afterRelease returns the target as it is to be once a binding of the given kind is released. holders are the
// bindings that still refer to it.
func (t Target) afterRelease(holders []Binding, kind object.Kind) Target {
	t = t.clone()
	// A terminating target takes no new finalizer. A holder that came too late to add its own relies on this one.
	lacksFinalizer := func(h Binding) bool { return !slices.Contains(t.Finalizers, Finalizer(h.Kind)) }
	inherited := t.Terminating && slices.ContainsFunc(holders, lacksFinalizer)
	if !slices.ContainsFunc(holders, func(h Binding) bool { return h.Kind == kind }) {
		delete(t.Labels, ReferenceLabel(kind))
		if !inherited {
			t.dropFinalizer(Finalizer(kind))
		}
	}
	if t.Terminating && len(holders) == 0 {
		t.dropFinalizer(Finalizer(object.SecretBinding))
		t.dropFinalizer(Finalizer(object.CredentialsBinding))
	}
	if t.Kind == object.Quota {
		return t
	}
	t.dropProviderLabels()
	legacyNeeded := false
	for _, holder := range holders {
		t.labelProviders(holder)
		legacyNeeded = legacyNeeded || !slices.Contains(t.Finalizers, Finalizer(holder.Kind))
	}
	if !legacyNeeded {
		t.dropFinalizer(LegacyFinalizer)
	}
	return t
}

func (t *Target) labelProviders(b Binding) {
	// A WorkloadIdentity names its provider itself.
	if t.Kind == object.WorkloadIdentity {
		t.dropProviderLabels()
		return
	}
	for _, provider := range b.Providers {
		t.Labels[ProviderLabelPrefix+provider] = "true"
	}
}

func (t *Target) dropProviderLabels() {
	maps.DeleteFunc(t.Labels, func(label, _ string) bool { return strings.HasPrefix(label, ProviderLabelPrefix) })
}

func (t *Target) dropFinalizer(finalizer string) {
	t.Finalizers = slices.DeleteFunc(t.Finalizers, func(f string) bool { return f == finalizer })
}

func (t Target) clone() Target {
	labels := map[string]string{}
	maps.Copy(labels, t.Labels)
	t.Labels, t.Finalizers = labels, slices.Clone(t.Finalizers)
	return t
}

func mark(from, to Target) []Change {
	if !from.Exists() || maps.Equal(from.Labels, to.Labels) && slices.Equal(from.Finalizers, to.Finalizers) {
		return nil
	}
	return []Change{Mark{From: from, To: to}}
}
