package service_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/rotation"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

// rotator adds the optional ports of a rotation to a fake Seed, and records the calls that do something new.
type rotator struct {
	*fake.Site
	calls []string
	// restartingAt is a stage at which the components do not become ready.
	restartingAt rotation.Stage
	failure      error
}

func (r *rotator) note(call string) {
	if !slices.Contains(r.calls, call) {
		r.calls = append(r.calls, call)
	}
}

func (r *rotator) RotateKeys(_ context.Context, _ shoot.ControlPlaneID, c rotation.Change) (string, error) {
	stage := map[rotation.Stage]string{rotation.Trust: "trust", rotation.Use: "use", rotation.Retire: "retire"}[c.Stage]
	for i, id := range []rotation.ID{c.CAs, c.ServiceAccountKey, c.EncryptionKey} {
		if id != 0 {
			stage += []string{" CAs", " tokens", " encryption"}[i]
		}
	}
	r.note(stage)
	if c.Stage == r.restartingAt {
		return "etcd is restarting", r.failure
	}
	return "", nil
}

func (r *rotator) RewriteSecrets(context.Context, shoot.Access, rotation.ID) (bool, error) {
	r.note("rewrite")
	return true, nil
}

func (r *rotator) DropOldCredentials(context.Context, shoot.Access, rotation.Change) error {
	r.note("drop")
	return nil
}

type rotatingSites struct {
	garden  *fake.Garden
	rotator *rotator
}

func (s rotatingSites) Site(name seed.Name) (ports.Site, bool) {
	site, served := s.garden.Site(name)
	site.ControlPlanes = s.rotator
	return site, served
}

func (s *shootStory) withRotator() *rotator {
	r := &rotator{Site: s.site}
	s.shoots.Sites, s.shoots.Clusters = rotatingSites{s.Garden, r}, r
	return r
}

// askFor does what the garden's API does with the annotation.
func (s *shootStory) askFor(op rotation.Operation) {
	stored := s.Shoot(demo).Shoot
	status := stored.Status
	var err error
	status.Rotation, err = stored.AcceptRotation(op, s.Now())
	require.NoError(s.t, err)
	require.NoError(s.t, s.Shoots().Apply(s.t.Context(), shoot.SetStatus{Shoot: stored, Status: status}))
	s.Nudge(demo, status.Operation.State == shoot.Failed)
}

func TestARotationTakesEachStageOnlyOnceTheLastIsReady(t *testing.T) {
	s := runningShoot(t)
	r := s.withRotator()
	r.restartingAt = rotation.Trust

	s.askFor(rotation.StartAll)
	assert.Equal(t, "Reconcile Processing", s.settle())
	assert.Equal(t, []string{"trust CAs tokens encryption"}, r.calls)

	r.restartingAt = 0
	assert.Equal(t, "Reconcile Succeeded", s.settle())
	assert.Equal(t, []string{"use CAs tokens encryption", "rewrite", "retire encryption"}, r.calls[1:])
	assert.Equal(t, rotation.Prepared, s.status().Rotation.CAs.Phase)

	r.calls = nil
	s.askFor(rotation.CompleteAll)
	assert.Equal(t, "Reconcile Succeeded", s.settle())
	assert.Equal(t, []string{"use CAs tokens", "retire CAs tokens", "drop"}, r.calls)
	assert.Equal(t, rotation.Completed, s.status().Rotation.CAs.Phase)

	r.calls = nil
	s.Nudge(demo, false)
	s.settle()
	assert.Equal(t, []string{"drop"}, r.calls, "a restore may have brought old credentials back")
}

func TestOnlyACompletionThatFailsGivesWayToANewStart(t *testing.T) {
	s := runningShoot(t)
	r := s.withRotator()
	s.askFor(rotation.StartCAs)
	s.settle()
	first := s.status().Rotation.CAs.ID()
	r.restartingAt = rotation.Use
	s.askFor(rotation.CompleteCAs)
	s.settle()
	_, err := s.Shoot(demo).AcceptRotation(rotation.StartCAs, s.Now())
	require.ErrorContains(t, err, "is Completing")

	r.failure = shoot.Misconfigured("the key is lost")
	require.Equal(t, "Reconcile Failed", s.settle())
	r.failure, r.restartingAt = nil, 0
	s.askFor(rotation.StartCAs)

	assert.Equal(t, "Reconcile Succeeded", s.settle())
	assert.Equal(t, rotation.Prepared, s.status().Rotation.CAs.Phase)
	assert.Greater(t, s.status().Rotation.CAs.ID(), first)
}

func TestARotationWaitsWhileItsShootIsHibernated(t *testing.T) {
	s := runningShoot(t)
	r := s.withRotator()
	r.restartingAt = rotation.Use
	s.askFor(rotation.RotateEncryptionKey)
	s.settle()

	s.edit(func(stored *fake.Shoot) { stored.Hibernation.Enabled = true })

	assert.Equal(t, "Reconcile Succeeded", s.settle())
	assert.Equal(t, rotation.Preparing, s.status().Rotation.EncryptionKey.Phase)
	_, err := s.Shoot(demo).AcceptRotation(rotation.StartCAs, s.Now())
	assert.ErrorContains(t, err, "wake it up first")

	r.restartingAt = 0
	s.edit(func(stored *fake.Shoot) { stored.Hibernation.Enabled = false })
	assert.Equal(t, "Reconcile Succeeded", s.settle())
	assert.Equal(t, rotation.Completed, s.status().Rotation.EncryptionKey.Phase)
}

func TestASeedThatCannotRotateSaysSo(t *testing.T) {
	s := runningShoot(t)

	s.askFor(rotation.StartCAs)

	assert.Equal(t, "Reconcile Failed", s.settle())
	assert.Contains(t, s.status().Operation.Description, "the Seed cannot rotate")
	assert.Equal(t, rotation.Preparing, s.status().Rotation.CAs.Phase)
}
