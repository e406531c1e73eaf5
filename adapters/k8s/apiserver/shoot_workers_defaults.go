package apiserver

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// defaultMachines completes each pool's architecture, image and Kubernetes version, and what kubelets reserve. It
// prefers what a pool has, so that applying the same manifest again replaces no machine.
func (a *admitter) defaultMachines(ctx context.Context, s, old *core.Shoot) error {
	pools, was := s.Spec.Provider.Workers, value(old).Spec
	if len(pools) == 0 {
		return nil
	}
	defaultReservations(&s.Spec.Kubernetes, old)
	if value(s.Spec.CloudProfile).Name == "" || same(pools, was.Provider.Workers) {
		return nil
	}
	// Without its profile, a pool can still keep what it has. checkShootProfile reports it if that is not enough.
	profile, err := a.profileOf(ctx, s)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	for i, w := range pools {
		before := object.First(was.Provider.Workers, func(stored core.Worker) bool { return stored.Name == w.Name })
		if !same(w.Machine, before.Machine) {
			defaultArchitecture(&pools[i].Machine, before.Machine, profile)
			defaultImage(&pools[i].Machine, before.Machine.Image, profile)
		}
		if version := value(w.Kubernetes).Version; version != nil {
			wanted := cmp.Or(*version, s.Spec.Kubernetes.Version)
			*version = wholeVersion(wanted, value(value(before.Kubernetes).Version), shootspec.Offers(profile))
		}
	}
	return nil
}

// defaultReservations leaves alone what a stored Shoot has, since a change of kubeReserved replaces every machine.
func defaultReservations(k *core.Kubernetes, old *core.Shoot) {
	kubelet := value(k.Kubelet)
	if old != nil && same(kubelet.KubeReserved, value(old.Spec.Kubernetes.Kubelet).KubeReserved) {
		return
	}
	reserved := value(kubelet.KubeReserved)
	reserved.CPU = cmp.Or(reserved.CPU, new(apiresource.MustParse("80m")))
	reserved.Memory = cmp.Or(reserved.Memory, new(apiresource.MustParse("1Gi")))
	reserved.PID = cmp.Or(reserved.PID, new(apiresource.MustParse("20k")))
	kubelet.KubeReserved = &reserved
	k.Kubelet = &kubelet
}

func defaultArchitecture(m *core.Machine, was core.Machine, profile gardenv1beta1.CloudProfileSpec) {
	if m.Architecture != nil {
		return
	}
	machineType := shootspec.MachineType(profile, m.Type)
	architecture := machineType.GetArchitecture(profile.MachineCapabilities)
	if m.Type == was.Type {
		architecture = cmp.Or(value(was.Architecture), architecture)
	}
	m.Architecture = new(cmp.Or(architecture, constants.ArchitectureAMD64))
}

func defaultImage(m *core.Machine, was *core.ShootMachineImage, profile gardenv1beta1.CloudProfileSpec) {
	if m.Image != nil && m.Image.Name == "" { // Validation asks for the name.
		return
	}
	image, before := value(cmp.Or(m.Image, was)), value(was)
	m.Image = &image
	image.Name = cmp.Or(image.Name, firstImage(profile, *m.Architecture))
	isOffered := slices.ContainsFunc(shootspec.AllImageOffers(profile, image.Name), func(o shoot.Offer) bool {
		return o.Version == image.Version
	})
	if isOffered { // Some images have versions of two parts, such as 24.04.
		return
	}
	if image.Name != before.Name {
		before.Version = ""
	}
	machine := gardenv1beta1.Machine{Type: m.Type, Architecture: m.Architecture}
	offers := shootspec.BootableImageOffers(profile, image.Name, machine)
	image.Version = wholeVersion(image.Version, before.Version, offers)
}

// firstImage returns the profile's default image. As in Gardener, only a profile with machineCapabilities passes
// over the images that lack the architecture.
func firstImage(profile gardenv1beta1.CloudProfileSpec, architecture string) string {
	isBuilt := func(v gardenv1beta1.MachineImageVersion) bool {
		return slices.Contains(shootspec.ImageArchitectures(profile, v), architecture)
	}
	var first string
	for _, image := range profile.MachineImages {
		if len(profile.MachineCapabilities) == 0 || slices.ContainsFunc(image.Versions, isBuilt) {
			return image.Name
		}
		first = cmp.Or(first, image.Name)
	}
	return first
}

func isWhole(version string) bool { return strings.Count(version, ".") >= 2 }

// wholeVersion turns "" or "1.37" into the current version, if that matches, and otherwise into the newest match.
// Without a match it returns what it was given.
func wholeVersion(given, current string, offers shoot.Offers) string {
	if isWhole(given) {
		return given
	}
	if current != "" && (current == given || completes(current, given)) {
		return current
	}
	return cmp.Or(newestCompletion(offers, given), given)
}
