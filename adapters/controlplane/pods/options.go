package pods

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
)

// Options is what an operator can choose about control planes. The zero value has the defaults.
// A control plane takes a change of them when it is next ensured.
type Options struct {
	Images  ImageVector
	Service Service
	// StorageClass and VolumeSize are for etcd's volume, and count only when that is made.
	// The defaults are the cluster's class and 10Gi.
	StorageClass string
	VolumeSize   resource.Quantity
	// PullSecrets name image pull Secrets in the Seed's cluster, each as NAMESPACE/NAME. Control planes get copies.
	PullSecrets []string
	// RestoreImage is Espalier's own image. A pod of it puts restored data on a volume.
	RestoreImage string
}

// Service says how an API server is exposed. It is a stored format.
type Service struct {
	// Type is ClusterIP, which is the default, NodePort or LoadBalancer.
	Type        corev1.ServiceType `json:"type,omitempty"`
	Annotations map[string]string  `json:"annotations,omitempty"`
	// NodeAddress is the name or IP address at which node ports are reached.
	NodeAddress string `json:"nodeAddress,omitempty"`
	// Port is the Service's own, by default 443.
	Port int `json:"port,omitempty"`
}

// Check fails if no control plane could be made with the options.
func (o Options) Check() error {
	s := o.Service
	types := []corev1.ServiceType{corev1.ServiceTypeClusterIP, corev1.ServiceTypeNodePort, corev1.ServiceTypeLoadBalancer}
	switch {
	case !slices.Contains(types, s.kind()):
		return fmt.Errorf("the Service type %q is not ClusterIP, NodePort or LoadBalancer", s.Type)
	case (s.Type == corev1.ServiceTypeNodePort) != (s.NodeAddress != ""):
		return errors.New("the Service type NodePort and a node address go together; give both or neither")
	case s.NodeAddress != "" && net.ParseIP(s.NodeAddress) == nil && !isDNSName(s.NodeAddress):
		return fmt.Errorf("the node address %q is neither a DNS name nor an IP address", s.NodeAddress)
	case o.StorageClass != "" && !isDNSName(o.StorageClass):
		return fmt.Errorf("%q cannot be the name of a storage class", o.StorageClass)
	case o.VolumeSize.Sign() < 0:
		return fmt.Errorf("the volume size %s is negative", &o.VolumeSize)
	case len(validation.IsValidPortNum(s.port())) > 0:
		return fmt.Errorf("the Service port %d is not between 1 and 65535", s.Port)
	}
	for _, secret := range o.PullSecrets {
		if namespace, name, _ := strings.Cut(secret, "/"); !isDNSName(namespace) || !isDNSName(name) {
			return fmt.Errorf("the image pull Secret %q is not of the form NAMESPACE/NAME", secret)
		}
	}
	return apivalidation.ValidateAnnotations(s.Annotations, field.NewPath("the Service's annotations")).ToAggregate()
}

func isDNSName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

func (s Service) kind() corev1.ServiceType { return cmp.Or(s.Type, corev1.ServiceTypeClusterIP) }

func (s Service) port() int { return cmp.Or(s.Port, components.APIServicePort) }

func (o Options) volumeSize() resource.Quantity {
	if o.VolumeSize.IsZero() {
		return resource.MustParse("10Gi")
	}
	return o.VolumeSize
}
