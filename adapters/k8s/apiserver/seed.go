package apiserver

import (
	"context"
	"fmt"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"

	"github.com/espalier-project/espalier/adapters/internal/servicerange"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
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
	prepare:       prepareSeed,
	validate:      validateSeed,
	checkDeletion: (*admitter).checkSeedDeletion,
}

// prepareSeed labels a Seed with its name, so that a label selector can pick one Seed.
func prepareSeed(s, _ *core.Seed) {
	metav1.SetMetaDataLabel(&s.ObjectMeta, constants.LabelPrefixSeedName+s.Name, "true")
}

// validateSeed checks only fields that Espalier reads. The others are for extensions to judge.
func validateSeed(s, old *core.Seed) field.ErrorList {
	provider, at := specPath.Child("provider"), specPath.Child("networks", "shootDefaults")
	defaults := value(s.Spec.Networks.ShootDefaults)
	pods := check.Range{Path: at.Child("pods"), CIDR: value(defaults.Pods)}
	services := check.Range{Path: at.Child("services"), CIDR: value(defaults.Services)}
	oldServices := value(value(value(old).Spec.Networks.ShootDefaults).Services)
	return slices.Concat(
		validateLabelName(s.Name),
		check.Text(s.Spec.Provider.Type, validation.IsValidLabelValue, provider.Child("type")),
		check.Required(s.Spec.Provider.Region, provider.Child("region")),
		check.Ranges(append(seedRanges(s), pods, services)),
		validateDefaultServices(services.CIDR, oldServices, services.Path),
	)
}

// validateDefaultServices refuses a new default range of Services with which no Shoot's kube-apiserver could start.
func validateDefaultServices(cidr, old string, path *field.Path) field.ErrorList {
	if why := servicerange.Problem(cidr); why != "" && cidr != old {
		return check.Invalid(path, cidr, []string{why})
	}
	return nil
}

func seedRanges(s *core.Seed) []check.Range {
	networks, at := s.Spec.Networks, specPath.Child("networks")
	return []check.Range{
		{Path: at.Child("pods"), CIDR: networks.Pods},
		{Path: at.Child("services"), CIDR: networks.Services},
		{Path: at.Child("nodes"), CIDR: value(networks.Nodes)},
	}
}

func (a *admitter) checkSeedDeletion(ctx context.Context, s *core.Seed, request admission.Attributes) error {
	objection, err := a.objectionOfHostedShoots(ctx, s)
	if objection == "" {
		return err
	}
	return forbidDeletion(s, request, objection)
}

// objectionOfHostedShoots says why a Seed must stay up, or returns "" if it hosts no Shoot.
func (a *admitter) objectionOfHostedShoots(ctx context.Context, s *core.Seed) (string, error) {
	hosted, err := list[*core.Shoot](ctx, a.stores, "", fields.Set{core.ShootSeedName: s.Name})
	if len(hosted) == 0 {
		return "", err
	}
	const objection = "it hosts Shoots (%d, such as %s/%s); delete those first"
	return fmt.Sprintf(objection, len(hosted), hosted[0].Namespace, hosted[0].Name), nil
}
