package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports/fake"
)

func TestATimeIsADateAMomentOrASpan(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"2030-01-01":                "2030-01-01T23:59:59Z",
		"2030-02-01T08:00:00+01:00": "2030-02-01T07:00:00Z",
		"30d":                       "2030-01-31T12:00:00Z",
		"1h30m":                     "2030-01-01T13:30:00Z",
	} {
		at, err := parseTime(text, now)
		require.NoError(t, err)
		assert.Equal(t, want, at.UTC().Format(time.RFC3339))
	}
	for text, want := range map[string]string{
		"2029-12-31": "it has passed",
		"01/02/2031": "it is no date",
		"":           "it is no date",
	} {
		_, err := parseTime(text, now)
		assert.ErrorContains(t, err, want)
	}
}

func TestEveryPlannedControllerInTheTableHasAPreview(t *testing.T) {
	g := insight.Garden{Inventory: fake.NewGarden().Inventory(), Hidden: func() []object.Ref { return nil }}
	every := append(app.AllControllers(), app.ShootQuotaController)

	_, err := g.Plan(t.Context(), insight.PlanOptions{Controllers: toPlan(every)})

	assert.NoError(t, err)
}
