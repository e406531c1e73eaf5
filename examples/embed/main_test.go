package main

import (
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/gardentest"
)

func TestAProjectGetsItsNamespaceAndAGreeting(t *testing.T) {
	if testing.Short() {
		t.Skip("needs real servers")
	}
	g := gardentest.Start(t, gardentest.Flags("--controllers="))
	defer fxtest.New(t, fx.NopLogger, service(), fx.Supply(g.Config)).RequireStart().RequireStop()

	dev := &gardenv1beta1.Project{
		ObjectMeta: metav1.ObjectMeta{Name: "dev"},
		Spec:       gardenv1beta1.ProjectSpec{Namespace: new("garden-dev")},
	}
	require.NoError(t, g.Client.Create(t.Context(), dev))
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		greeting := &corev1.ConfigMap{}
		require.NoError(c, g.Client.Get(t.Context(), client.ObjectKey{Namespace: "garden-dev", Name: "welcome"}, greeting))
		assert.Equal(c, "Welcome, team dev.", greeting.Data["text"])
	}, 2*time.Minute, 50*time.Millisecond)
}
