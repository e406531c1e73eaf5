// Package poolcheck has the rules for a Shoot's machines: its worker pools and kubelets by themselves, and all that
// the Shoot needs from its CloudProfile.
package poolcheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

const maxPools = 100

var (
	specPath     = field.NewPath("spec")
	workersPath  = specPath.Child("provider", "workers")
	settingsPath = specPath.Child("provider", "workersSettings")
	kubeletPath  = specPath.Child("kubernetes", "kubelet")
)

// Spec checks a Shoot's pools, the settings that they share, and its kubelets.
func Spec(spec core.ShootSpec) field.ErrorList {
	pools := spec.Provider.Workers
	switch {
	case len(pools) == 0:
		const why = "a Shoot without workers has no nodes that it could apply to"
		return slices.Concat(
			check.ForbiddenIf(spec.Provider.WorkersSettings != nil, settingsPath, why),
			check.ForbiddenIf(spec.Kubernetes.Kubelet != nil, kubeletPath, why),
		)
	case len(pools) > maxPools:
		return field.ErrorList{field.TooMany(workersPath, len(pools), maxPools)}
	}
	return slices.Concat(
		check.Unique(pools, workersPath, func(w core.Worker) string { return w.Name }),
		check.Each(pools, workersPath, pool),
		roomForSystemComponents(pools),
		sysctls(check.Value(spec.Provider.WorkersSettings).Sysctls, settingsPath.Child("sysctls")),
		poolVersions(spec),
		kubelets(spec),
	)
}

// Change checks the rules that compare a spec with the stored one, which is empty for a new Shoot.
func Change(spec, old core.ShootSpec) field.ErrorList {
	return slices.Concat(noDowngrades(spec, old), kubeletGates(spec, old))
}

func hostsSystemComponents(w core.Worker) bool {
	return w.Maximum != 0 && (w.SystemComponents == nil || w.SystemComponents.Allow)
}

// roomForSystemComponents requires a pool that can run the system components. They spread over a pool's zones, so
// among the pools with the same zones, one must be able to have a node in each.
func roomForSystemComponents(pools []core.Worker) field.ErrorList {
	if !slices.ContainsFunc(pools, hostsSystemComponents) {
		const why = "one pool must have a maximum above 0 and systemComponents.allow, to run the system components"
		return field.ErrorList{field.Forbidden(workersPath, why)}
	}
	zonesOf := func(w core.Worker) string { return strings.Join(sets.List(sets.New(w.Zones...)), " ") }
	covered := sets.New[string]()
	for _, w := range pools {
		if hostsSystemComponents(w) && int(w.Maximum) >= len(w.Zones) {
			covered.Insert(zonesOf(w))
		}
	}
	var errs field.ErrorList
	for i, w := range pools {
		if hostsSystemComponents(w) && !covered.Has(zonesOf(w)) {
			why := fmt.Sprintf("must be at least %d, so that system components have a node in each zone", len(w.Zones))
			errs = append(errs, field.Forbidden(workersPath.Index(i).Child("maximum"), why))
		}
	}
	return errs
}
