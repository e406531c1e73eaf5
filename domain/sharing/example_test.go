package sharing_test

import (
	"fmt"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/sharing"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Without its namespace, nothing is written for a Shoot, whatever copies have been found elsewhere.
func ExampleDecide() {
	s := shoot.Shoot{Status: shoot.Status{TechnicalID: "shoot--dev--demo"}}
	theirs := object.Meta{Key: object.Key{Namespace: "shoot--prod--shop", Name: "ref-token"}, UID: "1"}

	plan := sharing.Decide(s, nil, sharing.Facts{Copies: []sharing.Stored{{Kind: object.Secret, Meta: theirs}}})

	fmt.Println(len(plan.Changes), plan.Problem)
	// Output: 0 namespace "shoot--dev--demo" is missing on the Seed, or is being deleted
}
