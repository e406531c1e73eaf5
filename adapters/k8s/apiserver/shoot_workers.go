package apiserver

import (
	"cmp"
	"context"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/poolcheck"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

const (
	maxPoolName = 15
	maxPools    = 100
)

var workersPath = specPath.Child("provider", "workers")

// validateWorkers checks a Shoot's pools and kubelets by themselves.
func validateWorkers(s *core.Shoot) field.ErrorList { return poolcheck.Spec(s.Spec) }

// validateWorkersChange checks what a write does to the pools and kubelets. On creation, old is nil.
func validateWorkersChange(s, old *core.Shoot) field.ErrorList {
	return poolcheck.Change(s.Spec, value(old).Spec)
}

// validateExtensionInputs checks the fields that become the names and labels of the Shoot's extension objects.
func validateExtensionInputs(s *core.Shoot) field.ErrorList {
	workers, extensions := s.Spec.Provider.Workers, specPath.Child("extensions")
	if len(workers) > maxPools {
		return field.ErrorList{field.TooMany(workersPath, len(workers), maxPools)}
	}
	errs := slices.Concat(
		check.Unique(workers, workersPath, func(w core.Worker) string { return w.Name }),
		check.Unique(s.Spec.Extensions, extensions, func(e core.Extension) string { return e.Type }),
	)
	for i, e := range s.Spec.Extensions {
		errs = append(errs, check.Text(e.Type, isTypeName, extensions.Index(i).Child("type"))...)
	}
	if domain := value(s.Spec.DNS).Domain; domain != nil {
		errs = append(errs, check.Text(*domain, validation.IsDNS1123Subdomain, specPath.Child("dns", "domain"))...)
	}
	if len(workers) > 0 {
		networkType := value(value(s.Spec.Networking).Type)
		errs = append(errs, check.Text(networkType, validation.IsValidLabelValue, networkingPath.Child("type"))...)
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
	errs := slices.Concat(
		check.Text(w.Name, validation.IsDNS1123Label, at.Child("name")),
		check.Unique(value(w.CRI).ContainerRuntimes, runtimes, func(r core.ContainerRuntime) string { return r.Type }),
	)
	if len(w.Name) > maxPoolName {
		errs = append(errs, field.TooLong(at.Child("name"), w.Name, maxPoolName))
	}
	if w.Minimum < 0 || w.Maximum < w.Minimum {
		const why = "must be at least the minimum, which must not be negative"
		errs = append(errs, field.Invalid(at.Child("maximum"), w.Maximum, why))
	}
	for i, r := range value(w.CRI).ContainerRuntimes {
		errs = append(errs, check.Text(r.Type, isTypeName, runtimes.Index(i).Child("type"))...)
	}
	return errs
}

// defaultMachines gives each pool an architecture, an image and that image's whole version.
func (a *admitter) defaultMachines(ctx context.Context, s, old *core.Shoot) error {
	if len(s.Spec.Provider.Workers) == 0 || value(s.Spec.CloudProfile).Name == "" || old != nil && sameSpec(s, old) {
		return nil
	}
	profile, err := a.profileOf(ctx, s)
	if err != nil {
		return client.IgnoreNotFound(err) // checkShootProfile reports a missing profile.
	}
	for i := range s.Spec.Provider.Workers {
		w := &s.Spec.Provider.Workers[i]
		defaultMachine(&w.Machine, poolNamed(value(old).Spec, w.Name).Machine, profile)
	}
	return nil
}

func poolNamed(spec core.ShootSpec, name string) core.Worker {
	return object.First(spec.Provider.Workers, func(w core.Worker) bool { return w.Name == name })
}

// defaultMachine prefers the image that the pool has, so that applying the same manifest again replaces no machine.
func defaultMachine(m *core.Machine, was core.Machine, profile gardenv1beta1.CloudProfileSpec) {
	machineType := object.First(profile.MachineTypes, func(t gardenv1beta1.MachineType) bool { return t.Name == m.Type })
	architecture := machineType.GetArchitecture(profile.MachineCapabilities)
	m.Architecture = new(cmp.Or(value(m.Architecture), architecture, constants.ArchitectureAMD64))

	image, before := value(m.Image), value(was.Image)
	image.Name = cmp.Or(image.Name, before.Name)
	if image.Name == "" && len(profile.MachineImages) > 0 {
		image.Name = profile.MachineImages[0].Name
	}
	offers := imageOffers(profile, image.Name, *m.Architecture)
	switch {
	case slices.Contains(allVersions(offers), image.Version):
	case before.Name == image.Name && before.Version != "" && completes(before.Version, image.Version):
		image.Version = before.Version
	default:
		image.Version = cmp.Or(newestCompletion(offers, image.Version), image.Version)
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

// validateMachines requires the CloudProfile to offer each pool's machine type and image.
func validateMachines(
	workers []core.Worker,
	was core.ShootSpec,
	profile gardenv1beta1.CloudProfileSpec,
) field.ErrorList {
	machineTypes := convert(profile.MachineTypes, func(t gardenv1beta1.MachineType) string { return t.Name })
	var errs field.ErrorList
	for i, w := range workers {
		at := workersPath.Index(i).Child("machine")
		errs = slices.Concat(errs,
			check.OneOf(w.Machine.Type, at.Child("type"), machineTypes...),
			validateImage(w.Machine, poolNamed(was, w.Name).Machine, profile, at.Child("image")),
		)
	}
	return errs
}

// validateImage also accepts the image that the pool has already, and one that brings its own providerConfig.
func validateImage(m, was core.Machine, profile gardenv1beta1.CloudProfileSpec, at *field.Path) field.ErrorList {
	image, before := value(m.Image), value(was.Image)
	unchanged := image.Name == before.Name && image.Version == before.Version
	if image.Name != "" && (unchanged || image.ProviderConfig != nil) {
		return nil
	}
	images := convert(profile.MachineImages, func(i gardenv1beta1.MachineImage) string { return i.Name })
	if errs := check.OneOf(image.Name, at.Child("name"), images...); len(errs) > 0 {
		return errs
	}
	offers := imageOffers(profile, image.Name, value(m.Architecture))
	return check.OneOf(image.Version, at.Child("version"), usableVersions(offers)...)
}
