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
	"github.com/espalier-project/espalier/domain/shoot"
)

// emptyGarden has no objects.
type emptyGarden struct{ client.Client }

func (emptyGarden) Get(_ context.Context, key client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func TestAnExtensionIsNotAskedToRestoreIfTheSavedStateIsLost(t *testing.T) {
	trigger := shoot.Trigger{WithState: true, StateWasSaved: true}
	trigger.Shoot.Key = object.Key{Namespace: "garden-dev", Name: "demo"}
	withoutSeed := port{garden: &kube.Cluster{Live: emptyGarden{}}}

	err := withoutSeed.triggerWithState(t.Context(), trigger, nil)

	require.ErrorContains(t, err, "ShootState garden-dev/demo is missing")
}
