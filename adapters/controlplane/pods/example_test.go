package pods_test

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/espalier-project/espalier/adapters/controlplane/pods"
)

func ExampleReadImageVector() {
	const vector = "images: [{name: etcd, ref: mirror.example.com/etcd:3.7.0-0}]"
	images, err := pods.ReadImageVector(strings.NewReader(vector))
	fmt.Println(err, pods.Options{Images: images, Service: pods.Service{Type: corev1.ServiceTypeNodePort}}.Check())
	// Output: <nil> the Service type NodePort and a node address go together; give both or neither
}
