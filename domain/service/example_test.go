package service_test

import (
	"context"
	"fmt"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports/fake"
)

// A service is a struct of ports. Here they are the fake's; adapters/k8s has the real ones.
func ExampleProjects() {
	g, team := fake.NewGarden(), object.Key{Name: "team"}
	g.PutProject(project.Project{Meta: object.Meta{Key: team}, Namespace: "garden-team"})

	projects := service.Projects{Projects: g.Projects(), Events: g}
	_, err := projects.Reconcile(context.Background(), team)
	fmt.Println(g.Events()[0].Message, err)
	// Output: Namespace "garden-team" is ready. <nil>
}
