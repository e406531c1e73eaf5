package blueprint

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
)

// The controllers that make sense without nodes. The volume controllers must
// never join them: their hostPath deleter would let a cluster's admin remove
// files on the host. kube-controller-manager does not start with a name that
// its release does not know.
var commonControllers = []string{
	"clusterrole-aggregation-controller", "garbage-collector-controller", "namespace-controller", "resourcequota-controller",
	"root-ca-certificate-publisher-controller", "serviceaccount-controller", "serviceaccount-token-controller",
	"validatingadmissionpolicy-status-controller",
	"cronjob-controller", "daemonset-controller", "deployment-controller", "job-controller", "replicaset-controller",
	"replicationcontroller-controller", "statefulset-controller", "ttl-after-finished-controller",
	"disruption-controller", "endpoints-controller", "endpointslice-controller", "pod-garbage-collector-controller",
	// These only take off finalizers that admission has put on, and without which nothing could be deleted.
	"persistentvolume-protection-controller", "persistentvolumeclaim-protection-controller",
	"volumeattributesclass-protection-controller",
}

// controllers returns those that the control plane's kube-controller-manager runs.
func (p Plane) controllers() []string {
	v, err := version.ParseMajorMinor(p.KubernetesVersion)
	if err != nil || v.LessThan(version.MajorMinor(1, 37)) || !p.Settings.ControllerManagerGates["GenericWorkload"] {
		return commonControllers
	}
	// It takes the finalizer off PodGroups.
	return append(slices.Clone(commonControllers), "podgroup-protection-controller")
}
