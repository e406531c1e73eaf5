package poolcheck

import (
	"fmt"
	"slices"
	"strings"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

func imageOf(w gardenv1beta1.Worker) (name, version string) {
	image := check.Value(w.Machine.Image)
	return image.Name, check.Value(image.Version)
}

func (p poolRequest) image() field.ErrorList {
	at := p.at.Child("machine", "image")
	name, version := imageOf(p.is)
	problems := p.imageProblems()
	if len(problems) == 0 {
		return nil
	}
	images := names(p.Profile.MachineImages, func(i gardenv1beta1.MachineImage) string { return i.Name })
	if errs := check.OneOf(name, at.Child("name"), images...); len(errs) > 0 {
		return errs
	}
	choices := p.suitableVersions(name)
	if len(choices) == 0 {
		for _, other := range images {
			choices = append(choices, names(p.suitableVersions(other), func(v string) string { return other + " " + v })...)
		}
	}
	why := strings.Join(problems, ", and ") + "; " + alternatives(choices)
	return field.ErrorList{field.Invalid(at.Child("version"), version, why)}
}

func (p poolRequest) suitableVersions(image string) []string {
	return Usable(shootspec.ImageOffers(p.Profile, image, p.is, kubeletVersion(p.is, p.Spec)), p.Now)
}

// imageProblems says what is wrong with the pool's image, but for what was wrong with the same image before.
func (p poolRequest) imageProblems() []string {
	name, version := imageOf(p.is)
	oldName, oldVersion := imageOf(p.was)
	isKept := !p.isNew() && name == oldName && version == oldVersion
	architecture := check.Value(p.is.Machine.Architecture)
	offered := object.First(shootspec.ImageVersions(p.Profile, name), func(v gardenv1beta1.MachineImageVersion) bool {
		return v.Version == version
	})
	switch {
	case offered.Version != "":
	case isKept && architecture == check.Value(p.was.Machine.Architecture):
		return nil
	default:
		const problem = "image %q has no matching version for machine type %q and the architecture %s"
		return []string{fmt.Sprintf(problem, name, p.is.Machine.Type, architecture)}
	}
	problems := shootspec.ImageMisfits(p.Profile, offered, p.is, kubeletVersion(p.is, p.Spec))
	if isKept {
		known := shootspec.ImageMisfits(p.Profile, offered, p.was, kubeletVersion(p.was, p.Old))
		problems = slices.DeleteFunc(problems, func(problem string) bool { return slices.Contains(known, problem) })
	} else {
		problems = append(problems, p.lifecycleProblems(name, version, oldVersion)...)
	}
	return names(problems, func(problem string) string { return "it " + problem })
}

// lifecycleProblems lets a pool move up to an expired version, because a forced update may have to pass through one.
func (p poolRequest) lifecycleProblems(image, version, oldVersion string) []string {
	class := shootspec.AllImageOffers(p.Profile, image).ClassOf(version, p.Now)
	switch {
	case class == shoot.Unavailable:
		return []string{"is not available yet"}
	case class == shoot.Expired && (p.isNew() || isOlder(version, oldVersion)):
		return []string{"has expired"}
	}
	return nil
}
