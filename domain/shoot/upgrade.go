package shoot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// UpgradeAnnotation has a Shoot's Upgrade as JSON. It is a stored format.
const UpgradeAnnotation = "espalier.dev/last-upgrade"

const (
	// A failed health check counts as a breakage once it has lasted this long. A restart of `up` fails them all briefly.
	breakageAfter = time.Minute
	// A check that has neither failed nor passed counts as one after this long.
	unconfirmedAfter = 15 * time.Minute
)

// Upgrade is the last change of a Shoot's versions by a rollout or by maintenance. It is written together with those
// versions, so no crash can leave an upgrade that nobody watches.
type Upgrade struct {
	// Versions are the new ones, such as "Kubernetes 1.36.1" or "gardenlinux 1877.3.0".
	Versions   []string `json:"versions"`
	WasHealthy bool     `json:"wasHealthy"`
	WasAsleep  bool     `json:"wasAsleep,omitempty"`
	// BrokenBy says what was wrong when the Shoot was last hibernated, since nothing is checked while it sleeps.
	BrokenBy string `json:"brokenBy,omitempty"`
	// AwakeUntil keeps a Shoot that is being watched from sleeping when it is idle.
	AwakeUntil time.Time `json:"awakeUntil,omitzero"`
	// Rollout and Wave are those of the last rollout that has upgraded the Shoot, if any.
	Rollout object.UID `json:"rollout,omitempty"`
	Wave    int        `json:"wave,omitempty"`
}

// VersionName returns an item of Upgrade.Versions. An empty image stands for Kubernetes.
func VersionName(image, version string) string { return cmp.Or(image, "Kubernetes") + " " + version }

// Fitness says whether a Shoot works with its present spec.
type Fitness int

// The degrees of fitness.
const (
	// Unchecked: an operation or the health check after it is yet to end.
	Unchecked Fitness = iota
	Fit
	// Doubtful: a health check has only just failed.
	Doubtful
	Broken
)

// Fitness also returns why the Shoot is not Fit. A hibernated Shoot is Fit unless an upgrade had broken it.
func (s Shoot) Fitness(now time.Time) (_ Fitness, why string) {
	op := s.Status.Operation
	failed := s.Health.firstFailed()
	unconfirmed := object.First(s.Health.Conditions, func(c object.Condition) bool { return c.Status != object.True })
	switch {
	case s.Hibernation.Enabled && s.Upgrade.BrokenBy != "":
		return Broken, "when it was hibernated, " + s.Upgrade.BrokenBy
	case s.Status.ObservedGeneration != s.Generation:
		return Unchecked, "no operation has begun for its latest change"
	case len(s.Status.Errors) > 0:
		return Broken, s.Status.Errors[0].Description
	case op.State == Failed:
		return Broken, op.Description
	case op.State != Succeeded:
		return Unchecked, fmt.Sprintf("its operation is %s", op.State)
	case failed.Type != "" && now.Sub(failed.Transitioned) < breakageAfter:
		return Doubtful, fmt.Sprintf("%s is False: %s", failed.Type, failed.Message)
	case failed.Type != "":
		return Broken, fmt.Sprintf("%s is False: %s", failed.Type, failed.Message)
	case unconfirmed.Type != "" && now.Sub(unconfirmed.Transitioned) >= unconfirmedAfter:
		return Broken, fmt.Sprintf("%s is %s: %s", unconfirmed.Type, unconfirmed.Status, unconfirmed.Message)
	case s.Health.needsChecking():
		return Unchecked, "its health has not been confirmed yet"
	}
	return Fit, ""
}

func (h Health) firstFailed() object.Condition {
	return object.First(h.Conditions, func(c object.Condition) bool { return c.Status == object.False })
}

// NewUpgrade returns the record of giving the Shoot these versions.
func (s Shoot) NewUpgrade(now time.Time, versions ...string) Upgrade {
	fitness, _ := s.Fitness(now)
	// Maintenance may come during an operation. The last health check counts then.
	isHealthy := fitness == Fit || fitness == Unchecked && !s.Health.needsChecking()
	return Upgrade{Versions: versions, WasHealthy: isHealthy, WasAsleep: s.Hibernation.Enabled}
}

// upgradeByMaintenance is NewUpgrade, but leaves the Shoot in its rollout, and forgets no upgrade that is in doubt.
// The result has no versions if the stored record is to stay.
func (s Shoot) upgradeByMaintenance(now time.Time, versions []string) Upgrade {
	if len(versions) == 0 || s.MayBeBrokenByUpgrade() {
		return Upgrade{}
	}
	last, next := s.Upgrade, s.NewUpgrade(now, versions...)
	next.Rollout, next.Wave, next.AwakeUntil = last.Rollout, last.Wave, last.AwakeUntil
	if fitness, _ := s.Fitness(now); last.WasHealthy && fitness == Unchecked {
		kept := slices.DeleteFunc(slices.Clone(last.Versions), func(name string) bool { return !s.runs(name) })
		next.Versions, next.WasHealthy = append(kept, versions...), true
	}
	return next
}

// UpgradeAtHibernation returns the record that the Shoot is to have if it is hibernated now.
func (s Shoot) UpgradeAtHibernation(now time.Time) Upgrade {
	record := s.Upgrade
	switch fitness, why := s.Fitness(now); {
	case fitness == Fit:
		record.BrokenBy = ""
	case s.MayBeBrokenByUpgrade():
		record.BrokenBy = cmp.Or(record.BrokenBy, object.Excerpt(why))
	}
	return record
}

// MayBeBrokenByUpgrade does not depend on the time, so it can serve as an index. An operation clears no suspicion.
func (s Shoot) MayBeBrokenByUpgrade() bool {
	fitness, _ := s.Fitness(time.Time{})
	if fitness == Unchecked && s.Upgrade.BrokenBy == "" && s.Health.firstFailed().Type == "" {
		return false
	}
	return s.Upgrade.WasHealthy && !s.Terminating && fitness != Fit
}

// runs reports whether the Shoot has a version that VersionName names.
func (s Shoot) runs(name string) bool {
	inPool := func(p Pool) bool {
		return name == VersionName("", p.KubernetesVersion) || name == VersionName(p.OperatingSystem, p.ImageVersion)
	}
	return name == VersionName("", s.KubernetesVersion) || slices.ContainsFunc(s.Pools, inPool)
}

// heldBackIfHarmful holds back an automatic update to a version that has broken another Shoot of the Project.
func (f MaintenanceFacts) heldBackIfHarmful(u VersionUpdate, now time.Time) VersionUpdate {
	name := VersionName(u.Image, u.To)
	for _, other := range f.Siblings {
		gotIt := slices.Contains(other.Upgrade.Versions, name) && other.runs(name)
		if gotIt && other.UID != f.Shoot.UID && other.MayBeBrokenByUpgrade() {
			_, why := other.Fitness(now)
			const format = "Shoot %s was healthy before it got %s, and is not now (%s)"
			return u.heldBack(fmt.Sprintf(format, other.Key.Name, name, strings.TrimSuffix(why, ".")))
		}
	}
	return u
}
