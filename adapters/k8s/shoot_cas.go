package k8s

import (
	"context"
	"errors"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootca"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// NewShootCAs returns the ShootCAs port of a garden.
func NewShootCAs(garden *Cluster) ports.ShootCAs { return shootCAs{garden} }

type shootCAs struct{ *Cluster }

// Publish writes the cluster's CA twice. Clients expect the ConfigMap, but
// members can edit it, so kubeconfigs take theirs from the InternalSecret.
func (g shootCAs) Publish(ctx context.Context, of object.Meta, access shoot.Access) error {
	own := func(o client.Object, role string) {
		o.SetLabels(map[string]string{constants.GardenRole: role})
		o.SetOwnerReferences([]metav1.OwnerReference{controllerRef(object.Shoot, of, false)})
	}
	secret := func(role string, data map[string][]byte) error {
		return upsert(ctx, g.live, &gardenv1beta1.InternalSecret{ObjectMeta: caMeta(of, role)}, func(s *gardenv1beta1.InternalSecret) {
			own(s, role)
			s.Data = data
		})
	}
	return errors.Join(
		secret(shootca.Client, map[string][]byte{shootca.CertKey: []byte(access.ClientCA), shootca.PrivateKeyKey: []byte(access.ClientCAKey)}),
		secret(shootca.Cluster, map[string][]byte{shootca.CertKey: []byte(access.ClusterCA), shootca.EndpointKey: []byte(access.URL)}),
		upsert(ctx, g.live, &corev1.ConfigMap{ObjectMeta: caMeta(of, shootca.Cluster)}, func(c *corev1.ConfigMap) {
			own(c, shootca.Cluster)
			c.Data = map[string]string{shootca.CertKey: access.ClusterCA}
		}),
	)
}

func (g shootCAs) Withdraw(ctx context.Context, of object.Meta) error {
	return errors.Join(convert([]client.Object{
		&gardenv1beta1.InternalSecret{ObjectMeta: caMeta(of, shootca.Client)},
		&gardenv1beta1.InternalSecret{ObjectMeta: caMeta(of, shootca.Cluster)},
		&corev1.ConfigMap{ObjectMeta: caMeta(of, shootca.Cluster)},
	}, func(o client.Object) error { return client.IgnoreNotFound(g.live.Delete(ctx, o)) })...)
}

func caMeta(of object.Meta, role string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: of.Key.Namespace, Name: shootca.Name(of.Key.Name, role)}
}
