package installation_test

import (
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
)

func ExampleDecideRequired() {
	worker := extension.Resource{Kind: extension.Worker, Type: "aws"}
	d := installation.DecideRequired(installation.Facts{
		Installation: extension.Installation{Meta: object.Meta{UID: "1"}},
		Registration: extension.Registration{Meta: object.Meta{UID: "2"}, Resources: []extension.Resource{worker}},
		Usage:        map[extension.Resource]extension.Usage{worker: extension.InUse},
	}, time.Now())
	fmt.Println(d.Verdict.Message)
	// Output: extension objects still exist in the seed: [Worker/aws]
}
