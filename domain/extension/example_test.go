package extension_test

import (
	"fmt"

	"github.com/espalier-project/espalier/domain/extension"
)

func ExampleCatalog_Unready() {
	worker := extension.Resource{Kind: extension.Worker, Type: "aws"}
	fmt.Println(extension.Catalog{}.Unready(worker))
	// Output: no ControllerRegistration serves Worker/aws
}
