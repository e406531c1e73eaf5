package shoots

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

func TestAShootThatBecomesASeedIsInOnePassAtATime(t *testing.T) {
	g := fake.NewGarden()
	key := object.Key{Namespace: "garden", Name: "host"}
	annotate := func(value string) {
		g.PutShoot(fake.Shoot{Shoot: shoot.Shoot{Meta: object.Meta{Key: key}, UseAsSeed: value}})
	}
	pools := &workerPools{shoots: g.Shoots()}
	passes := 0
	pools.pass = func(ctx context.Context, _ object.Key) (time.Duration, error) {
		passes++
		annotate("true")
		_, err := pools.passFor(shootsUsedAsSeeds)(ctx, key)
		assert.ErrorIs(t, err, ports.ErrConflict)
		return 0, nil
	}
	annotate("")
	for _, step := range []struct {
		pool   workerPool
		passes int
	}{{shootsUsedAsSeeds, 0}, {ordinaryShoots, 1}, {ordinaryShoots, 1}, {shootsUsedAsSeeds, 2}} {
		_, err := pools.passFor(step.pool)(t.Context(), key)
		require.NoError(t, err)
		assert.Equal(t, step.passes, passes)
	}
}
