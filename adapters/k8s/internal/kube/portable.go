package kube

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// KeepPortable strips an object of all that ties it to the cluster which it was read from.
func KeepPortable(o *unstructured.Unstructured) {
	namespace, name, labels, annotations := o.GetNamespace(), o.GetName(), o.GetLabels(), o.GetAnnotations()
	delete(o.Object, "metadata")
	delete(o.Object, "status")
	o.SetNamespace(namespace)
	o.SetName(name)
	o.SetLabels(labels)
	o.SetAnnotations(annotations)
}
