// Package shootspec reads Shoots and CloudProfiles into the domain's values, for
// the controllers and the API server alike.
package shootspec

import (
	"slices"
	"strings"
	"time"
	"unicode"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// HibernationChanged is the annotation in which our API server records when spec.hibernation was last edited.
const HibernationChanged = "espalier.dev/hibernation-changed"

// Operations returns the items of the annotation gardener.cloud/operation, or of one like it.
func Operations(annotation string) []string {
	return strings.FieldsFunc(annotation, func(r rune) bool { return r == ';' || unicode.IsSpace(r) })
}

// Settings returns what the Shoot chooses about its components, without what its SettingsFiles hold.
func Settings(s *gardenv1beta1.Shoot) shoot.Settings {
	api := value(s.Spec.Kubernetes.KubeAPIServer)
	settings := shoot.Settings{
		APIServerGates:         api.FeatureGates,
		ControllerManagerGates: value(s.Spec.Kubernetes.KubeControllerManager).FeatureGates,
		RuntimeConfig:          api.RuntimeConfig,
		ServiceRange:           value(value(s.Spec.Networking).Services),
		ServiceAccounts:        serviceAccounts(s),
	}
	for _, plugin := range api.AdmissionPlugins {
		settings.AdmissionPlugins = append(settings.AdmissionPlugins,
			shoot.AdmissionPlugin{Name: plugin.Name, Disabled: value(plugin.Disabled), Config: string(value(plugin.Config).Raw)})
	}
	return settings
}

// Hibernation returns whether and when the Shoot is to sleep.
func Hibernation(s *gardenv1beta1.Shoot) shoot.Hibernation {
	edited, _ := time.Parse(time.RFC3339Nano, s.Annotations[HibernationChanged]) // Gardener's API server does not set it.
	triggered := value(s.Status.LastHibernationTriggerTime).Time
	h := shoot.Hibernation{
		Enabled: value(value(s.Spec.Hibernation).Enabled),
		Settled: slices.MaxFunc([]time.Time{edited, triggered}, time.Time.Compare).UTC(),
	}
	// The API refuses a malformed SleepAfter, and a malformed AsleepSince counts as absent.
	h.SleepAfter, _ = shoot.ParseSleepAfter(s.Annotations[shoot.SleepAfterAnnotation])
	if since, isSet := s.Annotations[shoot.AsleepSinceAnnotation]; isSet {
		h.AsleepSince, _ = time.Parse(time.RFC3339Nano, since)
	}
	for _, schedule := range value(s.Spec.Hibernation).Schedules {
		if schedule.Start != nil {
			h.Alarms = append(h.Alarms, shoot.Alarm{Hibernate: true, Cron: *schedule.Start, Location: value(schedule.Location)})
		}
		if schedule.End != nil {
			h.Alarms = append(h.Alarms, shoot.Alarm{Cron: *schedule.End, Location: value(schedule.Location)})
		}
	}
	return h
}

// Maintenance returns when and how the Shoot is maintained.
func Maintenance(s *gardenv1beta1.Shoot) shoot.Maintenance {
	m := value(s.Spec.Maintenance)
	window, _ := shoot.ParseWindow(value(m.TimeWindow).Begin, value(m.TimeWindow).End) // The API defaults and checks it.
	operations := Operations(s.Annotations[constants.GardenerOperation])
	return shoot.Maintenance{
		Window:           window,
		Confined:         value(m.ConfineSpecUpdateRollout),
		AutoUpdate:       value(m.AutoUpdate).KubernetesVersion,
		AutoUpdateImages: value(value(m.AutoUpdate).MachineImageVersion),
		Requested:        slices.Contains(operations, constants.ShootOperationMaintain),
		Last:             value(s.Status.LastMaintenance).TriggeredTime.UTC(),
	}
}

func value[T any](optional *T) (v T) {
	if optional == nil {
		return v
	}
	return *optional
}

// SeedOwner is the annotation with the UID of the Shoot that a Seed was made from. A Seed has no namespace, so it can
// have no owner reference to a Shoot.
const SeedOwner = "espalier.dev/shoot-uid"

// Tolerations returns the taints of Seeds that the Shoot tolerates.
func Tolerations(s *gardenv1beta1.Shoot) (all []seed.Taint) {
	for _, t := range s.Spec.Tolerations {
		all = append(all, seed.Taint{Key: t.Key, Value: value(t.Value)})
	}
	return all
}
