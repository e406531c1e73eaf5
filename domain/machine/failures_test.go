package machine_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
)

func TestAFailureIsReportedFromWhenItHasLastedUntilItEnds(t *testing.T) {
	var f machine.Failures
	pod := object.Ref{Kind: "Pod", Key: object.Key{Namespace: "shop", Name: "web"}}
	node := object.Ref{Kind: "Node", Key: object.Key{Name: "a"}}
	began := time.Unix(1e9, 0)
	later := began.Add(time.Hour)

	assert.False(t, f.Note(pod, errors.New("refused"), began))
	assert.False(t, f.Note(node, errors.New("timed out"), began.Add(time.Second)))
	assert.Empty(t, f.Of(pod, began.Add(time.Second)))

	assert.True(t, f.Note(pod, errors.New("refused again"), began.Add(10*time.Second)))
	assert.False(t, f.Note(pod, errors.New("refused once more"), later))
	assert.Equal(t, "refused", f.Of(pod, later))
	oldest, cause := f.Oldest(later)
	assert.Equal(t, pod, oldest)
	assert.Equal(t, "refused", cause)

	assert.True(t, f.Note(pod, nil, later))
	assert.False(t, f.Note(pod, nil, later))
	assert.Empty(t, f.Of(pod, later))
	oldest, _ = f.Oldest(later)
	assert.Equal(t, node, oldest)
}
