package hosting

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

func register(f Facts) Decision {
	s := f.Shoot
	options, err := ParseOptions(s.UseAsSeed)
	switch {
	case f.Seed.Exists() && f.Seed.Owner != s.UID:
		const format = "Seed %q exists and was not made from this Shoot, so it is left alone."
		return f.warn(Registration, fmt.Sprintf(format, s.Key.Name))
	case f.Secret.Exists() && f.Secret.Owner != s.UID:
		const format = "Secret %s exists and was not made for this Shoot, so it is left alone."
		return f.warn(Registration, fmt.Sprintf(format, f.Secret.Key))
	case err != nil && f.Seed.Exists():
		return f.withKubeconfig(f.warn(Registration, fmt.Sprintf("The Seed stays as it is: %v.", err)))
	case err != nil:
		return f.warn(Registration, fmt.Sprintf("No Seed is registered: %v.", err))
	case f.Seed.Terminating:
		return f.withKubeconfig(object.Because[Change](Registration, "The last Seed of this name is still being deleted."))
	case !f.Seed.Exists() && !f.shootIsReady():
		return object.Because[Change](Registration, "The Shoot becomes a Seed once it has succeeded and is awake.")
	}
	d := object.Because[Change](Registration, "The Shoot is a Seed.")
	if len(options.Ignored) > 0 {
		message := fmt.Sprintf("These options of use-as-seed have no effect in Espalier: %q.", options.Ignored)
		d.Events = f.warn(Registration, message).Events
	}
	wanted := f.seedWith(options)
	if !reflect.DeepEqual(wanted, f.Seed) {
		d.Changes = []Change{PutSeed{Seed: wanted}}
	}
	return f.withKubeconfig(d)
}

// shootIsReady is true if the Shoot has succeeded with its present spec, is not hibernated, and has an address.
func (f Facts) shootIsReady() bool {
	status := f.Shoot.Status
	succeeded := status.Operation.State == shoot.Succeeded && status.ObservedGeneration == f.Shoot.Generation
	return succeeded && !status.Hibernated && f.Access.URL != ""
}

// seedWith returns the Seed as the Shoot wants it. What the operator has added to it stays.
func (f Facts) seedWith(o Options) seed.Seed {
	s, wanted := f.Shoot, f.Seed
	wanted.Key, wanted.Owner = object.Key{Name: s.Key.Name}, s.UID
	wanted.Provider, wanted.Region = s.Provider, s.Region
	wanted.Networks = seed.Networks{
		Nodes:         s.NodeRange,
		Pods:          s.PodRange,
		Services:      s.Settings.ServiceRange,
		ShootPods:     o.ShootPods,
		ShootServices: o.ShootServices,
		Blocked:       o.BlockedRanges,
	}
	wanted.MinimumVolumeSize = o.MinimumVolumeSize
	// Nothing may be placed on a cluster that is hibernated, or about to be.
	wanted.Hidden = slices.Contains(o.Taints, seed.Invisible) || s.Hibernation.Enabled || s.Status.Hibernated
	// The new Seed has no real nodes either, so it simulates the same extensions as the Seed that hosts it.
	wanted.Simulated = f.Parent.Simulated

	wanted.Taints = nil
	for _, t := range f.Seed.Taints {
		if !slices.Contains(optionTaints, t.Key) {
			wanted.Taints = append(wanted.Taints, t)
		}
	}
	for _, key := range o.Taints {
		wanted.Taints = append(wanted.Taints, seed.Taint{Key: key})
	}
	wanted.Labels, wanted.Inherited = f.labels()
	return wanted
}

// labels returns the Seed's labels, and the keys of those that it inherits from the Shoot.
func (f Facts) labels() (all map[string]string, inherited []string) {
	all = map[string]string{}
	maps.Copy(all, f.Seed.Labels)
	for _, key := range f.Seed.Inherited {
		delete(all, key)
	}
	for _, key := range slices.Sorted(maps.Keys(f.Shoot.Labels)) {
		if isInheritable(key) {
			all[key], inherited = f.Shoot.Labels[key], append(inherited, key)
		}
	}
	all[project.RoleLabel] = "seed"
	return all, inherited
}

// isInheritable is false for the Shoot's status, and for the labels that the API derives for each object itself. The
// API would take those off the Seed again, and every pass would put them back.
func isInheritable(label string) bool {
	prefix, _, _ := strings.Cut(label, "/")
	own := []string{"shoot.gardener.cloud/status", "seed.gardener.cloud/provider", "seed.gardener.cloud/region"}
	derived := prefix == "name.seed.gardener.cloud" || strings.HasSuffix(prefix, ".extensions.gardener.cloud")
	return !derived && !slices.Contains(own, label)
}
