package shoot

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// ScheduleFollowed is a constraint that a Shoot has, as False, after the API has refused what its
// hibernation schedule asked.
const ScheduleFollowed object.ConditionType = "HibernationScheduleFollowed"

const (
	hibernationRefused object.Reason = "HibernationRefused"
	wakeUpRefused      object.Reason = "WakeUpRefused"
)

// Gardener's API refuses hibernation from the end of an operation to the next health check. For this long, such a
// refusal is retried.
const hibernationRetryPeriod = 2 * time.Minute

// For this long after a failure, "maintain" is taken for the request that has failed, and not for a new one.
const sameRequestPeriod = time.Minute

// Refused says what follows when the API has turned down an Update or a SetHibernation. The attempt is
// recorded as over, so it is repeated only in the next window or at the next alarm. A decision
// without changes leaves it to be retried like any failure.
func Refused(s Shoot, change Change, cause error, now time.Time) Decision {
	switch c := change.(type) {
	case Update:
		return maintenanceRefused(s, c, cause, now)
	case SetHibernation:
		return scheduleRefused(s, c, cause, now)
	}
	return Decision{}
}

func maintenanceRefused(s Shoot, refused Update, cause error, now time.Time) Decision {
	description := describeRefused(s, refused)
	why := object.Excerpt(fmt.Sprintf("%s: %v", description, cause))
	d := object.Because[Change](MaintenanceFailed, why)
	d.Again = object.AtOnce
	m := s.Maintenance
	if m.Requested && m.Failure != "" && now.Sub(m.Last) < sameRequestPeriod {
		// The failure is on record. What is left is to take "maintain" off, which the API may refuse as well.
		d.Changes = []Change{s.update(s)}
		return d
	}
	result := Operation{State: Failed, Description: description + ".", Updated: now}
	d.Changes = []Change{NoteMaintenance{Shoot: s.Meta, Result: result, FailureReason: why}}
	d.Events = []object.Event{object.Warning(object.Shoot, s.Meta, MaintenanceFailed, why)}
	return d
}

func describeRefused(s Shoot, refused Update) string {
	if from, to := s.KubernetesVersion, refused.KubernetesVersion; from != to {
		return fmt.Sprintf("Kubernetes cannot be updated from %s to %s", from, to)
	}
	var names []string
	for _, pool := range refused.Pools {
		names = append(names, fmt.Sprintf("pool %q", pool.Name))
	}
	if len(names) > 0 {
		return "The versions of " + strings.Join(names, " and ") + " cannot be updated"
	}
	return "Maintenance has failed"
}

func scheduleRefused(s Shoot, refused SetHibernation, cause error, now time.Time) Decision {
	possible := object.Find(s.Health.Constraints, HibernationPossible)
	awaitsCheck := possible.Status == object.Progressing && now.Sub(possible.Transitioned) < hibernationRetryPeriod
	if refused.Enabled && awaitsCheck {
		return Decision{}
	}
	reason, what := wakeUpRefused, "wake-up"
	if refused.Enabled {
		reason, what = hibernationRefused, "hibernation"
	}
	why := object.Excerpt(fmt.Sprintf("The scheduled %s was skipped: %v", what, cause))
	health := s.Health
	health.Constraints = object.With(health.Constraints, ScheduleFollowed.Is(object.False, reason, why), now)
	d := proceed(reason, why, SetHealth{Shoot: s, Health: health}, NoteAlarm{Shoot: s.Meta, At: now})
	d.Events = []object.Event{object.Warning(object.Shoot, s.Meta, reason, why)}
	return d
}

// forgetRefusal removes ScheduleFollowed once the Shoot has done what was refused, or no schedule asks for
// that any more.
func (s Shoot) forgetRefusal() []Change {
	refusal := object.Find(s.Health.Constraints, ScheduleFollowed)
	hibernate := refusal.Reason == hibernationRefused
	stillAsked := slices.ContainsFunc(s.Hibernation.Alarms, func(a Alarm) bool { return a.Hibernate == hibernate })
	if refusal.Type == "" || stillAsked && s.Hibernation.Enabled != hibernate {
		return nil
	}
	return []Change{SetHealth{Shoot: s, Health: s.Health.without(ScheduleFollowed)}}
}
