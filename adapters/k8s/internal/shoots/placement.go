package shoots

import (
	"context"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Placement gathers the facts from which the scheduler chooses a Seed.
func (p port) Placement(ctx context.Context, key object.Key) (shoot.Placement, error) {
	stored := &gardenv1beta1.Shoot{}
	err := p.garden.Get(ctx, ports.Cached, client.ObjectKey(key), stored)
	placement := shoot.Placement{Shoot: FromAPI(stored)}
	if err != nil || !placement.Shoot.AwaitsSeed() {
		return placement, err
	}
	profile, err := CloudProfile(ctx, p.garden, stored)
	if client.IgnoreNotFound(err) != nil { // A missing profile is reported once the Shoot has a Seed.
		return placement, err
	}
	all, err := kube.List[*gardenv1beta1.Seed](ctx, p.garden.Cached, &gardenv1beta1.SeedList{})
	if err != nil {
		return placement, err
	}
	placement.Selectors = []shoot.Selector{
		selectorOf("Shoot", stored.Spec.SeedSelector, all),
		selectorOf("CloudProfile", profile.Spec.SeedSelector, all),
	}
	for _, candidate := range all {
		hosted, err := BySeed.Count(ctx, p.garden, candidate.Name)
		if err != nil {
			return placement, err
		}
		placement.Candidates = append(placement.Candidates, shoot.Candidate{Seed: seeds.FromAPI(candidate), Shoots: hosted})
	}
	return placement, nil
}

func selectorOf(kind object.Kind, given *gardenv1beta1.SeedSelector, all []*gardenv1beta1.Seed) shoot.Selector {
	selector := shoot.Selector{Of: kind}
	if given == nil {
		return selector
	}
	selector.Providers = given.ProviderTypes
	matcher, err := metav1.LabelSelectorAsSelector(&given.LabelSelector)
	for _, candidate := range all {
		if err != nil || !matcher.Matches(labels.Set(candidate.Labels)) {
			selector.Rejects = append(selector.Rejects, seed.Name(candidate.Name))
		}
	}
	return selector
}
