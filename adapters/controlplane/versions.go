// Package controlplane says which Kubernetes versions and settings the servers
// in the espalier binary can run. Its subpackages host control planes.
package controlplane

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/espalier-project/espalier/domain/shoot"
)

// KubernetesVersion is the release that the espalier binary embeds.
const KubernetesVersion = "1.37.2"

// A Kubernetes release can emulate this many minors before its own.
const emulatedMinors = 3

var newestMinor = minorOf(KubernetesVersion)

// KubernetesVersions returns one version of each minor that can run, newest first.
func KubernetesVersions() []string {
	versions := []string{KubernetesVersion}
	for back := 1; back <= emulatedMinors; back++ {
		versions = append(versions, fmt.Sprintf("1.%d.0", newestMinor-back))
	}
	return versions
}

// minorOf is 0 for anything but a version 1.x.
func minorOf(text string) int {
	parsed, err := version.ParseGeneric(text)
	if err != nil || parsed.Major() != 1 {
		return 0
	}
	return int(parsed.Minor())
}

// CanRun reports whether the embedded release can run as the given version.
func CanRun(version string) bool {
	return minorOf(version) >= newestMinor-emulatedMinors && minorOf(version) <= newestMinor
}

// NextVersion returns the version to run next on the way to the wanted one, because an upgrade may skip no minor.
// proven is the version that last served the cluster's data, or empty if none has.
func NextVersion(wanted, proven string) (string, error) {
	next := wanted
	if proven != "" && minorOf(wanted) > minorOf(proven)+1 && CanRun(wanted) {
		next = fmt.Sprintf("1.%d.0", minorOf(proven)+1)
	}
	switch {
	case !CanRun(next):
		return "", shoot.Misconfigured("Kubernetes %q cannot run on this Seed, which runs 1.%d to 1.%d",
			next, newestMinor-emulatedMinors, newestMinor)
	case minorOf(wanted) < minorOf(proven):
		return "", shoot.Misconfigured("the cluster has run Kubernetes %s and cannot go back to %s", proven, wanted)
	}
	return next, nil
}
