package service_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

func TestASurveyCountsOnlyWhatThisProcessLooksAfter(t *testing.T) {
	s := announcedProject(t)
	s.Serve("ours")
	for name, on := range map[string]seed.Name{"a": "ours", "b": "theirs", "c": ""} {
		placed := newShoot(object.Key{Namespace: "elsewhere", Name: name})
		placed.Seed = on
		s.PutShoot(placed)
	}
	s.PutTarget(binding.Target{Kind: object.Secret, Meta: meta(demo), Finalizers: []string{"held"}})
	s.Delete(ref(object.Secret, demo))
	s.Advance(time.Hour)
	surveyor := service.Surveyor{
		Inventory: s.Inventory(),
		Sites:     s,
		Clock:     s,
		Kinds:     []object.Kind{object.Project, object.Secret, object.Shoot},
	}
	survey, err := surveyor.Take(t.Context())
	require.NoError(t, err)
	ours := ports.ShootStanding{Seed: "ours", Operation: shoot.Create, State: shoot.Pending, Health: shoot.LabelHealthy}
	assert.Equal(t, map[ports.ShootStanding]int{ours: 1}, survey.Shoots)
	projects := map[ports.ProjectStanding]int{{Phase: project.Ready, Stale: true, Announced: true}: 1}
	assert.Equal(t, projects, survey.Projects)
	assert.Equal(t, 76*day-time.Hour, survey.NextDeletion.Sub(s.Now()))
	assert.Equal(t, map[object.Kind]ports.Deletions{
		object.Project: {},
		object.Shoot:   {},
		object.Secret:  {Count: 1, Oldest: time.Hour},
	}, survey.Deletions)
}
