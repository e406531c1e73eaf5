// Package simulator stands in for providers. Like any extension it sees only the
// Seed's API, but it creates nothing: it only answers. A Worker that is to succeed is left to package provider, which
// gives it nodes.
package simulator

import (
	"cmp"
	"context"
	"fmt"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/answer"
	"github.com/espalier-project/espalier/adapters/k8s/internal/machinestatus"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
)

// Simulator answers the objects of one Seed.
type Simulator struct {
	// Client writes the extension objects. Live does all else, so that nothing more is cached.
	Client, Live client.Client
}

// Cue is what the annotations ask of one extension object now.
type Cue struct {
	Behaviour
	Script Script
	// Left is what remains of the delay.
	Left time.Duration
	// Invalid is why the annotation cannot be read.
	Invalid error
	// settled is true if the object has succeeded, and has no new request.
	settled bool
}

// CueFor reads the object's own annotation, or else its Shoot's.
func CueFor(kind extension.Kind, o extensionsv1alpha1.Object, owner *gardenv1beta1.Shoot, now time.Time) Cue {
	var c Cue
	c.Script, c.Invalid = Parse(cmp.Or(o.GetAnnotations()[Annotation], owner.Annotations[Annotation]))
	c.Behaviour = c.Script.For(extension.Resource{Kind: kind, Type: o.GetExtensionSpec().GetExtensionType()})
	// Without the time of a request, no delay is left.
	requested, _ := time.Parse(time.RFC3339Nano, o.GetAnnotations()[constants.GardenerTimestamp])
	c.Left = requested.Add(c.Delay).Sub(now)
	c.settled = o.GetDeletionTimestamp() == nil && !IsRequested(o)
	return c
}

// Holds is true while the object is kept from succeeding.
func (c Cue) Holds() bool {
	return c.Invalid != nil || c.Silent || !c.settled && (c.Left > 0 || c.Fails)
}

// Answer makes one pass over an object, and returns when a delay ends.
func (s Simulator) Answer(
	ctx context.Context, kind extension.Kind, o extensionsv1alpha1.Object, now time.Time,
) (time.Duration, error) {
	owner, err := answer.ShootOf(ctx, s.Live, o)
	if err != nil {
		return 0, err
	}
	cue := CueFor(kind, o, owner, now)
	if cue.Invalid != nil {
		message := fmt.Sprintf("Annotation %s: %v", Annotation, cue.Invalid)
		return 0, s.finish(ctx, o, func() { answer.Fail(o, gardenv1beta1.ErrorConfigurationProblem, message, now) })
	}
	b := cue.Behaviour
	terminating := o.GetDeletionTimestamp() != nil
	switch {
	case terminating && object.Truthy(owner.Annotations[constants.AnnotationConfirmationForceDeletion]):
		return 0, s.release(ctx, o)
	case terminating && answer.IsMigrating(o):
		return 0, s.release(ctx, o)
	case b.Silent, !terminating && answer.WaitsForState(o):
		return 0, nil
	case !terminating && !cue.Holds() && GetsNodes(o, owner):
		return 0, nil
	case cue.settled:
		return 0, s.finish(ctx, o, func() { reportHealth(kind, o, b, now) })
	case cue.Left > 0:
		return cue.Left, s.finish(ctx, o, func() {
			answer.Report(o, gardenv1beta1.LastOperationStateProcessing, "Simulating a delay.", now)
		})
	case b.Fails:
		return 0, s.finish(ctx, o, func() { answer.Fail(o, b.Code, "This error is simulated.", now) })
	case terminating:
		return 0, s.release(ctx, o)
	}
	return 0, s.succeed(ctx, kind, o, owner, b, now)
}

// GetsNodes is true for a Shoot's Worker that is to have simulated nodes. It is false while the Worker migrates or
// waits for its state, and in two more cases:
//   - A Worker with real machines keeps them, for when the simulation is switched off.
//   - A Worker that a release without simulated nodes has answered gets none until its next request. By then, its
//     control plane has the components that nodes need.
func GetsNodes(o extensionsv1alpha1.Object, owner *gardenv1beta1.Shoot) bool {
	worker, is := o.(*extensionsv1alpha1.Worker)
	if !is || owner.UID == "" || answer.IsMigrating(o) || answer.WaitsForState(o) {
		return false
	}
	inventory, err := machinestatus.Read(worker)
	return err != nil || inventory.Simulated || inventory.Shoot == "" && IsRequested(o)
}

// IsRequested is true from a request until its success. A delay or an error takes the request's annotation off.
func IsRequested(o extensionsv1alpha1.Object) bool {
	return answer.Triggered(o) || answer.StateOf(o) != gardenv1beta1.LastOperationStateSucceeded
}

func (s Simulator) succeed(
	ctx context.Context,
	kind extension.Kind,
	o extensionsv1alpha1.Object,
	owner *gardenv1beta1.Shoot,
	b Behaviour,
	now time.Time,
) error {
	cloudConfig, err := answer.CloudConfig(ctx, s.Live, o, "# Simulated: no machine boots from this.\n")
	if err != nil {
		return err
	}
	return s.finish(ctx, o, func() {
		answer.Report(o, gardenv1beta1.LastOperationStateSucceeded, "Simulated: nothing was created.", now)
		reportHealth(kind, o, b, now)
		if worker, ok := o.(*extensionsv1alpha1.Worker); ok && answer.IsMigrating(o) {
			worker.Status.State = cmp.Or(worker.Status.ProviderStatus, worker.Status.State) // Its nodes move along.
		}
		if system, ok := o.(*extensionsv1alpha1.OperatingSystemConfig); ok {
			system.Status.CloudConfig = cloudConfig
		}
		if infrastructure, ok := o.(*extensionsv1alpha1.Infrastructure); ok {
			const simulated = `{"apiVersion":"espalier.dev/v1","kind":"Simulated"}`
			infrastructure.Status.ProviderStatus = &runtime.RawExtension{Raw: []byte(simulated)}
			if n := owner.Spec.Networking; n != nil {
				infrastructure.Status.NodesCIDR = n.Nodes
			}
		}
	})
}

func (s Simulator) finish(ctx context.Context, o extensionsv1alpha1.Object, setStatus func()) error {
	return answer.Finish(ctx, s.Client, o, answer.SimulatorFinalizer, setStatus)
}

func (s Simulator) release(ctx context.Context, o client.Object) error {
	return answer.Release(ctx, s.Client, o, answer.SimulatorFinalizer)
}
