package shoot_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/shoot"
)

func TestWhichEditsRaiseTheGeneration(t *testing.T) {
	plain := shoot.Shoot{}
	forced := shoot.Shoot{Forced: true}
	confined := shoot.Shoot{Maintenance: shoot.Maintenance{Confined: true}}
	asleep, scheduled := confined, confined
	asleep.Hibernation.Enabled = true
	scheduled.Seed = "local"

	for name, c := range map[string]struct {
		before, after       shoot.Shoot
		specChanged, raises bool
	}{
		"a change of metadata":          {before: plain, after: plain},
		"a change of the spec":          {before: plain, after: plain, specChanged: true, raises: true},
		"a confined change":             {before: confined, after: confined, specChanged: true},
		"confining changes":             {before: plain, after: confined, specChanged: true},
		"no longer confining changes":   {before: confined, after: plain, specChanged: true, raises: true},
		"hibernating while confined":    {before: confined, after: asleep, specChanged: true, raises: true},
		"waking up while confined":      {before: asleep, after: confined, specChanged: true, raises: true},
		"getting a Seed while confined": {before: confined, after: scheduled, specChanged: true, raises: true},
		"forcing the deletion":          {before: plain, after: forced, raises: true},
		"a write after it was forced":   {before: forced, after: forced},
	} {
		edit := shoot.Edit{Before: c.before, After: c.after, SpecChanged: c.specChanged}
		assert.Equal(t, c.raises, edit.RaisesGeneration(), name)
	}
}

func TestWhichRequestedOperationAShootAccepts(t *testing.T) {
	type requested = []shoot.RequestedOperation
	succeeded := shoot.Operation{Type: shoot.Create, State: shoot.Succeeded}
	failed := shoot.Operation{Type: shoot.Create, State: shoot.Failed}

	for name, c := range map[string]struct {
		last      shoot.Operation
		requested requested
		accepted  shoot.RequestedOperation
	}{
		"reconcile before the first operation": {shoot.Operation{}, requested{"reconcile"}, ""},
		"reconcile":                            {succeeded, requested{"reconcile"}, "reconcile"},
		"reconcile among others":               {succeeded, requested{"maintain", "reconcile"}, "reconcile"},
		"retry without a failure":              {succeeded, requested{"retry"}, ""},
		"reconcile after a failure":            {failed, requested{"reconcile"}, ""},
		"retry after a failure":                {failed, requested{"retry"}, "retry"},
		"retry among others":                   {failed, requested{"retry", "maintain"}, ""},
	} {
		edit := shoot.Edit{Requested: c.requested}
		edit.Before.Status.Operation = c.last
		edit.After.Maintenance.Confined = true

		operation, accepted := edit.AcceptedOperation()

		assert.Equal(t, c.accepted != "", accepted, name)
		assert.Equal(t, accepted, edit.RaisesGeneration(), name)
		if accepted {
			assert.Equal(t, c.accepted, operation, name)
		}
	}
}
