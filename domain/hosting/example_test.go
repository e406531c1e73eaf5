package hosting_test

import (
	"fmt"

	"github.com/espalier-project/espalier/domain/hosting"
)

func ExampleParseOptions() {
	options, err := hosting.ParseOptions("true,protected,backup.region=eu")
	fmt.Println(options.Taints, options.Ignored, err)
	// Output: [seed.gardener.cloud/protected] [backup.region] <nil>
}
