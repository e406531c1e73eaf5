package install

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// refusing is a cluster that holds some objects, and whose webhook refuses every write.
type refusing struct {
	client.Client
	holds  Manifest
	writes int
}

func (r *refusing) IsObjectNamespaced(runtime.Object) (bool, error) { return false, nil }

func (r *refusing) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	for _, o := range r.holds {
		if o.GetName() == key.Name {
			o.DeepCopyInto(into.(*unstructured.Unstructured))
			return nil
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (r *refusing) Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error {
	r.writes++
	return errors.New("the webhook is down")
}

func TestASeedThatRefusesWritesIsPreparedOnlyIfItHasEverything(t *testing.T) {
	complete := &refusing{holds: Seed()}
	assert.NoError(t, installOnSeed(t.Context(), complete, Seed()))
	assert.Equal(t, 1, complete.writes, "it waits for the webhook only once")

	outdated := &refusing{holds: Seed()}
	outdated.holds[1].Object["spec"] = map[string]any{}
	err := installOnSeed(t.Context(), outdated, Seed())
	assert.EqualError(t, err, "installing "+Describe(Seed()[1])+": the webhook is down")

	assert.ErrorContains(t, installOnSeed(t.Context(), &refusing{}, Seed()), "the webhook is down")
}
