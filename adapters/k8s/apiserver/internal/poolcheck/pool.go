package poolcheck

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

// maxName is the length that the name of a pool or of a volume may have.
const maxName = 15

var wholeGibibytes = regexp.MustCompile(`^[0-9]+Gi$`)

// pool checks what needs no other part of the Shoot.
func pool(w core.Worker, at *field.Path) field.ErrorList {
	return slices.Concat(
		shortName(w.Name, at.Child("name")),
		check.AtLeast(&w.Minimum, 0, at.Child("minimum")),
		check.InvalidIf(w.Maximum < max(w.Minimum, 0), at.Child("maximum"), w.Maximum, "must be at least the minimum"),
		check.AtLeast(w.Priority, -1, at.Child("priority")),
		check.Distinct(w.Zones, at.Child("zones")),
		machine(w.Machine, at.Child("machine")),
		rollout(w, at),
		volumes(w, at),
		check.Optional(w.CRI, at.Child("cri"), cri),
		metavalidation.ValidateLabels(w.Labels, at.Child("labels")),
		apivalidation.ValidateAnnotations(w.Annotations, at.Child("annotations")),
		check.Each(w.Taints, at.Child("taints"), taint),
		check.Unique(w.Taints, at.Child("taints"), func(t corev1.Taint) string { return t.Key + ":" + string(t.Effect) }),
		check.Optional(w.CABundle, at.Child("caBundle"), caBundle),
		sysctls(w.Sysctls, at.Child("sysctls")),
		check.ExternalVersion(w.ProviderConfig, at.Child("providerConfig")),
		machineController(w, at.Child("machineControllerManager")),
		check.Optional(w.ClusterAutoscaler, at.Child("clusterAutoscaler"), autoscaler),
		check.ForbiddenIf(w.ControlPlane != nil, at.Child("controlPlane"), "control planes run only on Seeds"),
	)
}

func shortName(name string, at *field.Path) field.ErrorList {
	if len(name) > maxName {
		return field.ErrorList{field.TooLong(at, name, maxName)}
	}
	return check.Text(name, validation.IsDNS1123Label, at)
}

// machine leaves the image's name and version to the CloudProfile's checks, which know the ones that would do.
func machine(m core.Machine, at *field.Path) field.ErrorList {
	return slices.Concat(
		check.Required(m.Type, at.Child("type")),
		check.OptionalOneOf(m.Architecture, at.Child("architecture"), constants.ValidArchitectures...),
		check.ExternalVersion(check.Value(m.Image).ProviderConfig, at.Child("image", "providerConfig")),
	)
}

// rollout checks how a pool's machines are replaced. Updates in place are an alpha feature of Gardener, which is off.
func rollout(w core.Worker, at *field.Path) field.ErrorList {
	unavailablePath := at.Child("maxUnavailable")
	surge, surgeErrs := countOrPercent(w.MaxSurge, at.Child("maxSurge"))
	unavailable, unavailableErrs := countOrPercent(w.MaxUnavailable, unavailablePath)
	if errs := slices.Concat(surgeErrs, unavailableErrs); len(errs) > 0 {
		return errs
	}
	given := check.Value(w.MaxUnavailable)
	isStuck := surge == 0 && unavailable == 0 && check.Value(w.UpdateStrategy) != core.ManualInPlaceUpdate
	return slices.Concat(
		check.OptionalOneOf(w.UpdateStrategy, at.Child("updateStrategy"), core.AutoRollingUpdate),
		check.InvalidIf(given.Type == intstr.String && unavailable > 100, unavailablePath, given, "must be at most 100%"),
		check.InvalidIf(isStuck, unavailablePath, given, "must be above 0 if maxSurge is 0, or no machine can be replaced"),
	)
}

// countOrPercent returns the number in 3 or in "25%".
func countOrPercent(given *intstr.IntOrString, at *field.Path) (int, field.ErrorList) {
	v := check.Value(given)
	n, valid := int(v.IntVal), v.IntVal >= 0
	if v.Type == intstr.String {
		n, valid = percent(v.StrVal)
	}
	return n, check.InvalidIf(!valid, at, v, `must be a number of machines or a percentage, such as 1 or "25%"`)
}

func percent(text string) (n int, valid bool) {
	n, _ = strconv.Atoi(strings.TrimSuffix(text, "%")) // Too many digits give the largest int.
	return n, len(validation.IsValidPercent(text)) == 0
}

func volumes(w core.Worker, at *field.Path) field.ErrorList {
	nameOf := func(v core.DataVolume) string { return v.Name }
	return slices.Concat(
		check.Optional(w.Volume, at.Child("volume"), rootVolume),
		check.RequiredIf(w.Volume == nil && len(w.DataVolumes) > 0, at.Child("volume"), "a pool with dataVolumes needs it"),
		check.Each(w.DataVolumes, at.Child("dataVolumes"), dataVolume),
		check.Unique(w.DataVolumes, at.Child("dataVolumes"), nameOf),
		check.OptionalOneOf(w.KubeletDataVolumeName, at.Child("kubeletDataVolumeName"), names(w.DataVolumes, nameOf)...),
	)
}

func rootVolume(v core.Volume, at *field.Path) field.ErrorList {
	return slices.Concat(check.Optional(v.Name, at.Child("name"), shortName), volumeSize(v.VolumeSize, at.Child("size")))
}

func dataVolume(v core.DataVolume, at *field.Path) field.ErrorList {
	return slices.Concat(shortName(v.Name, at.Child("name")), volumeSize(v.VolumeSize, at.Child("size")))
}

func volumeSize(size string, at *field.Path) field.ErrorList {
	return check.InvalidIf(!wholeGibibytes.MatchString(size), at, size, "must be a whole number of Gi, such as 50Gi")
}

func cri(c core.CRI, at *field.Path) field.ErrorList {
	runtimes := at.Child("containerRuntimes")
	return slices.Concat(
		check.OneOf(c.Name, at.Child("name"), core.CRINameContainerD),
		check.Each(c.ContainerRuntimes, runtimes, containerRuntime),
		check.Unique(c.ContainerRuntimes, runtimes, func(r core.ContainerRuntime) string { return r.Type }),
	)
}

// containerRuntime requires a type that can be in the name and in a label of an extension object.
func containerRuntime(r core.ContainerRuntime, at *field.Path) field.ErrorList {
	return slices.Concat(
		check.Text(r.Type, validation.IsDNS1123Subdomain, at.Child("type")),
		check.Invalid(at.Child("type"), r.Type, validation.IsValidLabelValue(r.Type)),
		check.ExternalVersion(r.ProviderConfig, at.Child("providerConfig")),
	)
}

func taint(t corev1.Taint, at *field.Path) field.ErrorList {
	isReserved := t.Key == constants.TaintNodeCriticalComponentsNotReady
	return slices.Concat(
		metavalidation.ValidateLabelName(t.Key, at.Child("key")),
		check.InvalidIf(isReserved, at.Child("key"), t.Key, "is reserved for nodes that are still starting"),
		check.Invalid(at.Child("value"), t.Value, validation.IsValidLabelValue(t.Value)),
		check.OneOf(t.Effect, at.Child("effect"),
			corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute),
	)
}

func caBundle(bundle string, at *field.Path) field.ErrorList {
	block, _ := pem.Decode([]byte(bundle))
	_, err := x509.ParseCertificate(check.Value(block).Bytes)
	isBroken := err != nil || block.Type != "CERTIFICATE"
	return check.InvalidIf(isBroken, at, field.OmitValueType{}, "must begin with a certificate in PEM format")
}

func machineController(w core.Worker, at *field.Path) field.ErrorList {
	const onlyInPlace = "it applies only to pools that are updated in place"
	m := check.Value(w.MachineControllerManagerSettings)
	rolls := w.UpdateStrategy == nil || *w.UpdateStrategy == core.AutoRollingUpdate
	return slices.Concat(
		check.DurationAtLeast(m.MachineDrainTimeout, 0, at.Child("machineDrainTimeout")),
		check.DurationAtLeast(m.MachineHealthTimeout, 0, at.Child("machineHealthTimeout")),
		check.DurationAtLeast(m.MachineCreationTimeout, 0, at.Child("machineCreationTimeout")),
		check.DurationAtLeast(m.MachinePreserveTimeout, 0, at.Child("machinePreserveTimeout")),
		check.AtLeast(m.MaxEvictRetries, 0, at.Child("maxEvictRetries")),
		check.Optional(m.AutoPreserveFailedMachineMax, at.Child("autoPreserveFailedMachineMax"), preservedMachines(w)),
		check.ForbiddenIf(rolls && m.MachineInPlaceUpdateTimeout != nil, at.Child("inPlaceUpdateTimeout"), onlyInPlace),
		check.ForbiddenIf(rolls && check.Value(m.DisableHealthTimeout), at.Child("disableHealthTimeout"), onlyInPlace),
	)
}

// preservedMachines checks how many failed machines a pool keeps. They count towards its maximum.
func preservedMachines(w core.Worker) func(int32, *field.Path) field.ErrorList {
	most, why := w.Maximum, "the pool's maximum"
	if hostsSystemComponents(w) {
		most, why = w.Maximum-1, "which leaves one machine for system components"
	}
	return func(n int32, at *field.Path) field.ErrorList {
		return check.InvalidIf(n < 0 || n > most, at, n, fmt.Sprintf("must be from 0 to %d, %s", most, why))
	}
}

func autoscaler(o core.ClusterAutoscalerOptions, at *field.Path) field.ErrorList {
	return slices.Concat(
		check.Between(o.ScaleDownUtilizationThreshold, 0, 1, at.Child("scaleDownUtilizationThreshold")),
		check.Between(o.ScaleDownGpuUtilizationThreshold, 0, 1, at.Child("scaleDownGpuUtilizationThreshold")),
		check.DurationAtLeast(o.ScaleDownUnneededTime, 0, at.Child("scaleDownUnneededTime")),
		check.DurationAtLeast(o.ScaleDownUnreadyTime, 0, at.Child("scaleDownUnreadyTime")),
		check.DurationAtLeast(o.MaxNodeProvisionTime, 0, at.Child("maxNodeProvisionTime")),
	)
}

func names[T any](items []T, nameOf func(T) string) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = nameOf(item)
	}
	return all
}
