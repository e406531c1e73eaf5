package seeds

import (
	"strings"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/domain/seed"
)

const secretPrefix = "seed-"

// SecretKey names the Secret with a Seed's kubeconfig. A Seed has no reference to it, so the name is the link.
func SecretKey(name seed.Name) client.ObjectKey {
	return client.ObjectKey{Namespace: constants.GardenNamespace, Name: secretPrefix + string(name)}
}

// OfSecret is the inverse of SecretKey. It returns the name of one Seed, or none for any other Secret.
func OfSecret(o client.Object) []string {
	name, found := strings.CutPrefix(o.GetName(), secretPrefix)
	if !found || o.GetNamespace() != constants.GardenNamespace {
		return nil
	}
	return []string{name}
}
