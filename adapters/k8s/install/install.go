// Package install has the objects that make a cluster a garden or a Seed, and
// applies manifests as kubectl would.
package install

import (
	"bytes"
	"embed"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

//go:embed manifests
var manifests embed.FS

// Garden returns what every garden needs besides its API server.
func Garden() Manifest { return embedded("roles.yaml") }

// Seed returns the CRDs of a Seed.
func Seed() Manifest { return embedded("zz_generated.crds.yaml") }

func embedded(names ...string) Manifest {
	var all Manifest
	for _, name := range names {
		text, err := manifests.ReadFile("manifests/" + name)
		utilruntime.Must(err)
		manifest, err := Parse(bytes.NewReader(text))
		utilruntime.Must(err)
		all = append(all, manifest...)
	}
	return all
}
