package service_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports/fake"
)

var bundle = object.Key{Namespace: "shoot--dev--demo", Name: "bundle"}

func manifest(group, kind, name string) managed.Manifest {
	return managed.Manifest{ID: managed.ID{Group: group, Version: "v1", Kind: kind, Key: object.Key{Name: name}}}
}

var one, two = manifest("", "ConfigMap", "one"), manifest("", "ConfigMap", "two")

func (s *shootStory) applyBundle() object.Condition {
	s.t.Helper()
	applier := service.Managed{Shoots: s.Shoots(), Sites: s, Clusters: s.site, Events: s, Clock: s}
	settle(s.t, s.Garden, func(ctx context.Context, key object.Key) (time.Duration, error) {
		return applier.Reconcile(ctx, "local", key)
	}, bundle)
	return object.Find(s.site.Managed(bundle).Status.Conditions, managed.Applied)
}

func (s *shootStory) putBundle(class managed.Class, manifests ...managed.Manifest) object.Condition {
	s.t.Helper()
	s.site.PutManaged(managed.Resource{Meta: meta(bundle), Class: class}, manifests...)
	return s.applyBundle()
}

func TestPruningSparesWhatIsNotOursToDelete(t *testing.T) {
	for name, change := range map[string]func(*managed.Object){
		"a CRD with objects": func(o *managed.Object) { o.Populated = true },
		"a kept object":      func(o *managed.Object) { o.Keep = true },
		"another's object":   func(o *managed.Object) { o.Owner = demo },
	} {
		s := newShootStory(t)
		s.putBundle(managed.ForSeed, one, two)
		s.site.Cluster.Edit(two.ID, change)

		s.site.DeleteManaged(bundle)

		assert.Zero(t, s.applyBundle(), name)
		assert.Equal(t, []string{"two"}, s.site.Cluster.Names(), name)
	}
}

func TestNothingIsPrunedUntilItsReplacementIsThere(t *testing.T) {
	s := newShootStory(t)
	s.site.Cluster.SetUnserved("Widget", "VerticalPodAutoscaler")
	autoscaler := manifest("autoscaling.k8s.io", "VerticalPodAutoscaler", "vpa")
	require.Equal(t, object.True, s.putBundle(managed.ForSeed, one, autoscaler).Status)

	applied := s.putBundle(managed.ForSeed, manifest("example.com", "Widget", "widget"))
	assert.Equal(t, "Widget widget: the cluster does not serve its kind", applied.Message)
	assert.Equal(t, []string{"one"}, s.site.Cluster.Names())

	s.site.Cluster.SetUnserved()
	assert.Equal(t, object.True, s.applyBundle().Status)
	assert.Equal(t, []string{"widget"}, s.site.Cluster.Names())
}

func TestAManagedResourceOutlastsItsObjects(t *testing.T) {
	s := newShootStory(t)
	s.putBundle(managed.ForSeed, one)
	s.site.Cluster.Edit(one.ID, func(o *managed.Object) { o.Protected = true })

	s.site.DeleteManaged(bundle)
	assert.Equal(t, managed.DeletionPending, s.applyBundle().Reason)

	s.site.Cluster.Edit(one.ID, func(o *managed.Object) { o.Protected = false })
	assert.Zero(t, s.applyBundle())
}

func TestAShootsManagedResourceCountsForItsHealthAndWaitsWhileItIsHibernated(t *testing.T) {
	s := runningShoot(t)
	target, err := s.site.Target(s.plane(s.Shoot(demo).ControlPlaneID()).Access)
	require.NoError(t, err)
	inside := target.(*fake.Cluster)
	s.putBundle(managed.ForShoot, one)
	assert.Empty(t, s.site.Cluster.Names())
	inside.Edit(one.ID, func(o *managed.Object) { o.Unhealthy = "it is sad" })
	s.applyBundle()
	assert.Contains(t, s.check(), "False ConfigMapUnhealthy")

	for _, c := range []struct {
		hibernated bool
		want       string
	}{{true, "one"}, {false, "two"}} {
		s.edit(func(stored *fake.Shoot) { stored.Hibernation.Enabled = c.hibernated })
		s.settle()
		s.putBundle(managed.ForShoot, two)
		assert.Equal(t, []string{c.want}, inside.Names())
	}
}

func TestAManagedResourceOfAnotherClassIsLeftAlone(t *testing.T) {
	s := newShootStory(t)

	assert.Zero(t, s.putBundle("other", one))
	assert.False(t, s.site.Managed(bundle).Protected)
}
