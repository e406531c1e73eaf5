// Package stored edits objects in the form in which API servers keep them in etcd.
package stored

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/quota"
	"github.com/espalier-project/espalier/domain/shoot"
)

var scheme = newScheme()

func newScheme() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(corev1.AddToScheme(s))
	utilruntime.Must(gardenv1beta1.AddToScheme(s))
	return s
}

var decoder = serializer.NewCodecFactory(scheme).UniversalDeserializer()

// edit writes JSON, which an API server reads whichever encoding it writes itself.
func edit[O runtime.Object](value []byte, into O, change func(O)) ([]byte, error) {
	_, kind, err := decoder.Decode(value, nil, into)
	if err != nil {
		return nil, fmt.Errorf("reading a stored %T: %w", into, err)
	}
	into.GetObjectKind().SetGroupVersionKind(*kind)
	change(into)
	var edited bytes.Buffer
	encoder := json.NewSerializerWithOptions(json.DefaultMetaFactory, scheme, scheme, json.SerializerOptions{})
	err = encoder.Encode(into, &edited)
	return edited.Bytes(), err
}

// UnbindClaim makes a PersistentVolumeClaim as it was before it got its volume.
func UnbindClaim(value []byte) ([]byte, error) {
	return edit(value, &corev1.PersistentVolumeClaim{}, func(c *corev1.PersistentVolumeClaim) {
		c.Spec.VolumeName, c.Spec.DataSource, c.Spec.DataSourceRef = "", nil, nil
		c.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending}
		maps.DeleteFunc(c.Annotations, func(key, _ string) bool {
			return strings.HasPrefix(key, "pv.kubernetes.io/") || key == "volume.kubernetes.io/selected-node"
		})
	})
}

// formerType is the annotation by which the owner of a copy finds the Services that were load balancers.
const formerType = "espalier.dev/former-type"

// UnpublishService turns a Service of type LoadBalancer into one of type ClusterIP. Providers name a load balancer
// after its Service's UID, so the copy's would otherwise take over that of the original.
func UnpublishService(value []byte) ([]byte, error) {
	return edit(value, &corev1.Service{}, func(s *corev1.Service) {
		if s.Spec.Type != corev1.ServiceTypeLoadBalancer {
			return
		}
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, formerType, string(s.Spec.Type))
		isProviders := func(finalizer string) bool { return finalizer == "service.kubernetes.io/load-balancer-cleanup" }
		s.Finalizers, s.Status = slices.DeleteFunc(s.Finalizers, isProviders), corev1.ServiceStatus{}
		spec := &s.Spec
		spec.Type, spec.ExternalTrafficPolicy, spec.HealthCheckNodePort = corev1.ServiceTypeClusterIP, "", 0
		spec.LoadBalancerIP, spec.LoadBalancerClass, spec.LoadBalancerSourceRanges = "", nil, nil
		spec.AllocateLoadBalancerNodePorts, spec.ExternalIPs = nil, nil
		for i := range spec.Ports {
			spec.Ports[i].NodePort = 0
		}
	})
}

// AfterGardenRestore returns one of a garden's objects as a restore is to leave it. Every date of an automatic
// deletion is withdrawn, so that it is announced afresh, and each Shoot asks for its data. The ID is the restore's.
func AfterGardenRestore(key string, value []byte, id string) ([]byte, error) {
	switch {
	case strings.HasPrefix(key, "/espalier/core.gardener.cloud/projects/"):
		return edit(value, &gardenv1beta1.Project{}, func(p *gardenv1beta1.Project) {
			p.Status.StaleAutoDeleteTimestamp = nil
		})
	case strings.HasPrefix(key, "/espalier/core.gardener.cloud/shoots/"):
		return edit(value, &gardenv1beta1.Shoot{}, func(s *gardenv1beta1.Shoot) {
			isDate := func(c gardenv1beta1.Condition) bool { return object.ConditionType(c.Type) == quota.UnlimitedLifetime }
			s.Status.Constraints = slices.DeleteFunc(s.Status.Constraints, isDate)
			askForData(s, id)
		})
	case strings.HasPrefix(key, "/registry/espalier.dev/shootbackups/"):
		return edit(value, &unstructured.Unstructured{}, func(record *unstructured.Unstructured) {
			unstructured.RemoveNestedField(record.Object, "status", "expires")
		})
	}
	return value, nil
}

func askForData(s *gardenv1beta1.Shoot, id string) {
	facts := shoot.Shoot{Meta: object.Meta{Terminating: s.DeletionTimestamp != nil}}
	facts.Restore, _ = backup.ParseRestore(s.Annotations[backup.RestoreAnnotation]) // A malformed one asks for nothing.
	if len(s.Status.AdvertisedAddresses) > 0 {
		facts.Status.URL = s.Status.AdvertisedAddresses[0].URL
	}
	if request := facts.AfterGardenRestore(id); request != facts.Restore {
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, backup.RestoreAnnotation, request.String())
		s.Generation++
	}
}
