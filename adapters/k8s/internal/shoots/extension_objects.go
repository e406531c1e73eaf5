package shoots

import (
	"context"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/extensions"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/machinestatus"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// AttemptAnnotation says which attempt has last triggered or deleted an extension object.
const AttemptAnnotation = "espalier.dev/attempt"

// ExtensionObjectOf returns the domain's form of one of a Shoot's extension objects.
func ExtensionObjectOf(kind extension.Kind, o extensionsv1alpha1.Object) shoot.ExtensionObject {
	status, annotations := o.GetExtensionStatus(), o.GetAnnotations()
	// Without a time, it has had no request from Espalier.
	requested, _ := time.Parse(time.RFC3339Nano, annotations[constants.GardenerTimestamp])
	e := shoot.ExtensionObject{
		Meta:               convert.Meta(o),
		Resource:           extension.Resource{Kind: kind, Type: o.GetExtensionSpec().GetExtensionType()},
		Request:            shoot.Request{Attempt: annotations[AttemptAnnotation], At: requested},
		Pending:            annotations[constants.GardenerOperation] != "",
		ObservedGeneration: status.GetObservedGeneration(),
		Operation:          operationOf(status.GetLastOperation()),
		Reports:            convert.Conditions(status.GetConditions()),
	}
	if failure := status.GetLastError(); failure != nil {
		e.Error = &shoot.CodedError{Codes: convert.Strings[shoot.ErrorCode](failure.Codes), Message: failure.Description}
	}
	switch o := o.(type) {
	case *extensionsv1alpha1.Infrastructure:
		n := ptr.Deref(o.Status.Networking, extensionsv1alpha1.InfrastructureStatusNetworking{})
		if len(n.Nodes) == 0 && o.Status.NodesCIDR != nil {
			n.Nodes = []string{*o.Status.NodesCIDR}
		}
		e.Networks = shoot.Networks{Nodes: n.Nodes, Pods: n.Pods, Services: n.Services, Egress: o.Status.EgressCIDRs}
	case *extensionsv1alpha1.OperatingSystemConfig:
		e.UserData = ptr.Deref(o.Status.CloudConfig, extensionsv1alpha1.CloudConfig{}).SecretRef.Name
	case *extensionsv1alpha1.Worker:
		inventory, _ := machinestatus.Read(o) // Other providers keep something else there.
		e.ListsMachines = inventory.Shoot != ""
		e.Machines = convert.Each(inventory.Machines, machineOf)
	case *extensionsv1alpha1.DNSRecord:
		e.Host = o.Spec.Name
		e.RecordType = string(o.Spec.RecordType)
	}
	return e
}

func machineOf(m machine.Machine) shoot.Machine {
	return shoot.Machine{
		Name:              string(m.Name),
		Pool:              m.Pool,
		Zone:              m.Zone,
		KubernetesVersion: m.Template.KubernetesVersion,
		Phase:             string(m.Phase),
		Detail:            m.Detail,
	}
}

// watchExtensionObjects queues the Shoot of each extension object that is deleted, or changes in a way that matters.
func watchExtensionObjects(
	site controller.Site, matters func(before, after shoot.ExtensionObject) bool,
) []controller.Watch {
	type extensionObject = extensionsv1alpha1.Object
	return convert.Each(extension.ShootKinds(), func(kind extension.Kind) controller.Watch {
		changed := func(before, after extensionObject) bool {
			return matters(ExtensionObjectOf(kind, before), ExtensionObjectOf(kind, after))
		}
		return kit.Map(site.Cluster.Cache(), extensions.Blank(site.Cluster, kind), shootOfObject[extensionObject](site),
			filter.NoCreations[extensionObject](), filter.Updates(changed))
	})
}

// shootOfObject maps an object on a Seed to the Shoot in whose namespace it is.
func shootOfObject[O client.Object](site controller.Site) func(context.Context, O) ([]object.Key, error) {
	return func(ctx context.Context, o O) ([]object.Key, error) {
		return seeds.ShootOfNamespaceNamed(ctx, site, o.GetNamespace())
	}
}
