package ports_test

import (
	"context"
	"fmt"
	"log"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

// audited wraps a port. Hand it to a service, or return it from a function given to fx.Decorate.
type audited struct{ ports.Projects }

func (a audited) Apply(ctx context.Context, change project.Change) error {
	if c, ok := change.(project.PutNamespace); ok {
		fmt.Println("writing namespace", c.To.Key)
	}
	return a.Projects.Apply(ctx, change)
}

func Example() {
	g, dev := fake.NewGarden(), object.Key{Name: "dev"}
	g.PutProject(project.Project{Meta: object.Meta{Key: dev}, Namespace: "garden-dev"})

	projects := service.Projects{Projects: audited{g.Projects()}, Events: g}
	if _, err := projects.Reconcile(context.Background(), dev); err != nil {
		log.Fatal(err)
	}
	// Output: writing namespace garden-dev
}
