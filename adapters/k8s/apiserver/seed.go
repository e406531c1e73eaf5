package apiserver

import (
	"context"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/seedcheck"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
)

var seeds = row[*core.Seed]{
	plural: "seeds", versions: inCore,
	about: "A Seed is a place that hosts Shoots' control planes and extension objects.",
	columns: []column[*core.Seed]{
		{name: "Ready", cell: func(s *core.Seed) string {
			return conditionCell(s.Status.Conditions, core.ConditionType(gardenv1beta1.GardenletReady))
		}},
		{name: "Provider", cell: func(s *core.Seed) string { return s.Spec.Provider.Type }},
		{name: "Region", cell: func(s *core.Seed) string { return s.Spec.Provider.Region }},
		{name: "K8S Version", cell: func(s *core.Seed) string { return value(s.Status.KubernetesVersion) }},
		{name: "Version", wide: true, cell: func(s *core.Seed) string { return value(s.Status.Gardener).Version }},
	},
	mutate:        (*admitter).mutateSeed,
	prepare:       prepareSeed,
	setGeneration: setSeedGeneration,
	validateSpec:  validateSeedSpec,
	validate:      validateSeed,
	warn:          seedWarnings,
	review:        (*review).checkSeed,
	checkDeletion: (*admitter).checkSeedDeletion,
}

func (a *admitter) mutateSeed(ctx context.Context, s, _ *core.Seed, _ admission.Attributes) error {
	return a.labelSeed(ctx, s)
}

// prepareSeed also sets the labels by which selectors pick Seeds.
func prepareSeed(s, old *core.Seed) {
	confirmBackup(s, old)
	labelWithSeedName(s, s.Name)
	setLabel(s, constants.LabelSeedProvider, s.Spec.Provider.Type)
	setLabel(s, constants.LabelSeedRegion, s.Spec.Provider.Region)
}

// setSeedGeneration also turns a request to reconcile into a new generation, which wakes the Seed's controllers.
func setSeedGeneration(s, old *core.Seed) {
	requested := s.Annotations[constants.GardenerOperation] == constants.GardenerOperationReconcile
	if requested {
		delete(s.Annotations, constants.GardenerOperation)
	}
	if requested || !sameSpec(s, old) {
		s.Generation = old.Generation + 1
	}
}

func validateSeedSpec(s *core.Seed) field.ErrorList {
	return append(seedcheck.Spec(s.Spec), validateBackupStore(s)...)
}

func validateSeed(s, old *core.Seed) field.ErrorList {
	var errs field.ErrorList
	const key = constants.GardenerOperation
	if operation := s.Annotations[key]; operation != "" && operation != value(old).Annotations[key] {
		errs = check.OneOf(operation, annotationsPath.Key(key), constants.GardenerOperationReconcile)
	}
	if old == nil {
		return append(errs, validateLabelName(s.Name)...)
	}
	if !isMadeFromShoot(old) { // Such a Seed's networks follow those of its Shoot.
		errs = append(errs, seedcheck.NetworksChange(s.Spec.Networks, old.Spec.Networks)...)
	}
	return append(errs, seedcheck.Change(s.Spec, old.Spec)...)
}

func isMadeFromShoot(s *core.Seed) bool { return s.Annotations[shootspec.SeedOwner] != "" }
