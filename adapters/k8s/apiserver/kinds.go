package apiserver

import (
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	inCore     = []schema.GroupVersion{gardenv1beta1.SchemeGroupVersion}
	inSecurity = []schema.GroupVersion{securityv1alpha1.SchemeGroupVersion}
)

// kinds lists every kind that the server serves. Each is described by a row in the file that is named after it.
func kinds() []kind {
	return []kind{
		define(backupBuckets),
		define(backupEntries),
		define(cloudProfiles),
		define(controllerDeployments),
		define(controllerInstallations),
		define(controllerRegistrations),
		define(credentialsBindings),
		define(exposureClasses),
		define(internalSecrets),
		define(namespacedCloudProfiles),
		define(projects),
		define(quotas),
		define(secretBindings),
		define(seeds),
		define(shoots),
		define(shootStates),
		define(workloadIdentities),
	}
}
