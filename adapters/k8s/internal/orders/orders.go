// Package orders makes the specs of the extension objects that a Shoot wants (shoot.Order) from the Shoot's spec.
package orders

import (
	"cmp"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/sharing"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Inputs are what extension objects are made from.
type Inputs struct {
	Shoot   *gardenv1beta1.Shoot
	Profile gardenv1beta1.CloudProfileSpec
	DNSTTL  int64

	SSHPublicKey         []byte
	InfrastructureStatus *runtime.RawExtension
	// UserData has the Secret that each OperatingSystemConfig has reported, by the object's name.
	UserData map[string]string
}

// Fill replaces the spec of an order's object, and adds its labels.
func (in Inputs) Fill(o extensionsv1alpha1.Object, order shoot.Order) {
	spec := in.Shoot.Spec
	networking := value(spec.Networking)
	with := func(config *runtime.RawExtension) extensionsv1alpha1.DefaultSpec {
		return extensionsv1alpha1.DefaultSpec{Type: order.Type, ProviderConfig: config}
	}
	credentials := corev1.SecretReference{Namespace: o.GetNamespace(), Name: constants.SecretNameCloudProvider}
	switch o := o.(type) {
	case *extensionsv1alpha1.Infrastructure:
		o.Spec = extensionsv1alpha1.InfrastructureSpec{
			DefaultSpec:  with(spec.Provider.InfrastructureConfig),
			Region:       spec.Region,
			SecretRef:    credentials,
			SSHPublicKey: in.SSHPublicKey,
		}
	case *extensionsv1alpha1.ControlPlane:
		o.Spec = extensionsv1alpha1.ControlPlaneSpec{
			DefaultSpec:                  with(spec.Provider.ControlPlaneConfig),
			Region:                       spec.Region,
			SecretRef:                    credentials,
			InfrastructureProviderStatus: in.InfrastructureStatus,
		}
	case *extensionsv1alpha1.Worker:
		o.Spec = extensionsv1alpha1.WorkerSpec{
			DefaultSpec:                  with(nil),
			Region:                       spec.Region,
			SecretRef:                    credentials,
			SSHPublicKey:                 in.SSHPublicKey,
			InfrastructureProviderStatus: in.InfrastructureStatus,
			Pools:                        in.pools(),
		}
	case *extensionsv1alpha1.Network:
		o.Spec = extensionsv1alpha1.NetworkSpec{
			DefaultSpec: with(networking.ProviderConfig),
			PodCIDR:     value(networking.Pods),
			ServiceCIDR: cmp.Or(value(networking.Services), shoot.DefaultServiceRange),
		}
		for _, family := range networking.IPFamilies {
			o.Spec.IPFamilies = append(o.Spec.IPFamilies, extensionsv1alpha1.IPFamily(family))
		}
	case *extensionsv1alpha1.Extension:
		listed := object.First(spec.Extensions, func(e gardenv1beta1.Extension) bool { return e.Type == order.Type })
		o.Spec = extensionsv1alpha1.ExtensionSpec{DefaultSpec: with(listed.ProviderConfig)}
	case *extensionsv1alpha1.OperatingSystemConfig:
		in.fillSystem(o, order)
	case *extensionsv1alpha1.ContainerRuntime:
		in.fillRuntime(o, order)
	case *extensionsv1alpha1.DNSRecord:
		in.fillRecord(o, order)
	}
}

func (in Inputs) worker(pool shoot.Pool) gardenv1beta1.Worker {
	return object.First(in.Shoot.Spec.Provider.Workers, func(w gardenv1beta1.Worker) bool { return w.Name == pool.Name })
}

// fillSystem gives no units and no files: those would install a node agent, which Espalier lacks.
func (in Inputs) fillSystem(o *extensionsv1alpha1.OperatingSystemConfig, order shoot.Order) {
	w := in.worker(order.Pool)
	o.Labels = labels.Merge(o.Labels, labels.Set{
		constants.LabelWorkerPool:                                    w.Name,
		constants.LabelExtensionProviderMutatedByControlplaneWebhook: "true",
	})
	o.Spec = extensionsv1alpha1.OperatingSystemConfigSpec{
		DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: order.Type, ProviderConfig: value(w.Machine.Image).ProviderConfig},
		Purpose:     extensionsv1alpha1.OperatingSystemConfigPurposeReconcile,
	}
	if order.Name == order.Pool.UserData() {
		o.Spec.Purpose = extensionsv1alpha1.OperatingSystemConfigPurposeProvision
	}
	if w.CRI != nil {
		o.Spec.CRIConfig = &extensionsv1alpha1.CRIConfig{Name: extensionsv1alpha1.CRIName(w.CRI.Name)}
	}
}

func (in Inputs) fillRuntime(o *extensionsv1alpha1.ContainerRuntime, order shoot.Order) {
	w := in.worker(order.Pool)
	chosen := object.First(value(w.CRI).ContainerRuntimes, func(r gardenv1beta1.ContainerRuntime) bool {
		return r.Type == order.Type
	})
	o.Spec = extensionsv1alpha1.ContainerRuntimeSpec{
		DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: order.Type, ProviderConfig: chosen.ProviderConfig},
		BinaryPath:  extensionsv1alpha1.ContainerDRuntimeContainersBinFolder,
		WorkerPool: extensionsv1alpha1.ContainerRuntimeWorkerPool{Name: w.Name, Selector: metav1.LabelSelector{
			MatchLabels: map[string]string{constants.LabelWorkerPool: w.Name, constants.LabelWorkerPoolDeprecated: w.Name},
		}},
	}
}

func (in Inputs) fillRecord(o *extensionsv1alpha1.DNSRecord, order shoot.Order) {
	record := order.Record
	o.Labels = labels.Merge(o.Labels, labels.Set{
		constants.LabelRole:  string(record.Role),
		constants.GardenRole: constants.GardenRoleControlPlane,
	})
	o.Spec = extensionsv1alpha1.DNSRecordSpec{
		DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: order.Type},
		SecretRef:   corev1.SecretReference{Namespace: o.Namespace, Name: sharing.RecordSecret(order)},
		Name:        record.Host,
		RecordType:  extensionsv1alpha1.DNSRecordType(record.Type),
		Values:      []string{record.Value},
		TTL:         &in.DNSTTL,
	}
	if record.Zone != "" {
		o.Spec.Zone = &record.Zone
	}
}

func value[T any](optional *T) (v T) {
	if optional == nil {
		return v
	}
	return *optional
}
