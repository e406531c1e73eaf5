package apiserver

import (
	"cmp"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/poolcheck"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/shootcheck"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/adapters/k8s/internal/simulator"
	"github.com/espalier-project/espalier/domain/rotation"
)

// maxProjectAndShootName is how many characters a Project's name and a Shoot's may have together.
const maxProjectAndShootName = 21

var versionPath = specPath.Child("kubernetes", "version")

// validateShootSpec checks a spec by itself. A stored Shoot is excused the errors that it already has.
func validateShootSpec(s *core.Shoot) field.ErrorList {
	return slices.Concat(
		validateProfileReference(value(s.Spec.CloudProfile)),
		validateTolerations(s.Spec.Tolerations, specPath.Child("tolerations")),
		shootcheck.Spec(s),
		poolcheck.Spec(s.Spec),
	)
}

func validateShoot(s, old *core.Shoot) field.ErrorList {
	errs := slices.Concat(
		validateOperations(s, value(old)),
		validateRotations(s, old),
		validateForceDeletion(s, old),
		validateSimulatorScript(s, value(old)),
		validateSleepAfter(s, value(old)),
		validateManagedIssuer(s, value(old)),
		validateBackupRequests(s, value(old)),
	)
	switch {
	case old == nil:
		return slices.Concat(errs, validateNewShoot(s), validateNewSettings(s, nil))
	case sameSpec(s, old):
		return slices.Concat(errs, validateIdentity(s.Status, old.Status))
	}
	return slices.Concat(errs, validateNewSettings(s, old), validateShootChange(s, old))
}

// validateNewShoot checks the metadata that a Shoot begins with.
func validateNewShoot(s *core.Shoot) field.ErrorList {
	reserved := []string{gardenv1beta1.GardenerName, constants.ReferenceProtectionFinalizerName}
	return slices.Concat(
		validateShortName(s.Name, maxProjectAndShootName-1),
		check.Each(s.Finalizers, finalizersPath, func(name string, at *field.Path) field.ErrorList {
			return check.ForbiddenIf(slices.Contains(reserved, name), at, "only the controllers add this finalizer")
		}),
	)
}

// validateNewSettings has the rules that compare with the stored spec, and judge only what is new.
// On creation, old is nil.
func validateNewSettings(s, old *core.Shoot) field.ErrorList {
	was := value(old).Spec
	return slices.Concat(
		validateSchedules(value(s.Spec.Hibernation).Schedules, value(was.Hibernation).Schedules),
		validateSettings(s, old),
		shootcheck.FeatureGates(s.Spec.Kubernetes, was.Kubernetes),
		poolcheck.Change(s.Spec, was),
	)
}

// validateShootChange checks an update that changes the spec.
func validateShootChange(s, old *core.Shoot) field.ErrorList {
	frozen := old.DeletionTimestamp != nil && !shrinksOversizedShoot(s, old)
	return slices.Concat(
		shootcheck.Change(s, old),
		validateHibernating(s, old),
		check.ForbiddenIf(frozen, specPath, "it cannot change while the Shoot is being deleted"),
	)
}

// validateIdentity checks a write to the status.
func validateIdentity(status, old core.ShootStatus) field.ErrorList {
	return slices.Concat(
		check.ImmutableOnceSet(status.TechnicalID, old.TechnicalID, statusPath.Child("technicalID")),
		check.ImmutableOnceSet(status.UID, old.UID, statusPath.Child("uid")),
		check.ImmutableOnceSet(status.ClusterIdentity, old.ClusterIdentity, statusPath.Child("clusterIdentity")),
	)
}

func validateProfileReference(ref core.CloudProfileReference) field.ErrorList {
	const (
		global     = constants.CloudProfileReferenceKindCloudProfile
		namespaced = constants.CloudProfileReferenceKindNamespacedCloudProfile
	)
	return slices.Concat(
		check.Required(ref.Name, profilePath.Child("name")),
		check.OneOf(cmp.Or(ref.Kind, global), profilePath.Child("kind"), global, namespaced),
	)
}

// validateSettings checks the settings of the control plane's components. On an update it checks only what changes.
func validateSettings(s, old *core.Shoot) field.ErrorList {
	version := s.Spec.Kubernetes.Version
	if !controlplane.CanRun(version) {
		return nil // There is nothing to check against. The Shoot's status will say that it cannot run.
	}
	settings := shootspec.Settings(external(s))
	if old == nil {
		return controlplane.CheckSettings(settings, version)
	}
	oldSettings := shootspec.Settings(external(old))
	return controlplane.CheckSettingsChange(settings, version, oldSettings, old.Spec.Kubernetes.Version)
}

// validateOperations refuses a newly requested operation that Espalier does not have. Nothing would ever carry it out.
func validateOperations(s *core.Shoot, old core.Shoot) field.ErrorList {
	validate := func(annotation string, supported ...string) field.ErrorList {
		if s.Annotations[annotation] == old.Annotations[annotation] {
			return nil
		}
		var errs field.ErrorList
		for _, operation := range shootspec.Operations(s.Annotations[annotation]) {
			errs = append(errs, check.OneOf(operation, annotationsPath.Key(annotation), supported...)...)
		}
		return errs
	}
	supported := []string{
		constants.GardenerOperationReconcile, constants.ShootOperationRetry, constants.ShootOperationMaintain,
	}
	for _, operation := range rotation.Operations() {
		supported = append(supported, string(operation))
	}
	return slices.Concat(
		validate(constants.GardenerOperation, supported...),
		validate(constants.GardenerMaintenanceOperation),
	)
}

func validateSimulatorScript(s *core.Shoot, old core.Shoot) field.ErrorList {
	script := s.Annotations[simulator.Annotation]
	if script == old.Annotations[simulator.Annotation] {
		return nil
	}
	if _, err := simulator.Parse(script); err != nil {
		return field.ErrorList{field.Invalid(annotationsPath.Key(simulator.Annotation), script, err.Error())}
	}
	return nil
}

// validateManagedIssuer refuses to have the garden publish the keys of a cluster's tokens, which Espalier cannot do.
func validateManagedIssuer(s *core.Shoot, old core.Shoot) field.ErrorList {
	const key, managed = constants.AnnotationAuthenticationIssuer, constants.AnnotationAuthenticationIssuerManaged
	requested := s.Annotations[key] == managed && old.Annotations[key] != managed
	return check.ForbiddenIf(requested, annotationsPath.Key(key), "this garden has no managed issuer")
}
