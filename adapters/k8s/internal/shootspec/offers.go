package shootspec

import (
	"cmp"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/espalier-project/espalier/domain/shoot"
)

// Offers returns a CloudProfile's Kubernetes versions, from either way of classifying them.
func Offers(profile gardenv1beta1.CloudProfileSpec) shoot.Offers {
	return Classified(profile.Kubernetes.Versions)
}

// Classified returns versions of Kubernetes or of a machine image as offers.
func Classified(versions []gardenv1beta1.ExpirableVersion) shoot.Offers {
	var offers shoot.Offers
	for _, v := range versions {
		offer := shoot.Offer{Version: v.Version}
		stage := func(class gardenv1beta1.VersionClassification, from *metav1.Time) {
			offer.Stages = append(offer.Stages, shoot.Stage{Class: shoot.Class(class), From: value(from).UTC()})
		}
		if len(v.Lifecycle) == 0 {
			stage(cmp.Or(value(v.Classification), gardenv1beta1.ClassificationSupported), nil)
		}
		for _, s := range v.Lifecycle {
			stage(s.Classification, s.StartTime)
		}
		if v.ExpirationDate != nil {
			stage(gardenv1beta1.ClassificationExpired, v.ExpirationDate)
		}
		offers = append(offers, offer)
	}
	return offers
}
