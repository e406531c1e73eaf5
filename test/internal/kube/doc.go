// Package kube gives a test a Kubernetes cluster with real nodes: a Shoot of its own `espalier up`, in the network
// without a route out that nodetest.Isolate makes. It needs Linux.
//
//   - kube_linux.go: the cluster, and its nodes' processes and volumes.
//   - inside_linux.go: how a test gets into the network of a pod.
//   - registry_linux.go and images_linux.go: what the nodes pull.
//   - audit_linux.go: the requests that the cluster has refused.
package kube
