package k8s

import (
	"context"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"k8s.io/utils/ptr"

	"github.com/espalier-project/espalier/domain/shoot"
)

// needed is resources that a cluster writes in order to start. Without a namespace they are cluster-scoped.
type needed struct {
	group, namespace string
	resources        []string
}

var (
	systemLeases = needed{"coordination.k8s.io", metav1.NamespaceSystem, []string{"leases"}}
	critical     = []needed{
		systemLeases,
		{"", metav1.NamespaceSystem, []string{"namespaces", "pods", "configmaps", "secrets", "serviceaccounts", "services", "endpoints"}},
		{"", metav1.NamespaceDefault, []string{"services", "endpoints"}},
		{"", "", []string{"nodes"}},
		{"apps", metav1.NamespaceSystem, []string{"deployments", "replicasets", "daemonsets", "controllerrevisions"}},
		{"networking.k8s.io", metav1.NamespaceSystem, []string{"networkpolicies"}},
		{"rbac.authorization.k8s.io", metav1.NamespaceSystem, []string{"roles", "rolebindings"}},
		{"rbac.authorization.k8s.io", "", []string{"clusterroles", "clusterrolebindings"}},
		{"apiextensions.k8s.io", "", []string{"customresourcedefinitions"}},
		{"apiregistration.k8s.io", "", []string{"apiservices"}},
		{"certificates.k8s.io", "", []string{"certificatesigningrequests"}},
		{"scheduling.k8s.io", "", []string{"priorityclasses"}},
	}
)

func (s shootClusters) Webhooks(ctx context.Context, access shoot.Access) ([]shoot.Webhook, error) {
	conn, err := s.connect(access)
	if err != nil {
		return nil, err
	}
	defer conn.close()
	api, err := admissionclient.NewForConfigAndClient(conn.config, conn.http)
	if err != nil {
		return nil, err
	}
	validating, err := api.ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	mutating, err := api.MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var webhooks []shoot.Webhook
	for _, configuration := range validating.Items {
		webhooks = append(webhooks, convert(configuration.Webhooks, webhookOf)...)
	}
	for _, configuration := range mutating.Items {
		for _, w := range configuration.Webhooks {
			webhooks = append(webhooks, webhookOf(admissionv1.ValidatingWebhook{
				Name: w.Name, Rules: w.Rules, FailurePolicy: w.FailurePolicy, TimeoutSeconds: w.TimeoutSeconds,
				NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector,
			}))
		}
	}
	return webhooks, nil
}

func webhookOf(w admissionv1.ValidatingWebhook) shoot.Webhook {
	sees := func(n needed) bool {
		// The cluster's own objects carry none of the labels that a user's selector asks for.
		selected := selects(w.ObjectSelector, nil) && (n.namespace == "" || selects(w.NamespaceSelector, labels.Set{corev1.LabelMetadataName: n.namespace}))
		return selected && slices.ContainsFunc(w.Rules, n.matches)
	}
	return shoot.Webhook{
		Name: w.Name, FailsClosed: ptr.Deref(w.FailurePolicy, admissionv1.Fail) == admissionv1.Fail,
		Timeout:    time.Duration(ptr.Deref(w.TimeoutSeconds, 10)) * time.Second,
		OnCritical: slices.ContainsFunc(critical, sees), OnLeases: sees(systemLeases),
	}
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	matcher, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err != nil || matcher.Matches(set)
}

func (n needed) matches(rule admissionv1.RuleWithOperations) bool {
	writes := anyOf(rule.Operations, admissionv1.OperationAll, admissionv1.Create, admissionv1.Update)
	return writes && anyOf(rule.APIGroups, "*", n.group) && slices.ContainsFunc(n.resources, func(resource string) bool {
		scope := admissionv1.NamespacedScope
		if n.namespace == "" || resource == "namespaces" {
			scope = admissionv1.ClusterScope
		}
		inScope := slices.Contains([]admissionv1.ScopeType{admissionv1.AllScopes, scope}, ptr.Deref(rule.Scope, admissionv1.AllScopes))
		return inScope && anyOf(rule.Resources, "*", "*/*", "*/status", resource, resource+"/*", resource+"/status")
	})
}

func anyOf[T comparable](have []T, wanted ...T) bool {
	return slices.ContainsFunc(have, func(item T) bool { return slices.Contains(wanted, item) })
}
