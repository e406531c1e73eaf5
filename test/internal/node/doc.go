// Package node stands in for a scheduler, a kubelet, a volume provisioner, a load balancer,
// kube-proxy and cluster DNS, so that tests can run pods without a container runtime.
//
// A pod's one container is a process with the pod's own command, arguments and user, in a
// read-only root directory that has nothing but its image and its volumes. All pods share
// a network of their own, in which "0.0.0.0" in an argument stands for the pod's address.
// No NetworkPolicy, resource limit or seccomp profile is enforced. It works only on Linux.
package node
