package managedresources

import (
	"testing"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
)

func TestAnInventoryIsReadBackAsItWasWritten(t *testing.T) {
	status := managed.Status{ObservedGeneration: 2, Checksum: "sum", Inventory: []managed.ID{
		{Version: "v1", Kind: "Namespace", Key: object.Key{Name: "shop"}},
		{Group: "apps", Version: "v1", Kind: "Deployment", Key: object.Key{Namespace: "shop", Name: "web"}},
	}}

	assert.Equal(t, status, FromAPI(&resourcesv1alpha1.ManagedResource{Status: apiStatus(status)}).Status)
}
