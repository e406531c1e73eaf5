package binding

import (
	"fmt"
	"slices"
	"strings"

	"github.com/espalier-project/espalier/domain/object"
)

// Both finalizers are Gardener's, so each program releases what the other has protected.
const (
	// gardenerFinalizer is on every profile and ExposureClass, and on a Shoot or a Seed until it has been torn down.
	gardenerFinalizer = "gardener"
	// referenceFinalizer is on a Secret, ConfigMap or WorkloadIdentity only while something names it.
	referenceFinalizer = "gardener.cloud/reference-protection"
)

// A message names no more holders than this. A CloudProfile may have thousands.
const maxNamedHolders = 10

// ReferenceFacts is everything that DecideReference reads.
type ReferenceFacts struct {
	// Object is a CloudProfile, NamespacedCloudProfile, ExposureClass, Secret, ConfigMap or WorkloadIdentity.
	// It may also be a Shoot, Seed or ControllerDeployment, on which Gardener may have left a finalizer.
	Object Target
	// Holders are the objects that name it, terminating ones included.
	Holders []object.Ref
	// Outdated is true for a NamespacedCloudProfile whose status is not what its spec and its parent give.
	Outdated bool
}

// MergeProfile writes the status of a NamespacedCloudProfile: its parent's spec with its own additions.
type MergeProfile struct{ Profile object.Meta }

func (MergeProfile) isChange() {}

// DecideReference keeps an object for as long as a Shoot or another holder names it.
func DecideReference(f ReferenceFacts) Decision {
	o := f.Object
	switch o.Kind {
	case object.Shoot, object.Seed, object.ControllerDeployment:
		return releaseHolder(o)
	}
	finalizer := finalizerOfReferenced(o.Kind)
	held := len(f.Holders) > 0
	switch {
	case !o.Exists(), o.Terminating && !slices.Contains(o.Finalizers, finalizer):
		return object.Because[Change](object.Gone, fmt.Sprintf("The %s is gone.", o.Kind))
	case o.Terminating && held:
		return awaitHolders(f)
	case !o.Terminating && (held || finalizer == gardenerFinalizer):
		return protectReferenced(f, finalizer)
	default:
		d := object.Because[Change](Released, "Nothing names it.")
		d.Changes = mark(o, o.without(finalizer))
		d.Confirm = slices.Contains(o.Finalizers, finalizer)
		return d
	}
}

func finalizerOfReferenced(kind object.Kind) string {
	switch kind {
	case object.CloudProfile, object.NamespacedCloudProfile, object.ExposureClass:
		return gardenerFinalizer
	default:
		return referenceFinalizer
	}
}

func protectReferenced(f ReferenceFacts, finalizer string) Decision {
	o := f.Object
	d := object.Because[Change](Holding, "Nothing names it yet.")
	if len(f.Holders) > 0 {
		d.Verdict.Message = fmt.Sprintf("It is held by %s.", nameHolders(f.Holders))
	}
	if !slices.Contains(o.Finalizers, finalizer) {
		protected := o.clone()
		protected.Finalizers = append(protected.Finalizers, finalizer)
		d.Changes = mark(o, protected)
	}
	if f.Outdated {
		d.Changes = append(d.Changes, MergeProfile{Profile: o.Meta})
	}
	return d
}

func awaitHolders(f ReferenceFacts) Decision {
	o := f.Object
	message := fmt.Sprintf("The %s cannot be deleted while it is held by %s.", o.Kind, nameHolders(f.Holders))
	d := object.Because[Change](ResourceReferenced, message)
	d.Verdict.Blockers = f.Holders
	d.Events = []object.Event{object.Normal(o.Kind, o.Meta, ResourceReferenced, message)}
	if f.Outdated {
		d.Changes = []Change{MergeProfile{Profile: o.Meta}}
	}
	return d
}

// releaseHolder removes the finalizer that Gardener also puts on the holders themselves. Espalier never adds that one,
// because it releases an object when its last holder has gone. The change rests on the holder alone, and fails if
// that has changed, so it needs no confirmation.
func releaseHolder(holder Target) Decision {
	if !holder.Terminating || slices.Contains(holder.Finalizers, gardenerFinalizer) {
		return object.Because[Change](Holding, "It holds what it names.")
	}
	d := object.Because[Change](Released, "It no longer needs what it names.")
	d.Changes = mark(holder, holder.without(referenceFinalizer))
	return d
}

func (t Target) without(finalizer string) Target {
	t = t.clone()
	t.dropFinalizer(finalizer)
	return t
}

func nameHolders(holders []object.Ref) string {
	var names []string
	for _, holder := range holders[:min(len(holders), maxNamedHolders)] {
		names = append(names, holder.String())
	}
	text := strings.Join(names, ", ")
	if others := len(holders) - len(names); others > 0 {
		text += fmt.Sprintf(" and %d more", others)
	}
	return text
}
