package k8s

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/shoot"
)

// Extensions take away what they have brought, and the API server keeps its own.
const usersObjects = "!" + resourcesv1alpha1.ManagedBy + "," + constants.ShootNoCleanup + "!=true,!kube-aggregator.kubernetes.io/automanaged,provider!=kubernetes"

// policyResources are those of admission policies, which go first because they can refuse any other deletion.
// Before Kubernetes 1.36, mutating ones are served only in the older versions, if at all.
var policyResources = []schema.GroupVersionResource{
	admissionResource("v1", "validatingadmissionpolicies"),
	admissionResource("v1", "mutatingadmissionpolicies"),
	admissionResource("v1beta1", "mutatingadmissionpolicies"),
	admissionResource("v1alpha1", "mutatingadmissionpolicies"),
}

func admissionResource(version, resource string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: admissionregistrationv1.GroupName, Version: version, Resource: resource}
}

// cleaning is what a Shoot's deletion then takes out of the cluster, in order. Webhooks could refuse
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
	policy, err := deletePolicies(ctx, api)
	if err != nil {
		return "", err
	}
	left, err = deleteWorkloads(ctx, api)
	if policy != "" { // The API server enforces it for another moment, so a refusal is no failure yet.
		return policy, nil
	}
	return left, err
}

// deletePolicies returns the first that it has found. Their bindings have no effect without them.
func deletePolicies(ctx context.Context, api metadata.Interface) (first string, err error) {
	for _, resource := range policyResources {
		policies := api.Resource(resource)
		list, err := policies.List(ctx, metav1.ListOptions{LabelSelector: usersObjects})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return "", fmt.Errorf("listing %s: %w", resource.Resource, err)
		}
		for _, policy := range list.Items {
			first = cmp.Or(first, resource.Resource+" "+policy.Name)
			if err := deletePolicy(ctx, policies, &policy); client.IgnoreNotFound(err) != nil {
				return "", fmt.Errorf("deleting %s %s: %w", resource.Resource, policy.Name, err)
			}
		}
	}
	return first, nil
}

// deletePolicy heeds neither owners nor finalizers: the policy is in force for as long as it is stored.
func deletePolicy(ctx context.Context, api metadata.ResourceInterface, policy *metav1.PartialObjectMetadata) error {
	if len(policy.Finalizers) > 0 {
		patch := []byte(`{"metadata":{"finalizers":null}}`)
		if _, err := api.Patch(ctx, policy.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return err
		}
	}
	return api.Delete(ctx, policy.Name, metav1.DeleteOptions{})
}

func deleteWorkloads(ctx context.Context, api metadata.Interface) (left string, err error) {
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
