package managed

import (
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// CollectionPeriod is how often a Seed's garbage is collected.
const CollectionPeriod = time.Hour

// A younger object is not collected, because an extension creates an object first, and refers to it afterwards.
const minGarbageAge = 10 * time.Minute

// Collectable is a Secret or ConfigMap on a Seed that is labelled to be deleted once nothing refers to it. Extensions
// make such an object anew for each change of its content.
type Collectable struct {
	Kind object.Kind
	object.Meta
}

// Candidates returns those that are garbage unless something refers to them.
func Candidates(all []Collectable, now time.Time) []Collectable {
	return slices.DeleteFunc(slices.Clone(all), func(c Collectable) bool {
		return c.Terminating || now.Sub(c.Created) < minGarbageAge
	})
}

// Garbage returns the candidates that are not in use. The references must be complete, and read after the candidates.
func Garbage(candidates []Collectable, referenced map[object.Ref]bool) []Collectable {
	return slices.DeleteFunc(slices.Clone(candidates), func(c Collectable) bool {
		return referenced[object.Ref{Kind: c.Kind, Key: c.Key}]
	})
}
