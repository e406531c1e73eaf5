package main

import (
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
