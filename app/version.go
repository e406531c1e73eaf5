package app

import (
	"runtime/debug"
	"slices"
)

const modulePath = "github.com/espalier-project/espalier"

// Version returns the release of Espalier that is linked into this program.
func Version() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range slices.Concat(build.Deps, []*debug.Module{&build.Main}) {
			if module.Path == modulePath && module.Version != "(devel)" && module.Version != "" {
				return module.Version
			}
		}
	}
	return "v0.0.0-dev"
}

// UserAgent is what Espalier's requests carry.
func UserAgent() string { return "espalier/" + Version() }
