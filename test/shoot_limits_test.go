package test

import (
	"slices"
	"strings"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func blobOf(bytes int) *runtime.RawExtension {
	return &runtime.RawExtension{Raw: []byte(`{"apiVersion":"example.test/v1","kind":"Blob","blob":"` + strings.Repeat("x", bytes) + `"}`)}
}

func TestAShootIsLimitedInItsSchedulesAndItsSize(t *testing.T) {
	g := bareGarden(t)
	namespace := g.bareProject(t)
	try := func(edit func(*gardenv1beta1.ShootSpec)) error {
		s := minimalShoot(namespace, "demo")
		edit(&s.Spec)
		return g.Create(t.Context(), s, client.DryRunAll)
	}
	withSchedules := func(count int, start string) error {
		return try(func(s *gardenv1beta1.ShootSpec) {
			s.Hibernation = &gardenv1beta1.Hibernation{Schedules: slices.Repeat([]gardenv1beta1.HibernationSchedule{{Start: &start}}, count)}
		})
	}
	withBlob := func(bytes int, profile string) error {
		return try(func(s *gardenv1beta1.ShootSpec) {
			s.Provider.InfrastructureConfig = blobOf(bytes)
			s.CloudProfileName, s.CloudProfile = nil, &gardenv1beta1.CloudProfileReference{Name: profile}
		})
	}
	large := &gardenv1beta1.CloudProfile{}
	require.NoError(t, g.Get(t.Context(), client.ObjectKey{Name: "local"}, large))
	large.ObjectMeta, large.Spec.ProviderConfig = named(uniqueName()), blobOf(1000<<10)
	require.NoError(t, g.Create(t.Context(), large))

	eventually(t, func(c *assert.CollectT) { assert.NoError(c, withSchedules(50, "@every 1m")) })
	assert.ErrorContains(t, withSchedules(51, "@daily"), "spec.hibernation.schedules: Too many: 51: must have at most 50 items")
	assert.ErrorContains(t, withSchedules(1, "@every 59s"), "may fire at most once a minute")
	assert.NoError(t, withBlob(510<<10, "local"))
	assert.ErrorContains(t, withBlob(512<<10, "local"), "may have at most 512 KiB")
	assert.NoError(t, withBlob(390<<10, large.Name))
	assert.ErrorContains(t, withBlob(400<<10, large.Name), "may have at most 1400 KiB together")
	assert.NoError(t, g.Delete(t.Context(), large))
}
