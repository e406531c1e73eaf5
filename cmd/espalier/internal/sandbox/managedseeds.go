package sandbox

import (
	_ "embed"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/espalier-project/espalier/adapters/k8s/install"
)

//go:embed managedseeds.yaml
var managedSeedsYAML string

func managedSeedsCRD() *unstructured.Unstructured {
	manifest, err := install.Parse(strings.NewReader(managedSeedsYAML))
	utilruntime.Must(err)
	return manifest[0]
}
