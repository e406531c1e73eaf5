package project_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
)

func TestWhatCountsAsActivity(t *testing.T) {
	now := time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)
	young := object.Meta{UID: "a", Revision: "1", Generation: 1, Created: now.Add(-time.Hour)}
	old, touched, edited := young, young, young
	old.Created = young.Created.Add(-time.Second)
	touched.Revision = "2"
	edited.Revision, edited.Generation = "2", 2

	var absent object.Meta
	change := func(kind object.Kind, before, after object.Meta) project.Sighting {
		return project.Sighting{Kind: kind, Before: before, After: after}
	}
	bound := func(s project.Sighting) project.Sighting {
		s.Bound = true
		return s
	}

	for name, c := range map[string]struct {
		sighting     project.Sighting
		lastActivity time.Time
		counts       bool
	}{
		"Shoot created":           {sighting: change(object.Shoot, absent, young), counts: true},
		"Shoot's spec edited":     {sighting: change(object.Shoot, young, edited), counts: true},
		"Shoot deleted":           {sighting: change(object.Shoot, old, absent), counts: true},
		"Shoot's status edited":   {sighting: change(object.Shoot, young, touched)},
		"BackupEntry edited":      {sighting: change(object.BackupEntry, young, edited), counts: true},
		"bound Secret edited":     {sighting: bound(change(object.Secret, young, touched)), counts: true},
		"bound Quota deleted":     {sighting: bound(change(object.Quota, old, absent)), counts: true},
		"bound Secret resynced":   {sighting: bound(change(object.Secret, young, young))},
		"other Secret edited":     {sighting: change(object.Secret, young, touched)},
		"restart, old Shoot":      {sighting: change(object.Shoot, absent, old)},
		"restart, counted before": {sighting: change(object.Shoot, absent, young), lastActivity: young.Created},
	} {
		assert.Equal(t, c.counts, project.IsActivity(c.sighting, project.Project{LastActivity: c.lastActivity}, now), name)
	}
}
