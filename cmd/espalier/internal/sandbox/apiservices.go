package sandbox

import (
	"encoding/base64"
	"fmt"
	"strings"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/espalier-project/espalier/adapters/k8s/install"
)

// gardenVersions returns the API versions of a garden, each group's preferred one first.
func gardenVersions() []schema.GroupVersion {
	return []schema.GroupVersion{gardenv1.SchemeGroupVersion, gardenv1beta1.SchemeGroupVersion, securityv1alpha1.SchemeGroupVersion}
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
