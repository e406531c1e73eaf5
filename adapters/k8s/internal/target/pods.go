package target

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
)

const automountField = "automountServiceAccountToken"

var podSpecPaths = map[string][]string{
	"Pod":              {"spec"},
	"Deployment.apps":  {"spec", "template", "spec"},
	"StatefulSet.apps": {"spec", "template", "spec"},
	"DaemonSet.apps":   {"spec", "template", "spec"},
	"ReplicaSet.apps":  {"spec", "template", "spec"},
	"Job.batch":        {"spec", "template", "spec"},
	"CronJob.batch":    {"spec", "jobTemplate", "spec", "template", "spec"},
}

// PodSpecPath returns the path to the spec of a workload's pods, or nil for any other kind.
func PodSpecPath(kind schema.GroupKind) []string { return slices.Clone(podSpecPaths[kind.String()]) }

// MountTokens gives pods the token of a ServiceAccount among the manifests that has switched automounting off.
// Extensions switch it off because Gardener mounts a token by a webhook. A pod that decides for itself is left alone.
func MountTokens(all []managed.Manifest) error {
	unmounted := map[object.Key]bool{}
	for _, m := range all {
		if m.ID.Group != "" || m.ID.Kind != "ServiceAccount" || m.ID.Key.Name == "default" {
			continue
		}
		account := &unstructured.Unstructured{}
		if err := account.UnmarshalJSON(m.JSON); err != nil {
			return err
		}
		unmounted[inNamespaceOf(m, m.ID.Key.Name)] = account.Object[automountField] == false
	}
	for i := range all {
		if err := mountToken(&all[i], unmounted); err != nil {
			return err
		}
	}
	return nil
}

func inNamespaceOf(m managed.Manifest, name string) object.Key {
	return object.Key{Namespace: cmp.Or(m.ID.Key.Namespace, metav1.NamespaceDefault), Name: name}
}

func mountToken(m *managed.Manifest, unmounted map[object.Key]bool) error {
	path := PodSpecPath(schema.GroupKind{Group: m.ID.Group, Kind: m.ID.Kind})
	if path == nil || len(unmounted) == 0 {
		return nil
	}
	o := &unstructured.Unstructured{}
	if err := o.UnmarshalJSON(m.JSON); err != nil {
		return err
	}
	// A malformed spec names no account, and is for the cluster to refuse.
	var pod corev1.PodSpec
	fields, _, _ := unstructured.NestedMap(o.Object, path...)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &pod)
	isToken := func(v corev1.Volume) bool { return strings.HasPrefix(v.Name, "kube-api-access-") }
	decides := pod.AutomountServiceAccountToken != nil || slices.ContainsFunc(pod.Volumes, isToken)
	if decides || !unmounted[inNamespaceOf(*m, cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount))] {
		return nil
	}
	err := unstructured.SetNestedField(o.Object, true, append(path, automountField)...)
	if err == nil {
		m.JSON, err = o.MarshalJSON()
	}
	return err
}
