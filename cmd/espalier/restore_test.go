package main

import (
	"context"
	"io"
	"strings"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/shoot"
)

func TestACopyOfASleepingShootDoesNotWakeOnRequest(t *testing.T) {
	s := &gardenv1beta1.Shoot{}
	s.Annotations = map[string]string{shoot.AsleepSinceAnnotation: "2030-01-01T00:00:00Z", "note": "kept"}

	makeCopy(s, "copy")

	assert.Equal(t, map[string]string{"note": "kept"}, s.Annotations)
}

func TestOnlyAYesConfirms(t *testing.T) {
	for typed, want := range map[string]bool{"y\n": true, " YES\r\n": true, "yes": true, "no\n": false, "": false} {
		assert.Equal(t, want, isConfirmed(t.Context(), strings.NewReader(typed)), typed)
	}

	interrupted, interrupt := context.WithCancel(t.Context())
	interrupt()
	silent, keyboard := io.Pipe()
	assert.False(t, isConfirmed(interrupted, silent))
	assert.NoError(t, keyboard.Close())
}
