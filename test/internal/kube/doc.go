// Package kube gives a test a plain Kubernetes cluster with the test node, in a process that has user, mount and
// network namespaces of its own. It needs Linux.
package kube
