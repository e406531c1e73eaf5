package k8s_test

import (
	"sync"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/gardentest"
)

func TestTheExampleMakesAProjectReady(t *testing.T) {
	if testing.Short() {
		t.Skip("needs real servers")
	}
	g := gardentest.Start(t, gardentest.Flags("--controllers="))
	controllers, err := projectsByHand(g.Config)
	require.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, controllers.Run(t.Context())) })
	t.Cleanup(running.Wait)

	dev := &gardenv1beta1.Project{ObjectMeta: metav1.ObjectMeta{Name: "dev"}}
	require.NoError(t, g.Client.Create(t.Context(), dev))
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		require.NoError(c, g.Client.Get(t.Context(), client.ObjectKeyFromObject(dev), dev))
		assert.Equal(c, gardenv1beta1.ProjectReady, dev.Status.Phase)
	}, 2*time.Minute, 50*time.Millisecond)
}
