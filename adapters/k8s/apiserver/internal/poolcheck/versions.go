package poolcheck

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"
	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

// maxSkew is how many minor versions Kubernetes lets a kubelet be behind its API server.
const maxSkew = 3

func ownVersion(w core.Worker) string { return check.Value(check.Value(w.Kubernetes).Version) }

func poolVersions(spec core.ShootSpec) field.ErrorList {
	return check.Each(spec.Provider.Workers, workersPath, func(w core.Worker, at *field.Path) field.ErrorList {
		version := check.Value(w.Kubernetes).Version
		if version == nil {
			return nil
		}
		return check.Invalid(at.Child("kubernetes", "version"), *version, skewProblems(*version, spec.Kubernetes.Version))
	})
}

func skewProblems(poolVersion, shootVersion string) []string {
	pool, err := semver.NewVersion(poolVersion)
	controlPlane, shootErr := semver.NewVersion(shootVersion)
	switch {
	case err != nil:
		return []string{"must be a version such as 1.36.2"}
	case shootErr != nil: // That is reported at the Shoot's own version.
	case pool.GreaterThan(controlPlane):
		return []string{"must not be newer than the Shoot's version, " + shootVersion}
	case pool.Major() != controlPlane.Major() || controlPlane.Minor()-pool.Minor() > maxSkew:
		return []string{fmt.Sprintf("may be at most %d minor versions behind the Shoot's, %s", maxSkew, shootVersion)}
	}
	return nil
}

// noDowngrades keeps a pool's Kubernetes version from going back. It may skip minors: the machines are replaced.
func noDowngrades(spec, old core.ShootSpec) field.ErrorList {
	return check.Each(spec.Provider.Workers, workersPath, func(w core.Worker, at *field.Path) field.ErrorList {
		i := slices.IndexFunc(old.Provider.Workers, func(was core.Worker) bool { return was.Name == w.Name })
		if i < 0 || ownVersion(w) == ownVersion(old.Provider.Workers[i]) {
			return nil
		}
		from := cmp.Or(ownVersion(old.Provider.Workers[i]), old.Kubernetes.Version)
		to := cmp.Or(ownVersion(w), spec.Kubernetes.Version)
		// An earlier release accepted pools that are ahead of their Shoot. Going back is how to repair them.
		isDowngrade := isOlder(to, from) && !isOlder(old.Kubernetes.Version, from)
		return check.InvalidIf(isDowngrade, at.Child("kubernetes", "version"), to, "cannot go back from "+from)
	})
}

// isOlder is false if either version is malformed.
func isOlder(version, than string) bool {
	a, errA := semver.NewVersion(version)
	b, errB := semver.NewVersion(than)
	return errA == nil && errB == nil && a.LessThan(b)
}
