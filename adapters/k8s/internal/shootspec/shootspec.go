// Package shootspec reads Shoots and CloudProfiles into the domain's values, for
// the controllers and the API server alike.
package shootspec

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// HibernationChanged is the annotation in which our API server records when spec.hibernation was last edited.
const HibernationChanged = "espalier.dev/hibernation-changed"

// Operations returns the items of the annotation gardener.cloud/operation, or of one like it.
func Operations(annotation string) []string {
	return strings.FieldsFunc(annotation, func(r rune) bool { return r == ';' || unicode.IsSpace(r) })
}

// Settings returns what the Shoot chooses about its components.
func Settings(s *gardenv1beta1.Shoot) shoot.Settings {
	api := value(s.Spec.Kubernetes.KubeAPIServer)
	settings := shoot.Settings{
		APIServerGates:         api.FeatureGates,
		ControllerManagerGates: value(s.Spec.Kubernetes.KubeControllerManager).FeatureGates,
		RuntimeConfig:          api.RuntimeConfig,
		ServiceRange:           value(value(s.Spec.Networking).Services),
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
	return shoot.Maintenance{
		Window:     window,
		Confined:   value(m.ConfineSpecUpdateRollout),
		AutoUpdate: value(m.AutoUpdate).KubernetesVersion,
		Requested:  slices.Contains(Operations(s.Annotations[constants.GardenerOperation]), constants.ShootOperationMaintain),
		Last:       value(s.Status.LastMaintenance).TriggeredTime.UTC(),
	}
}

// Extend returns a CloudProfile with what a NamespacedCloudProfile adds or overrides.
func Extend(
	parent gardenv1beta1.CloudProfileSpec, own gardenv1beta1.NamespacedCloudProfileSpec,
) gardenv1beta1.CloudProfileSpec {
	parent.MachineTypes = slices.Concat(parent.MachineTypes, own.MachineTypes)
	parent.MachineImages = slices.Concat(parent.MachineImages, own.MachineImages)
	parent.Kubernetes.Versions = slices.Clone(parent.Kubernetes.Versions)
	for i, version := range parent.Kubernetes.Versions {
		for _, override := range value(own.Kubernetes).Versions {
			if override.Version == version.Version {
				parent.Kubernetes.Versions[i].ExpirationDate = override.ExpirationDate
				parent.Kubernetes.Versions[i].Lifecycle = override.Lifecycle
			}
		}
	}
	return parent
}

// Offers returns a CloudProfile's Kubernetes versions, from either way of classifying them.
func Offers(profile gardenv1beta1.CloudProfileSpec) shoot.Offers {
	return Classified(profile.Kubernetes.Versions)
}

// Classified returns versions of Kubernetes or of a machine image as offers.
func Classified(versions []gardenv1beta1.ExpirableVersion) shoot.Offers {
	var offers shoot.Offers
	for _, v := range versions {
		offer := shoot.Offer{Version: v.Version}
		stage := func(class gardenv1beta1.VersionClassification, from *metav1.Time) {
			offer.Stages = append(offer.Stages, shoot.Stage{Class: shoot.Class(class), From: value(from).UTC()})
		}
		if len(v.Lifecycle) == 0 {
			stage(cmp.Or(value(v.Classification), gardenv1beta1.ClassificationSupported), nil)
		}
		for _, s := range v.Lifecycle {
			stage(s.Classification, s.StartTime)
		}
		if v.ExpirationDate != nil {
			stage(gardenv1beta1.ClassificationExpired, v.ExpirationDate)
		}
		offers = append(offers, offer)
	}
	return offers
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
