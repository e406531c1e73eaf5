package bindings

import (
	"context"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/object"
)

// ReadCredentials returns the data of a Secret or an InternalSecret, or a WorkloadIdentity's configuration without a
// token. For a reference without a name it returns nothing.
func ReadCredentials(ctx context.Context, garden *kube.Cluster, ref object.Ref) (map[string][]byte, error) {
	key := client.ObjectKey(ref.Key)
	if key.Name == "" {
		return nil, nil
	}
	switch ref.Kind {
	case object.InternalSecret:
		secret := &gardenv1beta1.InternalSecret{}
		err := garden.Live.Get(ctx, key, secret)
		return secret.Data, err
	case object.WorkloadIdentity:
		identity := &securityv1alpha1.WorkloadIdentity{}
		if err := garden.Live.Get(ctx, key, identity); err != nil || identity.Spec.TargetSystem.ProviderConfig == nil {
			return nil, err
		}
		return map[string][]byte{"config": identity.Spec.TargetSystem.ProviderConfig.Raw}, nil
	default:
		secret := &corev1.Secret{}
		err := garden.Live.Get(ctx, key, secret)
		return secret.Data, err
	}
}
