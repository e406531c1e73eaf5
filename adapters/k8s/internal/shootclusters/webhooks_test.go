package shootclusters

import (
	"testing"

	"github.com/stretchr/testify/assert"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAWebhookIsCriticalOnlyIfItInterceptsWhatAClusterWritesToStart(t *testing.T) {
	on := func(operation admissionv1.OperationType, group, resource string) admissionv1.ValidatingWebhook {
		rule := admissionv1.RuleWithOperations{Operations: []admissionv1.OperationType{operation}}
		rule.APIGroups, rule.Resources = []string{group}, []string{resource}
		return admissionv1.ValidatingWebhook{Rules: []admissionv1.RuleWithOperations{rule}}
	}
	inOwnNamespaces := on(admissionv1.Create, "", "pods")
	inOwnNamespaces.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"team": "shop"}}

	assert.True(t, webhookOf(on(admissionv1.Create, "", "pods")).OnCritical)
	assert.False(t, webhookOf(on(admissionv1.Create, "", "pods")).OnLeases)
	assert.True(t, webhookOf(on(admissionv1.OperationAll, "*", "*")).OnLeases)
	assert.False(t, webhookOf(on(admissionv1.Delete, "", "pods")).OnCritical)
	assert.False(t, webhookOf(on(admissionv1.Create, "batch", "jobs")).OnCritical)
	assert.False(t, webhookOf(inOwnNamespaces).OnCritical)
}
