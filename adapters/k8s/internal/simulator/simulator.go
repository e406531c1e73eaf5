// Package simulator stands in for providers. Like any extension it sees only the
// Seed's API, but it creates nothing: it only answers.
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
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
)

// Simulator answers the objects of one Seed.
type Simulator struct {
	// Client writes the extension objects. Live does all else, so that nothing more is cached.
	Client, Live client.Client
}

// Answer makes one pass over an object, and returns when a delay ends.
func (s Simulator) Answer(
	ctx context.Context, kind extension.Kind, o extensionsv1alpha1.Object, now time.Time,
) (time.Duration, error) {
	owner, err := answer.ShootOf(ctx, s.Live, o)
	if err != nil {
		return 0, err
	}
	script, err := Parse(cmp.Or(o.GetAnnotations()[Annotation], owner.Annotations[Annotation]))
	if err != nil {
		return 0, s.finish(ctx, o, func() {
			answer.Fail(o, gardenv1beta1.ErrorConfigurationProblem, fmt.Sprintf("Annotation %s: %v", Annotation, err), now)
		})
	}
	b := script.For(extension.Resource{Kind: kind, Type: o.GetExtensionSpec().GetExtensionType()})
	// Without the time of a request, no delay is left.
	requested, _ := time.Parse(time.RFC3339Nano, o.GetAnnotations()[constants.GardenerTimestamp])
	left := requested.Add(b.Delay).Sub(now)
	terminating := o.GetDeletionTimestamp() != nil
	switch {
	case terminating && object.Truthy(owner.Annotations[constants.AnnotationConfirmationForceDeletion]):
		return 0, s.release(ctx, o)
	case b.Silent:
		return 0, nil
	case !terminating && !answer.Triggered(o) && answer.StateOf(o) == gardenv1beta1.LastOperationStateSucceeded:
		return 0, s.finish(ctx, o, func() { reportHealth(kind, o, b, now) })
	case left > 0:
		return left, s.finish(ctx, o, func() {
			answer.Report(o, gardenv1beta1.LastOperationStateProcessing, "Simulating a delay.", now)
		})
	case b.Fails:
		return 0, s.finish(ctx, o, func() { answer.Fail(o, b.Code, "This error is simulated.", now) })
	case terminating:
		return 0, s.release(ctx, o)
	}
	return 0, s.succeed(ctx, kind, o, owner, b, now)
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
