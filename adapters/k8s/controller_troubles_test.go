package k8s

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports/fake"
)

func TestAPassThatHangsIsReportedBeforeItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, key, woken := fake.NewGarden(), object.Key{Namespace: "garden", Name: "demo"}, make(chan object.TroubleKey, 1)
		g.PutShoot(fake.Shoot{Shoot: shoot.Shoot{Meta: object.Meta{Key: key}}})
		troubles := &service.Troubles{Troubles: fake.NewTroubles(g), Events: g, Clock: g, Wake: func(k object.TroubleKey) { woken <- k }}
		watcher, began := observer[object.Key]{troubles: troubles, controller: "tested", subjects: each(object.Shoot)}, time.Now()

		_, err := watcher.timed(func(ctx context.Context, _ object.Key) (time.Duration, error) {
			return troubles.Reconcile(ctx, <-woken)
		})(t.Context(), key)

		require.NoError(t, err)
		assert.Less(t, time.Since(began), 30*time.Second)
		require.Len(t, g.Shoot(key).Health.Conditions, 1)
		assert.Equal(t, "Controller tested keeps failing: a pass has not finished after 20s", g.Shoot(key).Health.Conditions[0].Message)
	})
}
