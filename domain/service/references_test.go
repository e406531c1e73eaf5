package service_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports/fake"
)

const referenceProtection = "gardener.cloud/reference-protection"

var (
	skyProfile  = ref(object.CloudProfile, object.Key{Name: "sky"})
	ownProfile  = ref(object.NamespacedCloudProfile, inDev("own"))
	auditPolicy = ref(object.ConfigMap, inDev("audit"))
	demoHolder  = ref(object.Shoot, demo)

	// finalizerOfHeld has an object of each kind that a Shoot can name.
	finalizerOfHeld = map[object.Ref]string{
		skyProfile:  "gardener",
		ownProfile:  "gardener",
		auditPolicy: referenceProtection,
		ref(object.ExposureClass, object.Key{Name: "private"}): "gardener",
		ref(object.Secret, inDev("dns")):                       referenceProtection,
		ref(object.WorkloadIdentity, inDev("dns")):             referenceProtection,
	}
)

type referenceStory struct {
	*fake.Garden
	t *testing.T
}

func newReferenceStory(t *testing.T, objects ...object.Ref) referenceStory {
	s := referenceStory{fake.NewGarden(), t}
	for _, o := range objects {
		s.PutTarget(binding.Target{Kind: o.Kind, Meta: meta(o.Key)})
	}
	return s
}

func (s referenceStory) settle(objects ...object.Ref) {
	s.t.Helper()
	references := service.References{References: s.References(), Events: s}
	settle(s.t, s.Garden, references.Reconcile, objects...)
}

func (s referenceStory) createShoot(key object.Key, names ...object.Ref) {
	s.PutShoot(newShoot(key))
	s.Refer(ref(object.Shoot, key), names...)
}

func TestWhatAShootNamesStaysUntilTheShootIsGone(t *testing.T) {
	for held, finalizer := range finalizerOfHeld {
		t.Run(string(held.Kind), func(t *testing.T) {
			s := newReferenceStory(t, held)
			s.createShoot(demo, held)
			require.NoError(t, s.Shoots().Apply(t.Context(), shoot.Protect{Shoot: s.Meta(demoHolder)}))
			s.settle(held)
			assert.Equal(t, []string{finalizer}, s.Target(held).Finalizers)

			s.Delete(held)
			s.Delete(demoHolder)
			s.settle(held)
			assert.True(t, s.Meta(held).Exists(), "a terminating Shoot still holds it")
			require.Equal(t, []string{"Normal ResourceReferenced"}, events(s.Garden))
			assert.Contains(t, s.Events()[0].Message, "Shoot garden-dev/demo")

			require.NoError(t, s.Shoots().Apply(t.Context(), shoot.Release{Shoot: s.Meta(demoHolder)}))
			s.settle(held)
			assert.False(t, s.Meta(held).Exists())
		})
	}
}

func TestAShootThatTheCacheHasMissedStillHolds(t *testing.T) {
	for held, finalizer := range finalizerOfHeld {
		s := newReferenceStory(t)
		s.PutTarget(binding.Target{Kind: held.Kind, Meta: meta(held.Key), Finalizers: []string{finalizer}})
		s.Lag()
		s.createShoot(demo, held)
		s.Delete(held)
		s.CatchUp(held.Kind)

		s.settle(held)

		assert.True(t, s.Meta(held).Exists(), held)
	}
}

func TestAConfigMapHasTheFinalizerOnlyWhileAShootNamesIt(t *testing.T) {
	s := newReferenceStory(t)
	s.PutTarget(binding.Target{Kind: auditPolicy.Kind, Meta: meta(auditPolicy.Key), Finalizers: []string{"other"}})
	s.settle(auditPolicy)
	assert.Zero(t, s.Writes())

	s.createShoot(demo, auditPolicy)
	s.createShoot(inDev("second"), auditPolicy)
	s.settle(auditPolicy)
	s.Refer(demoHolder)
	s.settle(auditPolicy)
	assert.Equal(t, []string{"other", referenceProtection}, s.Target(auditPolicy).Finalizers)
	assert.Equal(t, 1, s.Writes())

	s.Refer(ref(object.Shoot, inDev("second")))
	s.settle(auditPolicy)
	assert.Equal(t, []string{"other"}, s.Target(auditPolicy).Finalizers)
}

func TestAnObjectThatIsAlreadyBeingDeletedGetsNoFinalizer(t *testing.T) {
	s := newReferenceStory(t)
	s.PutTarget(binding.Target{Kind: auditPolicy.Kind, Meta: meta(auditPolicy.Key), Finalizers: []string{"other"}})
	s.Delete(auditPolicy)
	s.createShoot(demo, auditPolicy)

	s.settle(auditPolicy)

	assert.Zero(t, s.Writes())
}

func TestACloudProfileIsHeldByItsNamespacedCloudProfiles(t *testing.T) {
	s := newReferenceStory(t, skyProfile, ownProfile)
	s.Refer(ownProfile, skyProfile)
	s.settle(skyProfile, ownProfile)

	s.Delete(skyProfile)
	s.settle(skyProfile, ownProfile)
	assert.True(t, s.Meta(skyProfile).Exists())

	s.Delete(ownProfile)
	s.settle(skyProfile, ownProfile)
	assert.False(t, s.Meta(skyProfile).Exists())
}

func TestANamespacedCloudProfileIsMergedOnceForEachChangeOfItsParent(t *testing.T) {
	s := newReferenceStory(t, skyProfile, ownProfile)
	s.Refer(ownProfile, skyProfile)
	s.settle(ownProfile)
	before := s.Writes()

	s.PutTarget(s.Target(skyProfile))
	s.settle(ownProfile)

	assert.Equal(t, before+1, s.Writes())
}

func TestTheEventOfAProfileWithManyShootsStaysShort(t *testing.T) {
	s := newReferenceStory(t, skyProfile)
	for i := range 25 {
		s.createShoot(inDev(fmt.Sprint("s", i)), skyProfile)
	}
	s.settle(skyProfile)
	s.Delete(skyProfile)

	s.settle(skyProfile)

	require.Len(t, s.Events(), 1)
	assert.Contains(t, s.Events()[0].Message, " and 15 more.")
}

func TestGardenersFinalizerLeavesAHolderOnlyOnceThatHasBeenTornDown(t *testing.T) {
	for _, kind := range []object.Kind{object.Shoot, object.Seed, object.ControllerDeployment} {
		changes := func(terminating bool, finalizers ...string) []binding.Change {
			holder := binding.Target{Kind: kind, Meta: object.Meta{UID: "uid", Terminating: terminating}}
			holder.Finalizers = finalizers
			return binding.DecideReference(binding.ReferenceFacts{Object: holder}).Changes
		}
		assert.Empty(t, changes(false), "Espalier never adds it")
		assert.Empty(t, changes(false, referenceProtection))
		assert.Empty(t, changes(true, referenceProtection, "gardener"))
		assert.Empty(t, changes(true, "other"))

		released := changes(true, referenceProtection, "other")
		require.Len(t, released, 1)
		assert.Equal(t, []string{"other"}, released[0].(binding.Mark).To.Finalizers)
	}
}
