package sandbox

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/install"
)

// gardenVersions returns the API versions of a garden, each group's preferred one first.
func gardenVersions() []schema.GroupVersion {
	return []schema.GroupVersion{
		gardenv1.SchemeGroupVersion,
		gardenv1beta1.SchemeGroupVersion,
		securityv1alpha1.SchemeGroupVersion,
	}
}

// registeredPort returns the port at which kube-apiserver looks for the garden's API, or 0 if it knows of none.
func (s *Sandbox) registeredPort(ctx context.Context) (int, error) {
	stored := &unstructured.Unstructured{}
	stored.SetAPIVersion("apiregistration.k8s.io/v1")
	stored.SetKind("APIService")
	version := gardenv1beta1.SchemeGroupVersion
	if err := s.admin.Get(ctx, client.ObjectKey{Name: version.Version + "." + version.Group}, stored); err != nil {
		return 0, client.IgnoreNotFound(err)
	}
	port, _, err := unstructured.NestedInt64(stored.Object, "spec", "service", "port")
	return int(port), err
}

// localAPIServices aggregates a garden API server that listens on the same
// host as kube-apiserver. An ExternalName Service needs no cluster network.
func localAPIServices(service string, port int, ca []byte) install.Manifest {
	documents := []string{fmt.Sprintf(`apiVersion: v1
kind: Service
metadata: {name: %q, namespace: kube-system}
spec: {type: ExternalName, externalName: localhost}
`, service)}
	for i, v := range gardenVersions() {
		documents = append(documents, fmt.Sprintf(`apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: %[1]s.%[2]s}
spec:
  version: %[1]s
  group: %[2]s
  groupPriorityMinimum: 10000
  versionPriority: %d
  service: {name: %q, namespace: kube-system, port: %d}
  caBundle: %s
`, v.Version, v.Group, 20-i, service, port, base64.StdEncoding.EncodeToString(ca)))
	}
	manifest, err := install.Parse(strings.NewReader(strings.Join(documents, "---\n")))
	utilruntime.Must(err)
	return manifest
}
