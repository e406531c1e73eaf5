package poolcheck

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
)

// poolRequest is the part of a Request that is about one pool.
type poolRequest struct {
	Request
	// was is empty for a new pool.
	is, was gardenv1beta1.Worker
	at      *field.Path
}

func (r Request) pool(w gardenv1beta1.Worker, at *field.Path) field.ErrorList {
	was := object.First(r.Old.Provider.Workers, func(old gardenv1beta1.Worker) bool { return old.Name == w.Name })
	p := poolRequest{Request: r, is: w, was: was, at: at}
	machineErrs := p.machineType()
	if len(machineErrs) == 0 { // Which images would do depends on the machine type.
		machineErrs = p.image()
	}
	zones := names(r.region().Zones, func(z gardenv1beta1.AvailabilityZone) string { return z.Name })
	return slices.Concat(
		addedOneOf(w.Zones, was.Zones, at.Child("zones"), zones),
		machineErrs,
		p.volumeType(),
		p.volumeSize(),
		p.reservations(),
		p.kubernetesVersion(),
	)
}

func (p poolRequest) isNew() bool { return p.was.Name == "" }

func kubeletVersion(w gardenv1beta1.Worker, of gardenv1beta1.ShootSpec) string {
	return cmp.Or(check.Value(check.Value(w.Kubernetes).Version), of.Kubernetes.Version)
}

func (p poolRequest) kubernetesVersion() field.ErrorList {
	return check.Optional(check.Value(p.is.Kubernetes).Version, p.at.Child("kubernetes", "version"),
		func(version string, at *field.Path) field.ErrorList {
			return p.version(version, kubeletVersion(p.was, p.Old), p.isNew(), at)
		})
}

// option is a machine type or a volume type, with the reason why the pool cannot have it, if there is one.
type option struct{ name, obstacle string }

// choose requires the name to be that of an option without an obstacle.
func choose(name string, options []option, at *field.Path) field.ErrorList {
	var open []string
	for _, o := range options {
		if o.obstacle == "" {
			open = append(open, o.name)
		}
	}
	chosen := object.First(options, func(o option) bool { return o.name == name })
	if chosen.obstacle != "" {
		return field.ErrorList{field.Invalid(at, name, chosen.obstacle+"; "+alternatives(open))}
	}
	return check.OneOf(name, at, open...)
}

func alternatives(choices []string) string {
	if len(choices) == 0 {
		return "the CloudProfile has no other that suits the pool"
	}
	return "these suit the pool: " + strings.Join(names(choices, strconv.Quote), ", ")
}

// obstacle says why a type is not to be had in the pool's zones, or returns "".
func (p poolRequest) obstacle(usable *bool, isMissingIn func(gardenv1beta1.AvailabilityZone) bool) string {
	if usable != nil && !*usable {
		return "the CloudProfile marks it as not usable"
	}
	for _, zone := range p.region().Zones {
		if slices.Contains(p.is.Zones, zone.Name) && isMissingIn(zone) {
			return "it is unavailable in zone " + zone.Name
		}
	}
	return ""
}

func (p poolRequest) machineType() field.ErrorList {
	architecture := check.Value(p.is.Machine.Architecture)
	if p.is.Machine.Type == p.was.Machine.Type && architecture == check.Value(p.was.Machine.Architecture) {
		return nil
	}
	var options []option
	for _, t := range p.Profile.MachineTypes {
		obstacle := p.obstacle(t.Usable, func(z gardenv1beta1.AvailabilityZone) bool {
			return slices.Contains(z.UnavailableMachineTypes, t.Name)
		})
		own := cmp.Or(t.GetArchitecture(p.Profile.MachineCapabilities), constants.ArchitectureAMD64)
		if own != architecture {
			obstacle = fmt.Sprintf("its architecture is %s, and the pool's is %s", own, architecture)
		}
		options = append(options, option{t.Name, obstacle})
	}
	return choose(p.is.Machine.Type, options, p.at.Child("machine", "type"))
}

func (p poolRequest) volumeType() field.ErrorList {
	name := check.Value(p.is.Volume).Type
	if name == nil || check.Same(name, check.Value(p.was.Volume).Type) {
		return nil
	}
	var options []option
	for _, t := range p.Profile.VolumeTypes {
		options = append(options, option{t.Name, p.obstacle(t.Usable, func(z gardenv1beta1.AvailabilityZone) bool {
			return slices.Contains(z.UnavailableVolumeTypes, t.Name)
		})})
	}
	return choose(*name, options, p.at.Child("volume", "type"))
}

// volumeSize applies the minimum of the volume's type, and that of a machine type which brings such storage.
func (p poolRequest) volumeSize() field.ErrorList {
	volume, before := check.Value(p.is.Volume), check.Value(p.was.Volume)
	isUnchanged := volume.VolumeSize == before.VolumeSize && check.Same(volume.Type, before.Type) &&
		p.is.Machine.Type == p.was.Machine.Type
	size, err := resource.ParseQuantity(volume.VolumeSize)
	if volume.Type == nil || isUnchanged || err != nil {
		return nil
	}
	least := object.First(p.Profile.VolumeTypes, func(t gardenv1beta1.VolumeType) bool {
		return t.Name == *volume.Type
	}).MinSize
	storage := check.Value(shootspec.MachineType(p.Profile, p.is.Machine.Type).Storage)
	if storage.Type == *volume.Type && isLess(least, storage.MinSize) {
		least = storage.MinSize
	}
	if !isLess(&size, least) {
		return nil
	}
	why := fmt.Sprintf("must be at least %s for the type %q", least, *volume.Type)
	return field.ErrorList{field.Invalid(p.at.Child("volume", "size"), volume.VolumeSize, why)}
}

// isLess takes nil for 0. It compares approximately, because Quantity.Cmp takes minutes for one like 1e999999999.
func isLess(a, b *resource.Quantity) bool {
	x, y := check.Value(a), check.Value(b)
	return x.AsApproximateFloat64() < y.AsApproximateFloat64()
}

// reservedBy returns what a pool's kubelets keep for themselves. As in Gardener, the Shoot's settings are held against
// a pool only if that has the field kubernetes. So the default of 1Gi does not rule out small machines.
func reservedBy(w gardenv1beta1.Worker, of gardenv1beta1.ShootSpec) gardenv1beta1.KubeletConfigReserved {
	if w.Kubernetes == nil {
		return gardenv1beta1.KubeletConfigReserved{}
	}
	return check.Value(check.Value(cmp.Or(w.Kubernetes.Kubelet, of.Kubernetes.Kubelet)).KubeReserved)
}

func (p poolRequest) reservations() field.ErrorList {
	machine := shootspec.MachineType(p.Profile, p.is.Machine.Type)
	at := kubeletPath.Child("kubeReserved")
	if check.Value(p.is.Kubernetes).Kubelet != nil {
		at = p.at.Child("kubernetes", "kubelet", "kubeReserved")
	}
	leavesRoom := func(name string, wanted, before *resource.Quantity, capacity resource.Quantity) field.ErrorList {
		isNoWorse := p.is.Machine.Type == p.was.Machine.Type && !isLess(before, wanted)
		if wanted == nil || machine.Name == "" || isNoWorse || isLess(wanted, &capacity) {
			return nil
		}
		why := fmt.Sprintf("must be less than the %s that machine type %q has", &capacity, machine.Name)
		return field.ErrorList{field.Invalid(at.Child(name), wanted.String(), why)}
	}
	wanted, before := reservedBy(p.is, p.Spec), reservedBy(p.was, p.Old)
	return slices.Concat(
		leavesRoom("cpu", wanted.CPU, before.CPU, machine.CPU),
		leavesRoom("memory", wanted.Memory, before.Memory, machine.Memory),
	)
}
