package profilecheck

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Withdrawal is what an update takes away from the Shoots of a profile.
type Withdrawal struct {
	// versions says what would become of each version that is taken away, such as "be removed".
	versions map[versionID]string
	// nodeLimit is set if the update tightens the limit.
	nodeLimit *int32
}

// Withdraws compares a CloudProfile with what it was. To let a version expire is no withdrawal: it is how an operator
// has maintenance move the Shoots on.
func Withdraws(spec, old gardenv1beta1.CloudProfileSpec) Withdrawal {
	w := Withdrawal{versions: map[versionID]string{}, nodeLimit: tightened(spec.Limits, old.Limits)}
	after := offersOf(spec)
	for id := range offersOf(old) {
		if !after.has(id) {
			w.versions[id] = "be removed"
		}
	}
	return w
}

// Withdraws compares the merged profile before and after the write. A version whose override is dropped is withdrawn
// if it has expired in the parent.
func (c NamespacedChange) Withdraws() Withdrawal {
	w := Withdrawal{versions: map[versionID]string{}, nodeLimit: tightened(c.Own.Limits, c.Old.Limits)}
	after := offersOf(shootspec.Extend(c.Parent, c.Own))
	own, old := indexed(ownListings(c.Own)), indexed(ownListings(c.Old))
	for id, was := range offersOf(shootspec.Extend(c.Parent, c.Old)) {
		wasExtended := hasDates(old[id]) || classOf(was, c.Now) != shoot.Expired
		switch {
		case !after.has(id):
			w.versions[id] = "be removed"
		case becomesUnavailable(after[id], was, c.Now):
			w.versions[id] = "become unavailable"
		case wasExtended && !hasDates(own[id]) && classOf(after[id], c.Now) == shoot.Expired:
			w.versions[id] = "fall back to the parent's date, which has passed,"
		}
	}
	return w
}

func tightened(limits, old *gardenv1beta1.Limits) *int32 {
	if isTighter(nodeLimit(limits), nodeLimit(old)) {
		return nodeLimit(limits)
	}
	return nil
}

// IsEmpty reports whether the update can harm no Shoot, so that none needs to be read.
func (w Withdrawal) IsEmpty() bool { return len(w.versions) == 0 && w.nodeLimit == nil }

// User is a Shoot on the profile that is being updated.
type User struct {
	*core.Shoot
	// HasOwnLimit says that its NamespacedCloudProfile overrides the limit that is being updated.
	HasOwnLimit bool
}

// Objections names the Shoots that need what is withdrawn. One that is being deleted needs nothing.
func (w Withdrawal) Objections(users []User) field.ErrorList {
	usedBy := map[versionID][]string{}
	var tooLarge []string
	for _, user := range users {
		if user.DeletionTimestamp != nil {
			continue
		}
		name := user.Namespace + "/" + user.Name
		for id := range versionsUsedBy(user.Shoot) {
			usedBy[id] = append(usedBy[id], name)
		}
		if w.nodeLimit != nil && !user.HasOwnLimit && fewestNodes(user.Shoot) > int64(*w.nodeLimit) {
			tooLarge = append(tooLarge, name)
		}
	}
	errs := check.ForbiddenIf(len(tooLarge) > 0, nodeLimitPath,
		"the minimums of the worker pools add up to more in "+named("Shoot", tooLarge))
	for _, id := range w.sortedVersions() {
		why := fmt.Sprintf("%s cannot %s while it is used by %s", id, w.versions[id], named("Shoot", usedBy[id]))
		errs = append(errs, check.ForbiddenIf(len(usedBy[id]) > 0, id.list(), why)...)
	}
	return errs
}

func (w Withdrawal) sortedVersions() []versionID {
	return slices.SortedFunc(maps.Keys(w.versions), func(a, b versionID) int {
		return cmp.Or(cmp.Compare(a.image, b.image), cmp.Compare(a.version, b.version))
	})
}

func versionsUsedBy(s *core.Shoot) sets.Set[versionID] {
	used := sets.New(versionID{version: s.Spec.Kubernetes.Version})
	for _, pool := range s.Spec.Provider.Workers {
		if version := check.Value(pool.Kubernetes).Version; version != nil {
			used.Insert(versionID{version: *version})
		}
		if image := pool.Machine.Image; image != nil && image.Name != "" {
			used.Insert(versionID{image.Name, image.Version})
		}
	}
	return used
}

func fewestNodes(s *core.Shoot) (total int64) {
	for _, pool := range s.Spec.Provider.Workers {
		total += int64(pool.Minimum)
	}
	return total
}

// mostNames keeps a refusal readable in a garden with thousands of Shoots.
const mostNames = 10

// named lists objects of one kind, as in "Shoots garden-dev/a, garden-dev/b".
func named(kind string, names []string) string {
	if len(names) > 1 {
		kind += "s"
	}
	shown := slices.Sorted(slices.Values(names))[:min(len(names), mostNames)]
	text := kind + " " + strings.Join(shown, ", ")
	if len(names) > len(shown) {
		text += fmt.Sprintf(" and %d more", len(names)-len(shown))
	}
	return text
}
