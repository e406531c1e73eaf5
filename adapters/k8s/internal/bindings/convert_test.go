package bindings

import (
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/espalier-project/espalier/domain/object"
)

func TestAReferenceWithoutANamespaceIsToTheBindingsOwn(t *testing.T) {
	stored := &gardenv1beta1.SecretBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: "garden-dev", Name: "aws"},
		SecretRef:  corev1.SecretReference{Name: "keys"},
		Quotas:     []corev1.ObjectReference{{Namespace: "garden-trial", Name: "small"}},
		Provider:   &gardenv1beta1.SecretBindingProvider{Type: "aws,gcp"},
	}

	b := FromAPI(stored)

	assert.Equal(t, object.Key{Namespace: "garden-dev", Name: "keys"}, b.Credentials.Key)
	assert.Equal(t, []object.Key{{Namespace: "garden-trial", Name: "small"}}, b.Quotas)
	assert.Equal(t, []string{"aws", "gcp"}, b.Providers)
}

func TestABindingIsFoundByItsTargetsTheirNamespacesAndItsDeletion(t *testing.T) {
	stored := &securityv1alpha1.CredentialsBinding{
		ObjectMeta:     metav1.ObjectMeta{Namespace: "garden-dev", Name: "aws"},
		CredentialsRef: corev1.ObjectReference{Kind: "Secret", Namespace: "garden-trial", Name: "keys"},
	}
	secret := object.Ref{Kind: object.Secret, Key: object.Key{Namespace: "garden-trial", Name: "keys"}}
	assert.Equal(t, []string{secret.String(), "garden-trial"}, indexValues(stored))

	stored.DeletionTimestamp = new(metav1.Now())
	assert.Contains(t, indexValues(stored), terminating)
}
