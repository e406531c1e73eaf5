package shoots

import (
	"context"
	"errors"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootca"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// NewCAs returns the ShootCAs port of a garden.
func NewCAs(garden *kube.Cluster) ports.ShootCAs { return caPort{garden} }

type caPort struct{ garden *kube.Cluster }

// Publish writes the cluster's CA twice. Clients expect the ConfigMap, but
// members can edit it, so kubeconfigs take theirs from the InternalSecret.
func (p caPort) Publish(ctx context.Context, of object.Meta, access shoot.Access) error {
	own := func(o client.Object, role string) {
		o.SetLabels(map[string]string{constants.GardenRole: role})
		o.SetOwnerReferences([]metav1.OwnerReference{convert.ControllerRef(object.Shoot, of, false)})
	}
	putSecret := func(role string, data map[string][]byte) error {
		secret := &gardenv1beta1.InternalSecret{ObjectMeta: caMeta(of, role)}
		return kube.Upsert(ctx, p.garden.Live, secret, func(s *gardenv1beta1.InternalSecret) {
			own(s, role)
			s.Data = data
		})
	}
	configMap := &corev1.ConfigMap{ObjectMeta: caMeta(of, shootca.Cluster)}
	return errors.Join(
		putSecret(shootca.Client, map[string][]byte{
			shootca.CertKey:       []byte(access.ClientCA),
			shootca.PrivateKeyKey: []byte(access.ClientCAKey),
		}),
		putSecret(shootca.Cluster, map[string][]byte{
			shootca.CertKey:     []byte(access.ClusterCA),
			shootca.EndpointKey: []byte(access.URL),
		}),
		kube.Upsert(ctx, p.garden.Live, configMap, func(c *corev1.ConfigMap) {
			own(c, shootca.Cluster)
			c.Data = map[string]string{shootca.CertKey: access.ClusterCA}
		}),
	)
}

func (p caPort) Withdraw(ctx context.Context, of object.Meta) error {
	remove := func(o client.Object) error { return client.IgnoreNotFound(p.garden.Live.Delete(ctx, o)) }
	return errors.Join(
		remove(&gardenv1beta1.InternalSecret{ObjectMeta: caMeta(of, shootca.Client)}),
		remove(&gardenv1beta1.InternalSecret{ObjectMeta: caMeta(of, shootca.Cluster)}),
		remove(&corev1.ConfigMap{ObjectMeta: caMeta(of, shootca.Cluster)}),
	)
}

func caMeta(of object.Meta, role string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: of.Key.Namespace, Name: shootca.Name(of.Key.Name, role)}
}
