package kube

import corev1 "k8s.io/api/core/v1"

// NodeNameField selects the pods of one Node: at an API server, and in a cache that has an index of this name.
const NodeNameField = "spec.nodeName"

// HasEnded is true for a pod that will never run again.
func HasEnded(p *corev1.Pod) bool {
	return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}
