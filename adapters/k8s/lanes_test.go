package k8s

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

func TestAShootIsInOneLaneAtATime(t *testing.T) {
	g, key := fake.NewGarden(), object.Key{Namespace: "garden", Name: "host"}
	annotate := func(value string) {
		g.PutShoot(fake.Shoot{Shoot: shoot.Shoot{Meta: object.Meta{Key: key}, UseAsSeed: value}})
	}
	both, passes := &lanes{shoots: g.Shoots()}, 0
	both.pass = func(ctx context.Context, _ object.Key) (time.Duration, error) {
		passes++
		annotate("true")
		_, err := both.lane(true)(ctx, key)
		assert.ErrorIs(t, err, ports.ErrConflict)
		return 0, nil
	}
	annotate("")
	for _, step := range []struct {
		forSeeds bool
		passes   int
	}{{true, 0}, {false, 1}, {false, 1}, {true, 2}} {
		_, err := both.lane(step.forSeeds)(t.Context(), key)
		require.NoError(t, err)
		assert.Equal(t, step.passes, passes)
	}
}
