package recorder

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/backup"
)

func TestARecordingThatFallsBehindFailsUntilItHasCaughtUp(t *testing.T) {
	r := &Recorder{Options: Options{Changed: func() {}}, changed: make(chan struct{})}
	long := time.Now().Add(-2 * backup.AtRisk)
	r.reportComplete(long)

	r.reportComplete(time.Time{})
	r.report(nil)
	assert.Equal(t, backup.Recording{Complete: long, Failure: backup.ErrBehind}, r.State(), "uploads are not enough")

	now := time.Now()
	r.reportComplete(now)
	assert.Equal(t, backup.Recording{Complete: now}, r.State())
}
