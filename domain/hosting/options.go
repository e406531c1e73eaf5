package hosting

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/espalier-project/espalier/domain/seed"
)

// Options are the items of the annotation shoot.gardener.cloud/use-as-seed.
type Options struct {
	// Taints are the keys of the Seed's taints.
	Taints                   []string
	MinimumVolumeSize        string
	BlockedRanges            []string
	ShootPods, ShootServices string
	// Ignored names the items that have no effect, without their values.
	Ignored []string
}

// optionTaints are those that the annotation decides on. Any other is the operator's.
var optionTaints = []string{seed.NoCapacityReserving, seed.NoDNS, seed.Invisible, seed.Protected}

const taintPrefix = "seed.gardener.cloud/"

// plainItems are understood, and set nothing by themselves.
var plainItems = []string{"", "true", "no-gardenlet", "unprotected", "visible"}

// ParseOptions reads the items as Gardener does: separated by commas, and not trimmed.
func ParseOptions(annotation string) (Options, error) {
	var o Options
	items := strings.Split(annotation, ",")
	for _, key := range optionTaints {
		listed := slices.Contains(items, strings.TrimPrefix(key, taintPrefix))
		overruled := key == seed.Protected && slices.Contains(items, "unprotected")
		if listed && !overruled {
			o.Taints = append(o.Taints, key)
		}
	}
	for _, item := range items {
		name, value, _ := strings.Cut(item, "=")
		var ranges []string
		switch {
		case slices.Contains(plainItems, item), slices.Contains(optionTaints, taintPrefix+item):
		case name == "minimumVolumeSize":
			o.MinimumVolumeSize = value
		case name == "blockCIDRs":
			ranges = strings.Split(value, ";")
			o.BlockedRanges = ranges
		case name == "shootDefaults.pods":
			ranges, o.ShootPods = []string{value}, value
		case name == "shootDefaults.services":
			ranges, o.ShootServices = []string{value}, value
		default:
			o.Ignored = append(o.Ignored, name)
		}
		for _, text := range ranges {
			if _, err := netip.ParsePrefix(text); err != nil {
				return Options{}, fmt.Errorf("option %s: %q is not a network such as 10.96.0.0/16", name, text)
			}
		}
	}
	return o, nil
}
