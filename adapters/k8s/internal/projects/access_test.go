package projects

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/espalier-project/espalier/domain/object"
)

func TestARoleIsTheProjectsOnlyWhileItHasNoOtherOwner(t *testing.T) {
	role := namedRole("admins")
	setSoleOwner(role, object.Meta{Key: object.Key{Name: "dev"}, UID: "of-dev"})
	assert.EqualValues(t, "of-dev", roleOf(role).Owner)

	role.OwnerReferences = append(role.OwnerReferences, metav1.OwnerReference{Kind: "ConfigMap"})
	assert.Empty(t, roleOf(role).Owner)
}

func TestANamespaceKeepsItsOtherOwnersWhenItsProjectComesAndGoes(t *testing.T) {
	others := []metav1.OwnerReference{{Kind: "Tenant", Name: "blue"}}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{OwnerReferences: slices.Clone(others)}}

	addProjectOwner(namespace, object.Meta{Key: object.Key{Name: "dev"}, UID: "of-dev"})
	assert.EqualValues(t, "of-dev", namespaceOf(namespace).Owner)

	removeProjectOwner(namespace)
	assert.Empty(t, namespaceOf(namespace).Owner)
	assert.Equal(t, others, namespace.OwnerReferences)
}
