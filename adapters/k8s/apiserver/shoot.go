package apiserver

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

func prepareShoot(s, old *core.Shoot) {
	labelSeed(s)
	stampHibernation(s, value(old))
	addTasks(s, old)
	if old != nil && (takeOperation(s, old) || forced(s) && !forced(old)) {
		s.Generation = old.Generation + 1
	}
}

// takeOperation removes "reconcile" or "retry" from the annotation if it applies, and reports whether it did.
func takeOperation(s, old *core.Shoot) bool {
	if old.Status.LastOperation == nil {
		return false
	}
	asked := shootspec.Operations(s.Annotations[constants.GardenerOperation])
	left := slices.DeleteFunc(slices.Clone(asked), func(operation string) bool {
		if old.Status.LastOperation.State == core.LastOperationStateFailed {
			return operation == constants.ShootOperationRetry && len(asked) == 1
		}
		return operation == constants.GardenerOperationReconcile
	})
	if len(left) == len(asked) {
		return false
	}
	if s.Annotations[constants.GardenerOperation] = strings.Join(left, ";"); len(left) == 0 {
		delete(s.Annotations, constants.GardenerOperation)
	}
	return true
}

// addTasks asks for the costly work that an ordinary reconciliation skips.
func addTasks(s, old *core.Shoot) {
	was := value(old).Spec
	all := old == nil || hibernating(old) && !hibernating(s)
	var due []shoot.Task
	if all || !equality.Semantic.DeepEqual(s.Spec.Provider.InfrastructureConfig, was.Provider.InfrastructureConfig) ||
		!equality.Semantic.DeepEqual(s.Spec.Provider.WorkersSettings, was.Provider.WorkersSettings) {
		due = append(due, shoot.InfrastructureTask)
	}
	if all || !equality.Semantic.DeepEqual(s.Spec.DNS, was.DNS) {
		due = append(due, shoot.DNSTasks()...)
	}
	if len(due) > 0 {
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, constants.ShootTasks, shootspec.WithTasks(s.Annotations[constants.ShootTasks], due...))
	}
}

// stampHibernation lets schedules tell whether a person has decided after them.
func stampHibernation(s *core.Shoot, old core.Shoot) {
	stamp, stamped := old.Annotations[shootspec.HibernationChanged]
	if !equality.Semantic.DeepEqual(s.Spec.Hibernation, old.Spec.Hibernation) {
		stamp, stamped = time.Now().UTC().Format(time.RFC3339Nano), true
	}
	setAnnotation(s, shootspec.HibernationChanged, stamp, stamped)
}

// setAnnotation sets or removes an annotation that is not the caller's to choose.
func setAnnotation(s *core.Shoot, key, value string, present bool) {
	if delete(s.Annotations, key); present {
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, key, value)
	}
}

// confined is true for an edit that is to wait for the maintenance window.
func confined(s, old *core.Shoot) bool {
	return value(value(s.Spec.Maintenance).ConfineSpecUpdateRollout) && hibernating(s) == hibernating(old) && value(s.Spec.SeedName) == value(old.Spec.SeedName)
}

func hibernating(s *core.Shoot) bool { return value(value(value(s).Spec.Hibernation).Enabled) }

func forced(s *core.Shoot) bool {
	return object.Truthy(value(s).Annotations[constants.AnnotationConfirmationForceDeletion])
}

// labelSeed lets a Seed's controllers select their Shoots.
func labelSeed(s *core.Shoot) {
	maps.DeleteFunc(s.Labels, func(label, _ string) bool { return strings.HasPrefix(label, constants.LabelPrefixSeedName) })
	if s.Spec.SeedName != nil {
		metav1.SetMetaDataLabel(&s.ObjectMeta, constants.LabelPrefixSeedName+*s.Spec.SeedName, "true")
	}
}

// bindShoot is what a write to shoots/binding may change: the Seed, and the ranges and the domain that come with it.
func bindShoot(to, from apiObject) {
	s, bound := to.(*core.Shoot), from.(*core.Shoot)
	if value(s.Spec.SeedName) != value(bound.Spec.SeedName) {
		s.Spec.SeedName = bound.Spec.SeedName
		fillRanges(s, core.ShootNetworks{Pods: value(bound.Spec.Networking).Pods, Services: value(bound.Spec.Networking).Services})
		fillDomain(s, value(bound.Spec.DNS).Domain)
		s.Generation++
		labelSeed(s)
	}
}

func fillRanges(s *core.Shoot, defaults core.ShootNetworks) {
	if networking := s.Spec.Networking; networking != nil {
		networking.Services = cmp.Or(networking.Services, defaults.Services)
		if len(s.Spec.Provider.Workers) > 0 {
			networking.Pods = cmp.Or(networking.Pods, defaults.Pods)
		}
	}
}

func fillDomain(s *core.Shoot, domain *string) {
	if domain != nil && value(s.Spec.DNS).Domain == nil {
		s.Spec.DNS = &core.DNS{Domain: domain, Providers: value(s.Spec.DNS).Providers}
	}
}

// external returns a copy in the version that clients and shootspec speak.
func external(s *core.Shoot) *gardenv1beta1.Shoot {
	converted := &gardenv1beta1.Shoot{}
	utilruntime.Must(gardenv1beta1.Convert_core_Shoot_To_v1beta1_Shoot(s.DeepCopy(), converted, nil))
	return converted
}
