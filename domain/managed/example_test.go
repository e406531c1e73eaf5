package managed_test

import (
	"fmt"

	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
)

func ExampleFacts_Unwanted() {
	kept := managed.ID{Kind: "Secret", Key: object.Key{Name: "kept"}}
	dropped := managed.ID{Kind: "Secret", Key: object.Key{Name: "dropped"}}
	facts := managed.Facts{Manifests: []managed.Manifest{{ID: kept}}}
	facts.Resource.Status.Inventory = []managed.ID{kept, dropped}
	fmt.Println(facts.Unwanted())
	// Output: [Secret dropped]
}
