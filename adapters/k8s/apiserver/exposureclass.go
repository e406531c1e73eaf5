package apiserver

import (
	"context"
	"fmt"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

// maxHandlerName leaves room for the rest of the name of the namespace that Gardener gives each handler.
const maxHandlerName = 34

var (
	handlerPath       = field.NewPath("handler")
	schedulingPath    = field.NewPath("scheduling")
	exposureClassPath = specPath.Child("exposureClassName")
)

var exposureClasses = row[*core.ExposureClass]{
	plural: "exposureclasses", shortNames: []string{"expclass", "expcls"}, versions: inCore,
	about: "An ExposureClass names a way to expose a Shoot's API server.",
	columns: []column[*core.ExposureClass]{
		{name: "Handler", cell: func(c *core.ExposureClass) string { return c.Handler }},
	},
	validate: validateExposureClass,
}

// validateExposureClass lets nothing but the metadata change, because Shoots take their copy of it only once.
func validateExposureClass(c, old *core.ExposureClass) field.ErrorList {
	if old != nil {
		return slices.Concat(
			check.Immutable(c.Handler, old.Handler, handlerPath),
			check.Immutable(c.Scheduling, old.Scheduling, schedulingPath),
		)
	}
	scheduling := value(c.Scheduling)
	tooLong := fmt.Sprintf("may have at most %d characters", maxHandlerName)
	return slices.Concat(
		validateLabelName(c.Name),
		check.Text(c.Handler, validation.IsDNS1123Label, handlerPath),
		check.InvalidIf(len(c.Handler) > maxHandlerName, handlerPath, c.Handler, tooLong),
		check.Selector(new(value(scheduling.SeedSelector).LabelSelector), schedulingPath.Child("seedSelector")),
		validateTolerations(scheduling.Tolerations, schedulingPath.Child("tolerations")),
	)
}

// defaultFromExposureClass confines a new Shoot to the Seeds of its class. What the Shoot already has of the class is
// no conflict, so an exported Shoot can be created again.
func (a *admitter) defaultFromExposureClass(ctx context.Context, s *core.Shoot) error {
	name := value(s.Spec.ExposureClassName)
	if name == "" {
		return nil
	}
	class, err := get[*core.ExposureClass](ctx, a.stores, "", name)
	if err != nil {
		return client.IgnoreNotFound(err) // checkShootExposureClass reports a missing class.
	}
	scheduling := value(class.Scheduling.DeepCopy())
	conflicts := slices.Concat(addSeedSelector(s, scheduling.SeedSelector), addTolerations(s, scheduling.Tolerations))
	if len(conflicts) > 0 {
		return apierrors.NewInvalid(core.Kind("Shoot"), s.Name, conflicts)
	}
	return nil
}

func addSeedSelector(s *core.Shoot, ofClass *core.SeedSelector) field.ErrorList {
	if ofClass == nil {
		return nil
	}
	own := value(s.Spec.SeedSelector)
	if labels.Conflicts(own.MatchLabels, ofClass.MatchLabels) {
		why := "conflicts with the ExposureClass, which asks for " + labels.Set(ofClass.MatchLabels).String()
		return check.Invalid(seedSelectorPath.Child("matchLabels"), labels.Set(own.MatchLabels).String(), []string{why})
	}
	own.MatchLabels = labels.Merge(own.MatchLabels, ofClass.MatchLabels)
	for _, expression := range ofClass.MatchExpressions {
		if !containsSame(own.MatchExpressions, expression) {
			own.MatchExpressions = append(own.MatchExpressions, expression)
		}
	}
	own.ProviderTypes = sets.List(sets.New(own.ProviderTypes...).Insert(ofClass.ProviderTypes...))
	s.Spec.SeedSelector = &own
	return nil
}

func addTolerations(s *core.Shoot, ofClass []core.Toleration) field.ErrorList {
	var conflicts field.ErrorList
	own := s.Spec.Tolerations
	for _, t := range ofClass {
		i := slices.IndexFunc(own, func(other core.Toleration) bool { return other.Key == t.Key })
		if i < 0 {
			s.Spec.Tolerations = append(s.Spec.Tolerations, t)
		} else if !containsSame(own, t) {
			const why = "the ExposureClass tolerates this key with another value; leave it out"
			conflicts = append(conflicts, field.Invalid(specPath.Child("tolerations").Index(i), t.Key, why))
		}
	}
	return conflicts
}

func containsSame[T any](items []T, wanted T) bool {
	return slices.ContainsFunc(items, func(item T) bool { return same(item, wanted) })
}

func (r *review) checkShootExposureClass(ctx context.Context, s *core.Shoot, was core.ShootSpec) {
	name := s.Spec.ExposureClassName
	if name == nil || same(name, was.ExposureClassName) || !r.requireName(exposureClassPath, *name) {
		return
	}
	class, err := get[*core.ExposureClass](ctx, r.stores, "", *name)
	if r.requireFound(exposureClassPath, *name, err) && class.DeletionTimestamp != nil {
		r.forbid(exposureClassPath, "the ExposureClass is being deleted")
	}
}
