package shoots

import (
	"context"
	"encoding/json"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// UpgradeOf returns the record of a Shoot's last upgrade. A malformed one counts as absent.
func UpgradeOf(s *gardenv1beta1.Shoot) (record shoot.Upgrade) {
	text, present := s.Annotations[shoot.UpgradeAnnotation]
	if !present || json.Unmarshal([]byte(text), &record) != nil {
		return shoot.Upgrade{}
	}
	return record
}

// NoteUpgrade annotates a Shoot with the record, unless that has no versions.
func NoteUpgrade(s *metav1.ObjectMeta, record shoot.Upgrade) {
	if len(record.Versions) > 0 {
		text, _ := json.Marshal(record) // It cannot fail.
		metav1.SetMetaDataAnnotation(s, shoot.UpgradeAnnotation, string(text))
	}
}

// brokenByUpgrade finds, by namespace, the Shoots that an upgrade may have broken. They can hold maintenance back.
var brokenByUpgrade = kube.Index[*gardenv1beta1.Shoot]{
	Name:  "shoots-broken-by-upgrade",
	Blank: &gardenv1beta1.Shoot{},
	List:  &gardenv1beta1.ShootList{},
	Values: func(s *gardenv1beta1.Shoot) []string {
		if !UpgradeOf(s).WasHealthy || !FromAPI(s).MayBeBrokenByUpgrade() {
			return nil
		}
		return []string{s.Namespace}
	},
}

func (p maintenance) withSiblings(
	ctx context.Context, f shoot.MaintenanceFacts, fresh ports.Freshness,
) (shoot.MaintenanceFacts, error) {
	namespace := f.Shoot.Key.Namespace
	found, err := brokenByUpgrade.FindIn(ctx, p.garden, fresh, namespace, namespace)
	for _, sibling := range found {
		f.Siblings = append(f.Siblings, FromAPI(sibling))
	}
	return f, err
}

// OffersFor returns a function that gives the versions of Kubernetes in a Shoot's profile, or none if that does not
// exist. It reads each profile once.
func OffersFor(
	garden *kube.Cluster, fresh ports.Freshness,
) func(context.Context, *gardenv1beta1.Shoot) (shoot.Offers, error) {
	known := map[client.ObjectKey]shoot.Offers{}
	return func(ctx context.Context, s *gardenv1beta1.Shoot) (shoot.Offers, error) {
		_, key := profileNamedBy(s)
		if offers, isKnown := known[key]; isKnown {
			return offers, nil
		}
		profile, err := maintenance{garden}.profile(ctx, s, fresh)
		if err != nil || profile == nil {
			return nil, err
		}
		known[key] = shootspec.Offers(*profile)
		return known[key], nil
	}
}
