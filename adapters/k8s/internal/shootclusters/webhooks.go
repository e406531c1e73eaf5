package shootclusters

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

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/shoot"
)

// startupWrites are resources that a cluster writes in order to start. Without a namespace they are cluster-scoped.
type startupWrites struct {
	group, namespace string
	resources        []string
}

var (
	systemLeases     = startupWrites{"coordination.k8s.io", metav1.NamespaceSystem, []string{"leases"}}
	allStartupWrites = []startupWrites{
		systemLeases,
		{"", metav1.NamespaceSystem, []string{"namespaces", "pods", "configmaps", "secrets", "serviceaccounts"}},
		{"", metav1.NamespaceSystem, []string{"services", "endpoints"}},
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

func (p port) Webhooks(ctx context.Context, access shoot.Access) ([]shoot.Webhook, error) {
	conn, err := p.connect(access)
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
		webhooks = append(webhooks, convert.Each(configuration.Webhooks, webhookOf)...)
	}
	for _, configuration := range mutating.Items {
		webhooks = append(webhooks, convert.Each(configuration.Webhooks, mutatingWebhookOf)...)
	}
	return webhooks, nil
}

func mutatingWebhookOf(w admissionv1.MutatingWebhook) shoot.Webhook {
	return webhookOf(admissionv1.ValidatingWebhook{
		Name:              w.Name,
		Rules:             w.Rules,
		FailurePolicy:     w.FailurePolicy,
		TimeoutSeconds:    w.TimeoutSeconds,
		NamespaceSelector: w.NamespaceSelector,
		ObjectSelector:    w.ObjectSelector,
	})
}

func webhookOf(w admissionv1.ValidatingWebhook) shoot.Webhook {
	intercepts := func(writes startupWrites) bool {
		// The cluster's own objects carry none of the labels that a user's selector asks for.
		selectsObject := kube.Selects(w.ObjectSelector, nil)
		selectsNamespace := writes.namespace == "" ||
			kube.Selects(w.NamespaceSelector, labels.Set{corev1.LabelMetadataName: writes.namespace})
		return selectsObject && selectsNamespace && slices.ContainsFunc(w.Rules, writes.match)
	}
	return shoot.Webhook{
		Name:        w.Name,
		FailsClosed: ptr.Deref(w.FailurePolicy, admissionv1.Fail) == admissionv1.Fail,
		Timeout:     time.Duration(ptr.Deref(w.TimeoutSeconds, 10)) * time.Second,
		OnCritical:  slices.ContainsFunc(allStartupWrites, intercepts),
		OnLeases:    intercepts(systemLeases),
	}
}

func (s startupWrites) match(rule admissionv1.RuleWithOperations) bool {
	onWrites := containsAny(rule.Operations, admissionv1.OperationAll, admissionv1.Create, admissionv1.Update)
	if !onWrites || !containsAny(rule.APIGroups, "*", s.group) {
		return false
	}
	ruleScope := ptr.Deref(rule.Scope, admissionv1.AllScopes)
	return slices.ContainsFunc(s.resources, func(resource string) bool {
		scope := admissionv1.NamespacedScope
		if s.namespace == "" || resource == "namespaces" {
			scope = admissionv1.ClusterScope
		}
		inScope := ruleScope == admissionv1.AllScopes || ruleScope == scope
		return inScope && containsAny(rule.Resources, "*", "*/*", "*/status", resource, resource+"/*", resource+"/status")
	})
}

func containsAny[T comparable](have []T, wanted ...T) bool {
	return slices.ContainsFunc(have, func(item T) bool { return slices.Contains(wanted, item) })
}
