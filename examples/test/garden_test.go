// Package test shows two ways to test against a garden: a fake one in milliseconds, and a real one in seconds.
package test

import (
	"context"
	"flag"
	"log"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/gardentest"
)

var garden *gardentest.Garden

// The suite shares one garden. For one of its own, a test would call gardentest.Start(t).
func TestMain(m *testing.M) {
	if flag.Parse(); testing.Short() {
		m.Run()
		return
	}
	var err error
	if garden, err = gardentest.Launch(context.Background(), gardentest.Simulate("all")); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := garden.Stop(); err != nil {
		log.Fatal(err)
	}
}

func realGarden(t *testing.T) *gardentest.Garden {
	if garden == nil {
		t.Skip("needs real servers")
	}
	t.Parallel()
	return garden.Use(t)
}

func TestAShootIsAClusterOfItsOwn(t *testing.T) {
	g := realGarden(t)
	shoot := g.Shoot(t)

	hello := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "hello"}}
	require.NoError(t, shoot.Client.Create(t.Context(), hello))
	assert.True(t, apierrors.IsNotFound(g.Client.Get(t.Context(), client.ObjectKeyFromObject(hello), hello)))
}

func TestAnExtensionIsOrderedOnTheSeed(t *testing.T) {
	g := realGarden(t)
	shoot := g.Shoot(t, func(s *gardenv1beta1.Shoot) { s.Spec.Extensions = []gardenv1beta1.Extension{{Type: "audit"}} })

	order := &extensionsv1alpha1.Extension{}
	key := client.ObjectKey{Namespace: shoot.Object.Status.TechnicalID, Name: "audit"}
	require.NoError(t, g.Client.Get(t.Context(), key, order))
	assert.Equal(t, gardenv1beta1.LastOperationStateSucceeded, order.Status.LastOperation.State)
}
