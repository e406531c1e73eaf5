package apiserver

import (
	"cmp"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/internal/servicerange"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/adapters/k8s/internal/simulator"
	"github.com/espalier-project/espalier/domain/shoot"
)

// maxProjectAndShootName is how many characters a Project's name and a Shoot's may have together.
const maxProjectAndShootName = 21

var (
	versionPath    = specPath.Child("kubernetes", "version")
	networkingPath = specPath.Child("networking")
)

func validateShoot(s, old *core.Shoot) field.ErrorList {
	errs := slices.Concat(
		validateOperations(s, value(old)),
		validateForceDeletion(s, old),
		validateSimulatorScript(s, value(old)),
	)
	// A stored spec stays writable even if a later release has stricter rules.
	if old == nil || !sameSpec(s, old) {
		errs = append(errs, validateShootSpec(s, old)...)
	}
	if old != nil {
		errs = append(errs, validateShootChange(s, old)...)
	}
	return errs
}

// validateShootSpec checks a spec that is new or has changed.
func validateShootSpec(s, old *core.Shoot) field.ErrorList {
	hasBothBindings := s.Spec.SecretBindingName != nil && s.Spec.CredentialsBindingName != nil
	return slices.Concat(
		validateShortName(s.Name, maxProjectAndShootName-1),
		validateProfileReference(value(s.Spec.CloudProfile)),
		check.Text(s.Spec.Provider.Type, validation.IsValidLabelValue, specPath.Child("provider", "type")),
		check.Required(s.Spec.Region, specPath.Child("region")),
		check.Text(s.Spec.Kubernetes.Version, isVersion, versionPath),
		check.Ranges(shootRanges(s)),
		validateExtensionInputs(s),
		validateWindow(value(value(s.Spec.Maintenance).TimeWindow)),
		validateSchedules(value(s.Spec.Hibernation).Schedules, value(value(old).Spec.Hibernation).Schedules),
		validateSettings(s, old),
		validateTolerations(s.Spec.Tolerations, specPath.Child("tolerations")),
		validateSeedName(s.Spec.SeedName),
		check.ForbiddenIf(hasBothBindings, specPath.Child("secretBindingName"), "name either this or credentialsBindingName"),
	)
}

// validateShootChange checks what an update may change.
func validateShootChange(s, old *core.Shoot) field.ErrorList {
	networking, was := value(s.Spec.Networking), value(old.Spec.Networking)
	togglesWorkerless := (len(s.Spec.Provider.Workers) == 0) != (len(old.Spec.Provider.Workers) == 0)
	changesWhileDeleted := old.DeletionTimestamp != nil && !sameSpec(s, old) && !shrinksOversizedShoot(s, old)
	setsServicesLate := networking.Services != nil && was.Services == nil && old.Status.UID != ""
	servicesPath := networkingPath.Child("services")
	return slices.Concat(
		check.Immutable(s.Spec.Region, old.Spec.Region, specPath.Child("region")),
		check.Immutable(s.Spec.Provider.Type, old.Spec.Provider.Type, specPath.Child("provider", "type")),
		check.Immutable(networking.Type, was.Type, networkingPath.Child("type")),
		check.ImmutableOnceSet(networking.Pods, was.Pods, networkingPath.Child("pods")),
		validateServicesChange(networking.Services, was.Services),
		check.ImmutableOnceSet(value(s.Spec.DNS).Domain, value(old.Spec.DNS).Domain, specPath.Child("dns", "domain")),
		check.ImmutableOnceSet(s.Spec.SeedName, old.Spec.SeedName, seedNamePath),
		check.ImmutableOnceSet(s.Status.TechnicalID, old.Status.TechnicalID, statusPath.Child("technicalID")),
		check.ImmutableOnceSet(s.Status.UID, old.Status.UID, statusPath.Child("uid")),
		check.ImmutableOnceSet(s.Status.ClusterIdentity, old.Status.ClusterIdentity, statusPath.Child("clusterIdentity")),
		validateUpgrade(s.Spec.Kubernetes.Version, old.Spec.Kubernetes.Version),
		validateHibernating(s, old),
		check.ForbiddenIf(togglesWorkerless, workersPath, "a Shoot cannot gain its first workers or lose its last"),
		check.ForbiddenIf(changesWhileDeleted, specPath, "it cannot change while the Shoot is being deleted"),
		check.ForbiddenIf(setsServicesLate, servicesPath, "the cluster has been created with the default range"),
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

func validateSeedName(name *string) field.ErrorList {
	if name == nil {
		return nil
	}
	return check.Text(*name, validation.IsDNS1123Label, seedNamePath)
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

// validateServicesChange keeps the range of Services fixed, unless kube-apiserver can never have started with it.
func validateServicesChange(services, old *string) field.ErrorList {
	if servicerange.Problem(value(old)) != "" {
		return nil
	}
	return check.ImmutableOnceSet(services, old, networkingPath.Child("services"))
}

func validateUpgrade(version, old string) field.ErrorList {
	to, err := semver.NewVersion(version)
	from, oldErr := semver.NewVersion(old)
	switch {
	case err != nil || oldErr != nil: // validateShootSpec reports a malformed version.
	case to.LessThan(from):
		return check.Invalid(versionPath, version, []string{"cannot go back from " + old})
	case to.Major() != from.Major() || to.Minor() > from.Minor()+1:
		return check.Invalid(versionPath, version, []string{"cannot skip a minor version after " + old})
	}
	return nil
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
	return slices.Concat(
		validate(constants.GardenerOperation,
			constants.GardenerOperationReconcile, constants.ShootOperationRetry, constants.ShootOperationMaintain),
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

func validateWindow(w core.MaintenanceTimeWindow) field.ErrorList {
	path := specPath.Child("maintenance", "timeWindow")
	window, err := shoot.ParseWindow(w.Begin, w.End)
	if err != nil {
		return field.ErrorList{field.Invalid(path, w, err.Error())}
	}
	if window.Length < 30*time.Minute || window.Length > 6*time.Hour {
		return check.Invalid(path, window.Length.String(), []string{"must last from 30 minutes to 6 hours"})
	}
	return nil
}

func shootRanges(s *core.Shoot) []check.Range {
	networking := value(s.Spec.Networking)
	return []check.Range{
		{Path: networkingPath.Child("pods"), CIDR: value(networking.Pods)},
		servicesRange(s.Spec),
		{Path: networkingPath.Child("nodes"), CIDR: value(networking.Nodes)},
	}
}

func servicesRange(spec core.ShootSpec) check.Range {
	return check.Range{Path: networkingPath.Child("services"), CIDR: value(value(spec.Networking).Services)}
}
