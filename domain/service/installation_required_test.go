package service_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports/fake"
)

var (
	worker  = extension.Resource{Kind: "Worker", Type: "aws"}
	network = extension.Resource{Kind: "Network", Type: "calico"}
)

type requiredStory struct {
	*fake.Garden
	t       *testing.T
	site    *fake.Site
	service *service.Installations
}

func newRequiredStory(t *testing.T, on seed.Name, resources ...extension.Resource) requiredStory {
	g := fake.NewGarden()
	installations := &service.Installations{Installations: g.Installations(), Sites: g, Events: g, Clock: g}
	s := requiredStory{g, t, g.Serve("local"), installations}
	g.PutInstallation(extension.Installation{Meta: meta(object.Key{Name: "ext"}), Seed: on, Registration: "reg"})
	s.register(resources...)
	return s
}

func (s requiredStory) register(resources ...extension.Resource) {
	s.PutRegistration(extension.Registration{Meta: meta(object.Key{Name: "reg"}), Resources: resources})
}

func (s requiredStory) settle() object.Condition {
	s.t.Helper()
	settle(s.t, s.Garden, s.service.Require, object.Key{Name: "ext"})
	return s.Installation("ext").Condition(extension.Required)
}

func objectOf(resource extension.Resource) fake.ExtensionObject {
	return fake.ExtensionObject{Key: demo, Resource: resource}
}

func TestRequiredFollowsTheObjects(t *testing.T) {
	s := newRequiredStory(t, "local", worker, network)
	s.site.PutExtensionObject(objectOf(worker))
	began := s.Now()
	s.settle()

	s.Advance(time.Minute)
	s.site.PutExtensionObject(objectOf(network))
	assert.Equal(t, object.Condition{
		Type: "Required", Status: "True", Reason: "ExtensionObjectsExist", Transitioned: began, Updated: s.Now(),
		Message: "extension objects still exist in the seed: [Network/calico Worker/aws]",
	}, s.settle())

	s.site.DeleteExtensionObject(objectOf(worker))
	s.site.DeleteExtensionObject(objectOf(network))
	assert.Equal(t, object.Condition{
		Type: "Required", Status: "False", Reason: "NoExtensionObjects", Transitioned: s.Now(), Updated: s.Now(),
		Message: "no extension objects exist in the seed having the kind/type combinations the controller is responsible for",
	}, s.settle())
}

func TestNotYetKnownIsNeverWrittenAsFalse(t *testing.T) {
	s := newRequiredStory(t, "local", worker, network)
	s.site.SetUnsynced("Worker")
	assert.Zero(t, s.settle())

	s.site.PutExtensionObject(objectOf(network))
	assert.Equal(t, object.True, s.settle().Status)

	s.site.DeleteExtensionObject(objectOf(network))
	assert.Equal(t, object.True, s.settle().Status)

	s.site.SetUnsynced()
	assert.Equal(t, object.False, s.settle().Status)
}

func TestOtherSpellingsAndTheGardenClassDoNotCount(t *testing.T) {
	s := newRequiredStory(t, "local", worker, network)
	s.site.PutExtensionObject(objectOf(extension.Resource{Kind: "Worker", Type: "AWS"}))
	s.site.PutExtensionObject(fake.ExtensionObject{Key: demo, Resource: network, Class: "garden"})

	assert.Equal(t, object.False, s.settle().Status)
}

func TestARegistrationThatGainsAResourceBecomesRequired(t *testing.T) {
	s := newRequiredStory(t, "local")
	s.site.PutExtensionObject(objectOf(worker))
	require.Equal(t, object.False, s.settle().Status)

	s.register(worker)

	assert.Equal(t, object.True, s.settle().Status)
}

func TestInstallationsOfOtherSeedsAreLeftAlone(t *testing.T) {
	s := newRequiredStory(t, "other", worker)
	s.site.PutExtensionObject(objectOf(worker))

	assert.Zero(t, s.settle())
}

func TestRequiredIsNotWithdrawnBecauseOfAStaleCache(t *testing.T) {
	s := newRequiredStory(t, "local", worker)
	s.Lag()
	s.site.PutExtensionObject(objectOf(worker))

	assert.Equal(t, object.True, s.settle().Status)
}
