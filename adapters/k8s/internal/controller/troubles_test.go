package controller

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
		g := fake.NewGarden()
		key := object.Key{Namespace: "garden", Name: "demo"}
		g.PutShoot(fake.Shoot{Shoot: shoot.Shoot{Meta: object.Meta{Key: key}}})
		woken := make(chan object.TroubleKey, 1)
		wake := func(k object.TroubleKey) { woken <- k }
		reports := &service.Troubles{Troubles: fake.NewTroubles(g), Events: g, Clock: g, Wake: wake}
		hanging := For(object.Shoot, Settings{}, func(ctx context.Context, _ object.Key) (time.Duration, error) {
			return reports.Reconcile(ctx, <-woken)
		})
		watcher := observer[object.Key]{troubles: reports, controller: "tested", subjects: hanging.Subjects}
		began := time.Now()

		_, err := watcher.reportingSlowness(hanging.Pass)(t.Context(), key)

		require.NoError(t, err)
		assert.Less(t, time.Since(began), 30*time.Second)
		conditions := g.Shoot(key).Health.Conditions
		require.Len(t, conditions, 1)
		assert.Equal(t, "Controller tested keeps failing: a pass has not finished after 20s", conditions[0].Message)
	})
}
