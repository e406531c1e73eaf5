package project_test

import (
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
)

func ExampleDecide() {
	dev := project.Project{
		Meta:      object.Meta{Key: object.Key{Name: "dev"}, UID: "1", Protected: true, Terminating: true},
		Namespace: "garden-dev",
	}
	d := project.Decide(project.Facts{Project: dev, Shoots: []object.Key{{Namespace: "garden-dev", Name: "demo"}}}, nil)
	fmt.Println(d.Verdict.Reason, d.Verdict.Blockers)
	// Output: NamespaceNotEmpty [Shoot garden-dev/demo]
}

func ExampleForecast() {
	created := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	unused := project.Usage{
		Project:   project.Project{Meta: object.Meta{UID: "1", Created: created}, Namespace: "garden-dev"},
		Namespace: project.Namespace{Meta: object.Meta{UID: "2"}},
	}
	fate := project.Forecast(unused, project.DefaultStalePolicy(), created)
	fmt.Println(fate.Stale.Format(time.DateOnly), fate.Deleted.Format(time.DateOnly))
	// Output: 2030-01-31 2030-05-01
}
