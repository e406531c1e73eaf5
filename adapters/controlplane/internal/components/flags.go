package components

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/espalier-project/espalier/adapters/controlplane"
)

// Only the servers in the espalier binary have this flag.
const reportedVersionFlag = "reported-version"

// Flags is a command line. Its keys are the flags' names, without dashes.
type Flags map[string]string

// Args returns the component's command line, sorted. Each flag is one argument, so no value can add another flag.
func (c Component) Args(p Plane) []string {
	flags := c.Flags(p)
	var args []string
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		args = append(args, "--"+name+"="+flags[name])
	}
	return append(args, c.repeatedArgs(p)...)
}

func (c Component) repeatedArgs(p Plane) []string {
	if c.RepeatedArgs == nil {
		return nil
	}
	return c.RepeatedArgs(p)
}

// restartFlags returns the flags whose change is worth a restart. The embedded servers run the same code for every
// patch version of a minor, so a new patch version is only reported from their next start on.
func (c Component) restartFlags(p Plane) Flags {
	flags := c.Flags(p)
	delete(flags, reportedVersionFlag)
	return flags
}

// setUnlessEmpty leaves a flag as it is if the value is empty.
func (f Flags) setUnlessEmpty(name, value string) {
	if value != "" {
		f[name] = value
	}
}

// emulation returns the minor that the embedded servers must emulate, and the version that they must report. Each is
// empty if the embedded release has it anyway. Both are empty in pods, where each release has its own image.
func (p Plane) emulation() (minor, reported string) {
	embedded := version.MustParseGeneric(controlplane.KubernetesVersion)
	wanted, err := version.ParseGeneric(p.KubernetesVersion)
	if err != nil || p.Pods != nil || wanted.EqualTo(embedded) {
		return "", ""
	}
	if wanted.Minor() != embedded.Minor() {
		minor = fmt.Sprintf("%d.%d", wanted.Major(), wanted.Minor())
	}
	return minor, fmt.Sprintf("%d.%d.%d", wanted.Major(), wanted.Minor(), wanted.Patch())
}

// joinSwitches returns a value such as "A=true,B=false".
func joinSwitches(switches map[string]bool) string {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(switches)) {
		items = append(items, fmt.Sprintf("%s=%t", name, switches[name]))
	}
	return strings.Join(items, ",")
}
