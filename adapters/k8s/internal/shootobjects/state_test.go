package shootobjects

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/sharing"
	"github.com/espalier-project/espalier/domain/shoot"
)

// emptyGarden has no objects.
type emptyGarden struct{ client.Client }

func (emptyGarden) Get(_ context.Context, key client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func TestNothingIsMadeAfreshOnTheNewSeedIfTheSavedStateIsLost(t *testing.T) {
	arriving := shoot.Shoot{Meta: object.Meta{Key: object.Key{Namespace: "garden-dev", Name: "demo"}}}
	arriving.Status.Operation.Type = shoot.Restore
	withoutSeed := port{garden: &kube.Cluster{Live: emptyGarden{}}}
	const lost = "ShootState garden-dev/demo is missing"

	require.ErrorContains(t, withoutSeed.triggerWithState(t.Context(), shoot.Trigger{Shoot: arriving}, nil), lost)
	keys := sharing.EnsureSSHKeys{SavedFor: arriving.Meta, HandedOver: true}
	require.ErrorContains(t, withoutSeed.ensureSSHKeys(t.Context(), keys), lost)
}
