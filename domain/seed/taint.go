package seed

import (
	"slices"
)

// Taint keeps Shoots off a Seed unless they have the same as a toleration.
type Taint struct{ Key, Value string }

// The taints that Gardener knows. All but Protected only say something about the Seed, and need no toleration.
const (
	Protected           = "seed.gardener.cloud/protected"
	Invisible           = "seed.gardener.cloud/invisible"
	NoDNS               = "seed.gardener.cloud/disable-dns"
	NoCapacityReserving = "seed.gardener.cloud/disable-capacity-reservation"
)

// String returns "key" or "key=value".
func (t Taint) String() string {
	if t.Value == "" {
		return t.Key
	}
	return t.Key + "=" + t.Value
}

// Untolerated returns those of the taints that keep a Shoot with these tolerations away.
func Untolerated(taints, tolerations []Taint) []Taint {
	return slices.DeleteFunc(slices.Clone(taints), func(t Taint) bool {
		return slices.Contains(tolerations, t) || slices.Contains([]string{Invisible, NoDNS, NoCapacityReserving}, t.Key)
	})
}

// Visible is false for a Seed that the scheduler is to pass over.
func (s Seed) Visible() bool {
	return !s.Hidden && !slices.ContainsFunc(s.Taints, func(t Taint) bool { return t.Key == Invisible })
}
