package shootclusters

import (
	"testing"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/espalier-project/espalier/domain/shoot"
)

func TestTheCleanupSelectsOnlyUsersObjects(t *testing.T) {
	selector, err := labels.Parse(shoot.CleanupSelector)
	require.NoError(t, err)

	assert.True(t, selector.Matches(labels.Set{"app": "shop"}))
	for _, kept := range []labels.Set{
		{resourcesv1alpha1.ManagedBy: "gardener"},
		{constants.ShootNoCleanup: "true"},
		{"kube-aggregator.kubernetes.io/automanaged": "onstart"},
		{"provider": "kubernetes"},
	} {
		assert.False(t, selector.Matches(kept), kept)
	}
}

func TestEachCleanupKindHasItsOwnResource(t *testing.T) {
	for _, kind := range shoot.CleanupKinds() {
		gvk := schema.GroupVersionKind{Group: kind.Group, Version: kind.Version, Kind: kind.Kind}
		plural, _ := meta.UnsafeGuessKindToResource(gvk)
		assert.Equal(t, plural, resourceOf(kind))
	}
}
