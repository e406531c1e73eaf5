package shoot

// CleanupSelector is the label selector for the objects that a deletion takes out of a Shoot's cluster: the users'.
// Extensions remove what they have brought, and the API server keeps its own.
const CleanupSelector = "!resources.gardener.cloud/managed-by," +
	"shoot.gardener.cloud/no-cleanup!=true," +
	"!kube-aggregator.kubernetes.io/automanaged," +
	"provider!=kubernetes"

// CleanupKind is a kind of object that a deletion takes out of a Shoot's cluster.
type CleanupKind struct {
	Group, Version, Kind string
	// Resource is the kind's name in the API's paths.
	Resource string
	// AdmissionPolicy is true for a kind that can refuse any other deletion for as long as it is stored. Such an
	// object is deleted whatever owners and finalizers it has. An object of any other kind is left to its
	// controlling owner, if it has one.
	AdmissionPolicy bool
	// Awaited is true if a provider builds something for the kind, such as a load balancer or a disk. The Shoot's
	// deletion waits until these objects are gone. All others would go with etcd anyway.
	Awaited bool
}

// CleanupKinds returns what a deletion takes out of a Shoot's cluster, in order. Admission policies and webhooks come
// first, because they could refuse the other deletions.
func CleanupKinds() []CleanupKind {
	const admission = "admissionregistration.k8s.io"
	policy := func(version, kind, resource string) CleanupKind {
		return CleanupKind{Group: admission, Version: version, Kind: kind, Resource: resource, AdmissionPolicy: true}
	}
	plain := func(group, kind, resource string) CleanupKind {
		return CleanupKind{Group: group, Version: "v1", Kind: kind, Resource: resource}
	}
	awaited := func(group, kind, resource string) CleanupKind {
		return CleanupKind{Group: group, Version: "v1", Kind: kind, Resource: resource, Awaited: true}
	}
	return []CleanupKind{
		policy("v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies"),
		policy("v1", "MutatingAdmissionPolicy", "mutatingadmissionpolicies"),
		// Before Kubernetes 1.36, mutating policies are served only in the older versions, if at all.
		policy("v1beta1", "MutatingAdmissionPolicy", "mutatingadmissionpolicies"),
		policy("v1alpha1", "MutatingAdmissionPolicy", "mutatingadmissionpolicies"),
		plain(admission, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations"),
		plain(admission, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"),
		plain("apiregistration.k8s.io", "APIService", "apiservices"),
		plain("apiextensions.k8s.io", "CustomResourceDefinition", "customresourcedefinitions"),
		plain("batch", "CronJob", "cronjobs"),
		plain("batch", "Job", "jobs"),
		plain("apps", "DaemonSet", "daemonsets"),
		plain("apps", "Deployment", "deployments"),
		plain("apps", "ReplicaSet", "replicasets"),
		plain("apps", "StatefulSet", "statefulsets"),
		plain("", "ReplicationController", "replicationcontrollers"),
		plain("", "Pod", "pods"),
		awaited("networking.k8s.io", "Ingress", "ingresses"),
		awaited("", "Service", "services"),
		awaited("", "PersistentVolumeClaim", "persistentvolumeclaims"),
	}
}
