package test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports/fake"
)

const day = 24 * time.Hour

func TestAProjectIsDeletedAfter120IdleDays(t *testing.T) {
	g, dev := fake.NewGarden(), object.Key{Name: "dev"}
	g.PutProject(project.Project{Meta: object.Meta{Key: dev}})
	projects := service.Projects{Projects: g.Projects(), Events: g}
	stale := service.Staleness{Projects: g.Projects(), Events: g, Clock: g, Policy: project.DefaultStalePolicy()}
	passes := []fake.Pass{fake.Over(dev, projects.Reconcile), fake.Over(dev, stale.Reconcile)}

	require.NoError(t, g.Run(t.Context(), 120*day-time.Second, passes...))
	assert.False(t, g.Project("dev").Project.Terminating)
	require.NoError(t, g.Run(t.Context(), time.Second, passes...))
	assert.True(t, g.Project("dev").Project.Terminating)
}
