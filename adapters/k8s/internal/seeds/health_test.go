package seeds

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
)

func TestOnlyTheOwnSeedsHeartbeatFailsTheProcess(t *testing.T) {
	health := &Health{patience: time.Minute}
	silence := errors.New("no heartbeat")
	beat := func(name string, took time.Duration, err error) {
		health.note(t.Context(), kit.Pass[object.Key]{Key: object.Key{Name: name}, Took: took, Err: err})
	}

	beat("remote", time.Hour, silence)
	assert.NoError(t, health.Check("local"))
	beat("local", time.Hour, silence)
	assert.ErrorIs(t, health.Check("local"), silence)
	beat("local", time.Second, nil)
	assert.NoError(t, health.Check("local"))
	beat("local", time.Second, silence)
	assert.NoError(t, health.Check("local"), "it has only just begun to fail")
}
