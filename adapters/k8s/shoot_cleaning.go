package k8s

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/shoot"
)

// Extensions take away what they have brought, and the API server keeps its own.
const usersObjects = "!" + resourcesv1alpha1.ManagedBy + "," + constants.ShootNoCleanup + "!=true,!kube-aggregator.kubernetes.io/automanaged,provider!=kubernetes"

// cleaning is what a Shoot's deletion takes out of the cluster, in order. Webhooks could refuse
// the rest. Only what a provider has built something for is awaited: all else goes with etcd.
var cleaning = []struct {
	group     string
	resources []string
	awaited   bool
}{
	{"admissionregistration.k8s.io", []string{"validatingwebhookconfigurations", "mutatingwebhookconfigurations"}, false},
	{"apiregistration.k8s.io", []string{"apiservices"}, false},
	{"apiextensions.k8s.io", []string{"customresourcedefinitions"}, false},
	{"batch", []string{"cronjobs", "jobs"}, false},
	{"apps", []string{"daemonsets", "deployments", "replicasets", "statefulsets"}, false},
	{"", []string{"replicationcontrollers", "pods"}, false},
	{"networking.k8s.io", []string{"ingresses"}, true},
	{"", []string{"services", "persistentvolumeclaims"}, true},
}

func (s shootClusters) Clean(ctx context.Context, access shoot.Access) (left string, err error) {
	conn, err := s.connect(access)
	if err != nil {
		return "", err
	}
	defer conn.close()
	api, err := metadata.NewForConfigAndClient(conn.config, conn.http)
	if err != nil {
		return "", err
	}
	for _, row := range cleaning {
		for _, resource := range row.resources {
			first, err := deleteUsers(ctx, api.Resource(schema.GroupVersionResource{Group: row.group, Version: "v1", Resource: resource}))
			if err != nil {
				return "", fmt.Errorf("deleting %s: %w", resource, err)
			}
			if row.awaited && first != "" {
				left = cmp.Or(left, resource+" "+first)
			}
		}
	}
	return left, nil
}

// deleteUsers returns the first object that it has found.
func deleteUsers(ctx context.Context, api metadata.Getter) (first string, err error) {
	list, err := api.List(ctx, metav1.ListOptions{LabelSelector: usersObjects})
	if err != nil {
		return "", client.IgnoreNotFound(err) // A Shoot may have switched the group off.
	}
	for _, o := range list.Items {
		if owner := metav1.GetControllerOf(&o); owner != nil {
			continue // It goes with its owner, or is an extension's.
		}
		if first = cmp.Or(first, keyOf(&o).String()); o.DeletionTimestamp != nil {
			continue
		}
		err := api.Namespace(o.Namespace).Delete(ctx, o.Name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
		if client.IgnoreNotFound(err) != nil {
			return first, err
		}
	}
	return first, nil
}
