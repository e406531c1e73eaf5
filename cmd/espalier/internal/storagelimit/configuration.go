package storagelimit

import (
	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// onlyTenants leaves out the garden's admin and its controllers, who must be able to work in a full Project.
var onlyTenants = []admissionv1.MatchCondition{{
	Name: "is-tenant",
	Expression: `!("system:masters" in request.userInfo.groups) && ` +
		`!("system:serviceaccounts:kube-system" in request.userInfo.groups) && ` +
		`request.userInfo.username != "system:kube-controller-manager"`,
}}

// Configuration has the garden's API servers ask the webhook at a URL.
func Configuration(url string, ca []byte) *admissionv1.ValidatingWebhookConfiguration {
	webhook := func(name, namespaceRole string, rules ...admissionv1.RuleWithOperations) admissionv1.ValidatingWebhook {
		return admissionv1.ValidatingWebhook{
			Name:                    name,
			ClientConfig:            admissionv1.WebhookClientConfig{URL: &url, CABundle: ca},
			Rules:                   rules,
			NamespaceSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{constants.GardenRole: namespaceRole}},
			SideEffects:             new(admissionv1.SideEffectClassNoneOnDryRun),
			AdmissionReviewVersions: []string{"v1"},
		}
	}
	inProjects := webhook("project-storage.espalier.dev", constants.GardenRoleProject,
		writesOf(admissionv1.NamespacedScope, "*", "*"),
		writesOf(admissionv1.ClusterScope, core.GroupName, "projects"),
	)
	inProjects.MatchConditions = onlyTenants
	// The controllers copy the Secrets and ConfigMaps that a Shoot names to its namespace on the Seed.
	onTheSeed := webhook("shoot-storage.espalier.dev", constants.GardenRoleShoot,
		writesOf(admissionv1.NamespacedScope, "", "secrets", "configmaps"),
	)
	return &admissionv1.ValidatingWebhookConfiguration{
		TypeMeta:   metav1.TypeMeta{APIVersion: "admissionregistration.k8s.io/v1", Kind: "ValidatingWebhookConfiguration"},
		ObjectMeta: metav1.ObjectMeta{Name: "espalier-project-storage"},
		Webhooks:   []admissionv1.ValidatingWebhook{inProjects, onTheSeed},
	}
}

func writesOf(scope admissionv1.ScopeType, group string, resources ...string) admissionv1.RuleWithOperations {
	return admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
		Rule: admissionv1.Rule{
			APIGroups:   []string{group},
			APIVersions: []string{"*"},
			Resources:   resources,
			Scope:       &scope,
		},
	}
}
