package apiserver

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/internal/servicerange"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/adapters/k8s/internal/simulator"
	"github.com/espalier-project/espalier/domain/shoot"
)

// A Project's name and a Shoot's may have this many characters together.
const maxProjectAndShootName = 21

var (
	specPath        = field.NewPath("spec")
	versionPath     = specPath.Child("kubernetes", "version")
	networkingPath  = specPath.Child("networking")
	annotationsPath = field.NewPath("metadata", "annotations")
)

func validateShoot(s, old *core.Shoot) field.ErrorList {
	errs := slices.Concat(validateOperations(s, value(old)), validateForce(s, old))
	if script := s.Annotations[simulator.Annotation]; script != value(old).Annotations[simulator.Annotation] {
		if _, err := simulator.Parse(script); err != nil {
			errs = append(errs, field.Invalid(annotationsPath.Key(simulator.Annotation), script, err.Error()))
		}
	}
	// A stored spec stays writable even if a later release has stricter rules.
	if old == nil || !sameSpec(s, old) {
		errs = append(errs, validateShootSpec(s, old)...)
	}
	if old != nil {
		errs = append(errs, validateShootChange(s, old)...)
	}
	return errs
}

func validateShootSpec(s, old *core.Shoot) field.ErrorList {
	profile := value(s.Spec.CloudProfile)
	errs := slices.Concat(
		validateShortName(s.Name, validation.IsDNS1123Label, maxProjectAndShootName-1),
		required(profile.Name, specPath.Child("cloudProfile", "name")),
		oneOf(cmp.Or(profile.Kind, constants.CloudProfileReferenceKindCloudProfile), specPath.Child("cloudProfile", "kind"),
			constants.CloudProfileReferenceKindCloudProfile, constants.CloudProfileReferenceKindNamespacedCloudProfile),
		validateName(s.Spec.Provider.Type, validation.IsValidLabelValue, specPath.Child("provider", "type")),
		required(s.Spec.Region, specPath.Child("region")),
		validateName(s.Spec.Kubernetes.Version, isVersion, versionPath),
		validateRanges(rangesOf(s)),
		validateOrders(s),
		validateWindow(value(value(s.Spec.Maintenance).TimeWindow)),
		validateSchedules(value(s.Spec.Hibernation).Schedules, value(value(old).Spec.Hibernation).Schedules),
		validateSettings(s, old),
		validateTolerations(s.Spec.Tolerations, specPath.Child("tolerations")),
	)
	if s.Spec.SeedName != nil {
		errs = append(errs, validateName(*s.Spec.SeedName, validation.IsDNS1123Label, specPath.Child("seedName"))...)
	}
	if s.Spec.SecretBindingName != nil && s.Spec.CredentialsBindingName != nil {
		errs = append(errs, field.Forbidden(specPath.Child("secretBindingName"), "name either this or credentialsBindingName"))
	}
	return errs
}

// validateSettings judges only what changes.
func validateSettings(s, old *core.Shoot) field.ErrorList {
	version, settings := s.Spec.Kubernetes.Version, shootspec.Settings(external(s))
	switch {
	case !controlplane.CanRun(version): // There is nothing to check against; the Shoot will say that it cannot run.
		return nil
	case old == nil:
		return controlplane.CheckSettings(settings, version)
	}
	return controlplane.CheckSettingsChange(settings, version, shootspec.Settings(external(old)), old.Spec.Kubernetes.Version)
}

// validateServicesChange lets a range be corrected with which the cluster can never have run.
func validateServicesChange(services, old *string) field.ErrorList {
	if servicerange.Problem(value(old)) != "" {
		return nil
	}
	return immutableOnceSet(services, old, networkingPath.Child("services"))
}

func isVersion(text string) []string {
	if _, err := semver.StrictNewVersion(text); err != nil {
		return []string{"must be a version such as 1.37.2"}
	}
	return nil
}

func validateShootChange(s, old *core.Shoot) field.ErrorList {
	status, networking, was := field.NewPath("status"), value(s.Spec.Networking), value(old.Spec.Networking)
	errs := slices.Concat(
		immutable(s.Spec.Region, old.Spec.Region, specPath.Child("region")),
		immutable(s.Spec.Provider.Type, old.Spec.Provider.Type, specPath.Child("provider", "type")),
		immutable(networking.Type, was.Type, networkingPath.Child("type")),
		immutableOnceSet(networking.Pods, was.Pods, networkingPath.Child("pods")),
		validateServicesChange(networking.Services, was.Services),
		immutableOnceSet(value(s.Spec.DNS).Domain, value(old.Spec.DNS).Domain, specPath.Child("dns", "domain")),
		immutableOnceSet(s.Spec.SeedName, old.Spec.SeedName, specPath.Child("seedName")),
		immutableOnceSet(s.Status.TechnicalID, old.Status.TechnicalID, status.Child("technicalID")),
		immutableOnceSet(s.Status.UID, old.Status.UID, status.Child("uid")),
		immutableOnceSet(s.Status.ClusterIdentity, old.Status.ClusterIdentity, status.Child("clusterIdentity")),
		validateUpgrade(s.Spec.Kubernetes.Version, old.Spec.Kubernetes.Version),
		validateHibernating(s, old),
	)
	forbid := func(broken bool, path *field.Path, why string) {
		if broken {
			errs = append(errs, field.Forbidden(path, why))
		}
	}
	forbid((len(s.Spec.Provider.Workers) == 0) != (len(old.Spec.Provider.Workers) == 0), workersPath, "a Shoot cannot gain its first workers or lose its last")
	forbid(old.DeletionTimestamp != nil && !sameSpec(s, old) && !isCutDown(s, old), specPath, "it cannot change while the Shoot is being deleted")
	forbid(networking.Services != nil && was.Services == nil && old.Status.UID != "", networkingPath.Child("services"), "the cluster has been created with the default range")
	return errs
}

func validateUpgrade(version, old string) field.ErrorList {
	to, err := semver.NewVersion(version)
	from, oldErr := semver.NewVersion(old)
	switch {
	case err != nil || oldErr != nil:
	case to.LessThan(from):
		return invalid(versionPath, version, []string{"cannot go back from " + old})
	case to.Major() != from.Major() || to.Minor() > from.Minor()+1:
		return invalid(versionPath, version, []string{"cannot skip a minor version after " + old})
	}
	return nil
}

// validateOperations refuses by name what Espalier cannot do, which would otherwise wait for ever.
func validateOperations(s *core.Shoot, old core.Shoot) field.ErrorList {
	var errs field.ErrorList
	for key, known := range map[string][]string{
		constants.GardenerOperation:            {constants.GardenerOperationReconcile, constants.ShootOperationRetry, constants.ShootOperationMaintain},
		constants.GardenerMaintenanceOperation: {},
	} {
		if s.Annotations[key] == old.Annotations[key] {
			continue
		}
		for _, operation := range shootspec.Operations(s.Annotations[key]) {
			errs = append(errs, oneOf(operation, annotationsPath.Key(key), known...)...)
		}
	}
	return errs
}

func validateForce(s, old *core.Shoot) field.ErrorList {
	stuck := slices.ContainsFunc(s.Status.LastErrors, func(e core.LastError) bool {
		return slices.ContainsFunc(e.Codes, func(c core.ErrorCode) bool { return shoot.ErrorCode(c).AllowsForce() })
	})
	path := annotationsPath.Key(constants.AnnotationConfirmationForceDeletion)
	switch {
	case forced(old) && !forced(s):
		return field.ErrorList{field.Forbidden(path, "it cannot be taken back")}
	case forced(s) && !forced(old) && (value(old).DeletionTimestamp == nil || !stuck):
		return field.ErrorList{field.Forbidden(path, "only a deletion that is stuck on credentials, dependencies, clean-up or configuration can be forced")}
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
		return invalid(path, window.Length.String(), []string{"must last from 30 minutes to 6 hours"})
	}
	return nil
}

// addressRange is an optional CIDR with its place.
type addressRange struct {
	path *field.Path
	cidr string
}

func rangesOf(s *core.Shoot) []addressRange {
	n := value(s.Spec.Networking)
	return []addressRange{
		{networkingPath.Child("pods"), value(n.Pods)}, {networkingPath.Child("services"), value(n.Services)}, {networkingPath.Child("nodes"), value(n.Nodes)},
	}
}

// validateRanges wants each to be a CIDR that overlaps no earlier one.
func validateRanges(ranges []addressRange) field.ErrorList {
	var errs field.ErrorList
	for i, r := range ranges {
		if prefix, err := netip.ParsePrefix(r.cidr); r.cidr != "" && (err != nil || prefix != prefix.Masked()) {
			errs = append(errs, field.Invalid(r.path, r.cidr, "must be a network such as 10.96.0.0/16"))
		}
		errs = append(errs, r.overlaps(ranges[:i], "")...)
	}
	return errs
}

func (r addressRange) overlaps(others []addressRange, whose string) field.ErrorList {
	prefix, _ := netip.ParsePrefix(r.cidr) // An invalid one overlaps nothing.
	for _, other := range others {
		if taken, _ := netip.ParsePrefix(other.cidr); taken.Overlaps(prefix) {
			return invalid(r.path, r.cidr, []string{"overlaps " + whose + other.path.String()})
		}
	}
	return nil
}
