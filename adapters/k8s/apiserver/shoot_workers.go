package apiserver

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

const (
	maxPoolName = 15
	maxPools    = 100
)

var workersPath = specPath.Child("provider", "workers")

// validateOrders checks what becomes the names and labels of extension objects.
func validateOrders(s *core.Shoot) field.ErrorList {
	workers, extensions := s.Spec.Provider.Workers, specPath.Child("extensions")
	if len(workers) > maxPools {
		return field.ErrorList{field.TooMany(workersPath, len(workers), maxPools)}
	}
	errs := slices.Concat(
		unique(workers, workersPath, func(w core.Worker) string { return w.Name }),
		unique(s.Spec.Extensions, extensions, func(e core.Extension) string { return e.Type }),
	)
	for i, e := range s.Spec.Extensions {
		errs = append(errs, validateName(e.Type, isTypeName, extensions.Index(i).Child("type"))...)
	}
	if domain := value(s.Spec.DNS).Domain; domain != nil {
		errs = append(errs, validateName(*domain, validation.IsDNS1123Subdomain, specPath.Child("dns", "domain"))...)
	}
	if len(workers) > 0 {
		errs = append(errs, validateName(value(value(s.Spec.Networking).Type), validation.IsValidLabelValue, networkingPath.Child("type"))...)
	}
	for i, w := range workers {
		errs = append(errs, validatePool(w, workersPath.Index(i))...)
	}
	return errs
}

func isTypeName(text string) []string {
	return append(validation.IsDNS1123Subdomain(text), validation.IsValidLabelValue(text)...)
}

func validatePool(w core.Worker, at *field.Path) field.ErrorList {
	runtimes := at.Child("cri", "containerRuntimes")
	errs := slices.Concat(validateName(w.Name, validation.IsDNS1123Label, at.Child("name")),
		unique(value(w.CRI).ContainerRuntimes, runtimes, func(r core.ContainerRuntime) string { return r.Type }))
	if len(w.Name) > maxPoolName {
		errs = append(errs, field.TooLong(at.Child("name"), w.Name, maxPoolName))
	}
	if w.Minimum < 0 || w.Maximum < w.Minimum {
		errs = append(errs, field.Invalid(at.Child("maximum"), w.Maximum, "must be at least the minimum, which must not be negative"))
	}
	for i, r := range value(w.CRI).ContainerRuntimes {
		errs = append(errs, validateName(r.Type, isTypeName, runtimes.Index(i).Child("type"))...)
	}
	return errs
}

// completeMachines gives each pool an architecture, an image and that image's whole version.
func (a *admitter) completeMachines(ctx context.Context, s, old *core.Shoot) error {
	if len(s.Spec.Provider.Workers) == 0 || value(s.Spec.CloudProfile).Name == "" || old != nil && sameSpec(s, old) {
		return nil
	}
	profile, err := a.profileOf(ctx, s)
	if err != nil {
		return client.IgnoreNotFound(err) // Validation names the missing profile.
	}
	for i := range s.Spec.Provider.Workers {
		w := &s.Spec.Provider.Workers[i]
		completeMachine(&w.Machine, poolNamed(value(old).Spec, w.Name).Machine, profile)
	}
	return nil
}

func poolNamed(spec core.ShootSpec, name string) core.Worker {
	return object.First(spec.Provider.Workers, func(w core.Worker) bool { return w.Name == name })
}

// completeMachine keeps what the pool has, so that applying the same manifest again replaces no machine.
func completeMachine(m *core.Machine, was core.Machine, profile gardenv1beta1.CloudProfileSpec) {
	machineType := object.First(profile.MachineTypes, func(t gardenv1beta1.MachineType) bool { return t.Name == m.Type })
	m.Architecture = new(cmp.Or(value(m.Architecture), machineType.GetArchitecture(profile.MachineCapabilities), constants.ArchitectureAMD64))
	image, before := value(m.Image), value(was.Image)
	if image.Name = cmp.Or(image.Name, before.Name); image.Name == "" && len(profile.MachineImages) > 0 {
		image.Name = profile.MachineImages[0].Name
	}
	offers := imageOffers(profile, image.Name, *m.Architecture)
	matches := func(version string) bool { return image.Version == "" || strings.HasPrefix(version, image.Version+".") }
	switch {
	case slices.ContainsFunc(offers, func(o shoot.Offer) bool { return o.Version == image.Version }):
	case before.Name == image.Name && before.Version != "" && matches(before.Version):
		image.Version = before.Version
	default:
		image.Version = cmp.Or(offers.Newest(func(v *semver.Version) bool { return matches(v.Original()) }, time.Now(), shoot.Supported, shoot.Deprecated), image.Version)
	}
	m.Image = &image
}

func imageOffers(profile gardenv1beta1.CloudProfileSpec, name, architecture string) shoot.Offers {
	var versions []gardenv1beta1.ExpirableVersion
	for _, image := range profile.MachineImages {
		for _, v := range image.Versions {
			if image.Name == name && (len(v.Architectures) == 0 || slices.Contains(v.Architectures, architecture)) {
				versions = append(versions, v.ExpirableVersion)
			}
		}
	}
	return shootspec.Classified(versions)
}

func validateMachines(workers []core.Worker, was core.ShootSpec, profile gardenv1beta1.CloudProfileSpec) field.ErrorList {
	var errs field.ErrorList
	for i, w := range workers {
		at, image, before := workersPath.Index(i).Child("machine"), value(w.Machine.Image), value(poolNamed(was, w.Name).Machine.Image)
		errs = append(errs, oneOf(w.Machine.Type, at.Child("type"), convert(profile.MachineTypes, func(t gardenv1beta1.MachineType) string { return t.Name })...)...)
		unknown := oneOf(image.Name, at.Child("image", "name"), convert(profile.MachineImages, func(i gardenv1beta1.MachineImage) string { return i.Name })...)
		switch {
		case image.Name != "" && (image.ProviderConfig != nil || image.Name == before.Name && image.Version == before.Version):
		case len(unknown) > 0:
			errs = append(errs, unknown...)
		default:
			errs = append(errs, oneOf(image.Version, at.Child("image", "version"), usable(imageOffers(profile, image.Name, value(w.Machine.Architecture)))...)...)
		}
	}
	return errs
}
