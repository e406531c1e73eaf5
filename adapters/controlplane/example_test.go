package controlplane_test

import (
	"fmt"

	"github.com/espalier-project/espalier/adapters/controlplane"
)

func ExampleNextVersion() {
	fmt.Println(controlplane.NextVersion("1.37.2", "1.35.1"))
	// Output: 1.36.0 <nil>
}
