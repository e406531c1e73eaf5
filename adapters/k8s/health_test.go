package k8s

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/object"
)

func TestOnlyTheOwnSeedsHeartbeatFailsTheProcess(t *testing.T) {
	c := &Controllers{links: &links{Serving: Serving{Own: "local"}}}
	c.heartbeats.patience = time.Minute
	silence := errors.New("no heartbeat")
	beat := func(name string, err error) {
		c.heartbeats.note(t.Context(), kit.Pass[object.Key]{Key: object.Key{Name: name}, Took: time.Hour, Err: err})
	}

	beat("remote", silence)
	assert.NoError(t, c.Healthy())
	beat("local", silence)
	assert.ErrorIs(t, c.Healthy(), silence)
	beat("local", nil)
	assert.NoError(t, c.Healthy())
}
