package provider

import (
	"context"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/answer"
	"github.com/espalier-project/espalier/adapters/k8s/internal/extensions"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/ports"
)

// answer reconciles an Infrastructure, a Network, a ControlPlane or an OperatingSystemConfig. All that they stand for
// comes and goes with the Worker's machines, so they need no finalizer.
func (p provider) answer(ctx context.Context, k answerKey) error {
	o := extensions.Blank(p.garden, k.kind)
	if err := p.garden.Get(ctx, ports.Cached, client.ObjectKey(k.key), o); err != nil || o.GetUID() == "" {
		return err
	}
	if served, err := p.serves(ctx, k.kind); !served {
		return err
	}
	switch {
	case o.GetDeletionTimestamp() != nil: // It may have been simulated earlier.
		return answer.Release(ctx, p.garden.Cached, o, answer.SimulatorFinalizer)
	case k.kind == extension.Worker || !answer.Triggered(o):
		return nil
	}
	if infrastructure, is := o.(*extensionsv1alpha1.Infrastructure); is {
		return p.answerInfrastructure(ctx, infrastructure)
	}
	cloudConfig, err := answer.CloudConfig(ctx, p.garden.Live, o, "# Provider local configures its machines itself.\n")
	if err != nil {
		return err
	}
	return answer.Finish(ctx, p.garden.Cached, o, "", func() {
		answer.Report(o, gardenv1beta1.LastOperationStateSucceeded, "It comes with the Worker's machines.", time.Now())
		if system, is := o.(*extensionsv1alpha1.OperatingSystemConfig); is {
			system.Status.CloudConfig = cloudConfig
		}
	})
}

func (p provider) answerInfrastructure(ctx context.Context, o *extensionsv1alpha1.Infrastructure) error {
	owner, err := answer.ShootOf(ctx, p.garden.Live, o)
	if err != nil {
		return err
	}
	ranges, unsuitable := machine.ChooseRanges(requestOf(owner))
	return answer.Finish(ctx, p.garden.Cached, o, "", func() {
		if unsuitable != nil {
			answer.Fail(o, gardenv1beta1.ErrorConfigurationProblem, unsuitable.Error(), time.Now())
			return
		}
		answer.Report(o, gardenv1beta1.LastOperationStateSucceeded, "The address ranges are chosen.", time.Now())
		o.Status.Networking = &extensionsv1alpha1.InfrastructureStatusNetworking{
			Nodes:    []string{ranges.Nodes.String()},
			Pods:     []string{ranges.Pods.String()},
			Services: []string{ranges.Services.String()},
		}
	})
}
