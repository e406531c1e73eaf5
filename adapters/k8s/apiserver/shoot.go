package apiserver

import (
	"maps"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// A Project's name and a Shoot's may have this many characters together.
const maxProjectAndShootName = 21

func prepareShoot(s, old *core.Shoot) {
	labelSeed(s)
	if old == nil || old.Status.LastOperation == nil {
		return
	}
	failed := old.Status.LastOperation.State == core.LastOperationStateFailed
	switch operation := s.Annotations[constants.GardenerOperation]; {
	case operation == constants.GardenerOperationReconcile && !failed, operation == constants.ShootOperationRetry && failed:
		delete(s.Annotations, constants.GardenerOperation)
		s.Generation = old.Generation + 1
	}
}

// labelSeed lets a Seed's controllers select their Shoots.
func labelSeed(s *core.Shoot) {
	maps.DeleteFunc(s.Labels, func(label, _ string) bool { return strings.HasPrefix(label, constants.LabelPrefixSeedName) })
	if s.Spec.SeedName != nil {
		metav1.SetMetaDataLabel(&s.ObjectMeta, constants.LabelPrefixSeedName+*s.Spec.SeedName, "true")
	}
}

// bindShoot is what a write to shoots/binding may change.
func bindShoot(to, from apiObject) {
	s, name := to.(*core.Shoot), from.(*core.Shoot).Spec.SeedName
	if value(s.Spec.SeedName) != value(name) {
		s.Spec.SeedName = name
		s.Generation++
		labelSeed(s)
	}
}

func validateShoot(s, old *core.Shoot) field.ErrorList {
	spec := field.NewPath("spec")
	errs := slices.Concat(
		validateShortName(s.Name, validation.IsDNS1123Label, maxProjectAndShootName-1),
		required(value(s.Spec.CloudProfile).Name, spec.Child("cloudProfile", "name")),
		required(s.Spec.Provider.Type, spec.Child("provider", "type")),
		invalid(spec.Child("provider", "type"), s.Spec.Provider.Type, validation.IsValidLabelValue(s.Spec.Provider.Type)),
		required(s.Spec.Region, spec.Child("region")),
	)
	if s.Spec.SeedName != nil {
		errs = append(errs, invalid(spec.Child("seedName"), *s.Spec.SeedName, validation.IsDNS1123Label(*s.Spec.SeedName))...)
	}
	if old == nil {
		return errs
	}
	status := field.NewPath("status")
	return slices.Concat(errs,
		immutable(s.Spec.Region, old.Spec.Region, spec.Child("region")),
		immutable(s.Spec.Provider.Type, old.Spec.Provider.Type, spec.Child("provider", "type")),
		immutableOnceSet(s.Spec.SeedName, old.Spec.SeedName, spec.Child("seedName")),
		immutableOnceSet(s.Status.TechnicalID, old.Status.TechnicalID, status.Child("technicalID")),
		immutableOnceSet(s.Status.UID, old.Status.UID, status.Child("uid")),
		immutableOnceSet(s.Status.ClusterIdentity, old.Status.ClusterIdentity, status.Child("clusterIdentity")),
	)
}
