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

	for name, c := range map[string]struct {
		sighting     project.Sighting
		lastActivity time.Time
		counts       bool
	}{
		"ACT-1 Shoot created":           {sighting: project.Sighting{Kind: object.Shoot, After: young}, counts: true},
		"ACT-1 Shoot's spec edited":     {sighting: project.Sighting{Kind: object.Shoot, Before: young, After: edited}, counts: true},
		"ACT-1 Shoot deleted":           {sighting: project.Sighting{Kind: object.Shoot, Before: old}, counts: true},
		"ACT-1 Shoot's status edited":   {sighting: project.Sighting{Kind: object.Shoot, Before: young, After: touched}},
		"ACT-1 BackupEntry edited":      {sighting: project.Sighting{Kind: object.BackupEntry, Before: young, After: edited}, counts: true},
		"ACT-2 bound Secret edited":     {sighting: project.Sighting{Kind: object.Secret, Bound: true, Before: young, After: touched}, counts: true},
		"ACT-2 bound Quota deleted":     {sighting: project.Sighting{Kind: object.Quota, Bound: true, Before: old}, counts: true},
		"ACT-2 bound Secret resynced":   {sighting: project.Sighting{Kind: object.Secret, Bound: true, Before: young, After: young}},
		"ACT-2 other Secret edited":     {sighting: project.Sighting{Kind: object.Secret, Before: young, After: touched}},
		"ACT-3 restart, old Shoot":      {sighting: project.Sighting{Kind: object.Shoot, After: old}},
		"ACT-3 restart, counted before": {sighting: project.Sighting{Kind: object.Shoot, After: young}, lastActivity: young.Created},
	} {
		assert.Equal(t, c.counts, project.IsActivity(c.sighting, project.Project{LastActivity: c.lastActivity}, now), name)
	}
}
