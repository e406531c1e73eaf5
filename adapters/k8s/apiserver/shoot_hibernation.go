package apiserver

import (
	"slices"
	"time"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	shootport "github.com/espalier-project/espalier/adapters/k8s/internal/shoots"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

const maxSchedules = 50

var hibernationPath = specPath.Child("hibernation")

func hibernationEnabled(s *core.Shoot) bool { return value(value(value(s).Spec.Hibernation).Enabled) }

func hibernationCell(s *core.Shoot) string {
	wanted, reached := hibernationEnabled(s), s.Status.IsHibernated
	switch {
	case wanted && reached:
		return "Hibernated"
	case wanted:
		return "Hibernating"
	case reached:
		return "Waking Up"
	}
	return "Awake"
}

// recordHibernationChange annotates the Shoot with when spec.hibernation was last
// edited, so that a schedule that fired before a user's edit does not undo it.
func recordHibernationChange(s *core.Shoot, old core.Shoot) {
	changedAt, recorded := old.Annotations[shootspec.HibernationChanged]
	if !same(s.Spec.Hibernation, old.Spec.Hibernation) {
		changedAt, recorded = time.Now().UTC().Format(time.RFC3339Nano), true
	}
	setAnnotation(s, shootspec.HibernationChanged, changedAt, recorded)
	if !hibernationEnabled(s) { // If the mark stayed, a request could wake a Shoot that a person hibernates later.
		delete(s.Annotations, shoot.AsleepSinceAnnotation)
	}
}

// recordUpgradeHealth notes, as a hibernation begins, whether the last upgrade has broken the Shoot.
// Its health would not show that later, because a hibernated Shoot looks healthy.
func recordUpgradeHealth(s, old *core.Shoot) {
	_, isUpgraded := value(old).Annotations[shoot.UpgradeAnnotation]
	isSameUpgrade := s.Annotations[shoot.UpgradeAnnotation] == value(old).Annotations[shoot.UpgradeAnnotation]
	if isUpgraded && isSameUpgrade && hibernationEnabled(s) && !hibernationEnabled(old) {
		shootport.NoteUpgrade(&s.ObjectMeta, shootport.FromAPI(external(old)).UpgradeAtHibernation(time.Now()))
	}
}

func validateSleepAfter(s *core.Shoot, old core.Shoot) field.ErrorList {
	text, isSet := s.Annotations[shoot.SleepAfterAnnotation]
	before, wasSet := old.Annotations[shoot.SleepAfterAnnotation]
	if _, err := shoot.ParseSleepAfter(text); err != nil && isSet && (!wasSet || text != before) {
		return field.ErrorList{field.Invalid(annotationsPath.Key(shoot.SleepAfterAnnotation), text, err.Error())}
	}
	return nil
}

// validateHibernating refuses to begin a hibernation that the Shoot's constraints rule out.
func validateHibernating(s, old *core.Shoot) field.ErrorList {
	if !hibernationEnabled(s) || hibernationEnabled(old) {
		return nil
	}
	constraints := convert(old.Status.Constraints, func(c core.Condition) object.Condition {
		return object.ConditionType(c.Type).Is(object.ConditionStatus(c.Status), object.Reason(c.Reason), c.Message)
	})
	if err := (shoot.Health{Constraints: constraints}).CheckHibernation(); err != nil {
		return field.ErrorList{field.Forbidden(hibernationPath.Child("enabled"), err.Error())}
	}
	return nil
}

// validateSchedules checks the schedules that are new or edited, and their number if it grows.
func validateSchedules(schedules, old []core.HibernationSchedule) field.ErrorList {
	path := hibernationPath.Child("schedules")
	if len(schedules) > max(maxSchedules, len(old)) {
		return field.ErrorList{field.TooMany(path, len(schedules), maxSchedules)}
	}
	identity := func(s core.HibernationSchedule) [3]string {
		return [3]string{value(s.Start), value(s.End), value(s.Location)}
	}
	stored := map[[3]string]int{}
	for _, schedule := range old {
		stored[identity(schedule)]++
	}
	var edited []int
	taken := sets.New[string]()
	for i, schedule := range schedules {
		if id := identity(schedule); stored[id] > 0 {
			stored[id]--
			taken.Insert(value(schedule.Start), value(schedule.End))
		} else {
			edited = append(edited, i)
		}
	}
	var errs field.ErrorList
	for _, i := range edited {
		errs = append(errs, validateSchedule(schedules[i], taken, path.Index(i))...)
	}
	return errs
}

// validateSchedule adds the schedule's cron expressions to those that are taken. None may be used twice.
func validateSchedule(schedule core.HibernationSchedule, taken sets.Set[string], at *field.Path) field.ErrorList {
	var errs field.ErrorList
	if _, err := time.LoadLocation(value(schedule.Location)); err != nil {
		const why = "must be a time zone such as Europe/Berlin"
		errs = append(errs, field.Invalid(at.Child("location"), *schedule.Location, why))
	}
	if schedule.Start == nil && schedule.End == nil {
		errs = append(errs, field.Required(at.Child("start"), "a schedule needs a start, an end or both"))
	}
	return slices.Concat(errs,
		validateCron(schedule.Start, taken, at.Child("start")),
		validateCron(schedule.End, taken, at.Child("end")),
	)
}

func validateCron(text *string, taken sets.Set[string], path *field.Path) field.ErrorList {
	if text == nil {
		return nil
	}
	if _, err := (shoot.Alarm{Cron: *text}).Parse(); err != nil {
		return check.Invalid(path, *text, []string{err.Error()})
	}
	if taken.Has(*text) {
		return field.ErrorList{field.Duplicate(path, *text)}
	}
	taken.Insert(*text)
	// The five fields of cron count in minutes, so only "@every" can be faster.
	parsed, _ := cron.ParseStandard(*text) // It has just been parsed.
	if every, ok := parsed.(cron.ConstantDelaySchedule); ok && every.Delay < time.Minute {
		return check.Invalid(path, *text, []string{"may fire at most once a minute"})
	}
	return nil
}
