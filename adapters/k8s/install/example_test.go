package install_test

import (
	"fmt"
	"strings"

	"github.com/espalier-project/espalier/adapters/k8s/install"
)

func ExampleParse() {
	const text = "# Ours\r\n---\r\napiVersion: v1\r\nkind: Namespace\r\nmetadata: {name: hello}\r\n"
	manifest, err := install.Parse(strings.NewReader(text))
	fmt.Println(install.Describe(manifest[0]), err)
	// Output: Namespace hello <nil>
}
