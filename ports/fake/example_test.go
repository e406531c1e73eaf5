package fake_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

func ExampleGarden_Run() {
	g, dev := fake.NewGarden(), object.Key{Name: "dev"}
	g.PutProject(project.Project{Meta: object.Meta{Key: dev}})
	projects := service.Projects{Projects: g.Projects(), Events: g}
	stale := service.Staleness{Projects: g.Projects(), Events: g, Clock: g, Policy: project.DefaultStalePolicy()}

	const fiftyDays = 50 * 24 * time.Hour
	err := g.Run(context.Background(), fiftyDays, fake.Over(dev, projects.Reconcile), fake.Over(dev, stale.Reconcile))
	fmt.Println(g.Project("dev").Project.Staleness.AutoDelete.Format(time.DateOnly), err)
	// Output: 2030-05-01 <nil>
}

func ExampleGarden_FailWrites() {
	g, dev := fake.NewGarden(), object.Key{Name: "dev"}
	g.PutProject(project.Project{Meta: object.Meta{Key: dev}})
	projects := service.Projects{Projects: g.Projects(), Events: g}

	g.FailWrites(nil, nil, errors.New("the API is down"))
	_, err := projects.Reconcile(context.Background(), dev)
	fmt.Println(g.Project("dev").Project.Phase, err)
	// Output: Failed the API is down
}

func ExampleGarden_Lag() {
	g, dev := fake.NewGarden(), object.Key{Name: "dev"}
	g.PutProject(project.Project{Meta: object.Meta{Key: dev}})
	projects := service.Projects{Projects: g.Projects(), Events: g}

	g.Lag()
	g.FailWrites(fake.ErrAnswerLost)
	_, _ = projects.Reconcile(context.Background(), dev)
	cached, _ := g.Projects().Facts(context.Background(), "dev", ports.Cached)
	fmt.Println(g.Project("dev").Project.Protected, cached.Project.Protected)
	// Output: true false
}
