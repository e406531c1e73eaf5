package shootclusters

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// The Secret in a Shoot's namespace on the Seed from which Espalier's provider connects nodes. Besides these keys, it
// has those of a TLS Secret, with the certificate of the tunnel's agent.
const (
	NodeAccessSecret = "node-access"
	TunnelAddressKey = "tunnel-address"
	ClientCAKey      = "ca-client.crt"
)

var _ ports.ShootNodes = port{}

// nodeRoles has the group that gets each of these roles of Kubernetes. Nobody gets the role "nodeclient", with which
// one bootstrap token would be good for the name of any node.
var nodeRoles = map[string]string{
	"system:node-bootstrapper": "system:bootstrappers",
	"system:certificates.k8s.io:certificatesigningrequests:selfnodeclient": "system:nodes",
	"system:kubelet-api-admin": shoot.KubeletClients,
}

func (p port) PrepareForNodes(ctx context.Context, access shoot.Access, info map[string]string) error {
	return p.withClient(access, func(c client.Client) error { return prepareForNodes(ctx, c, info) })
}

func prepareForNodes(ctx context.Context, c client.Client, info map[string]string) error {
	named := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "shoot-info"}}
	errs := []error{kube.Upsert(ctx, c, named, func(m *corev1.ConfigMap) { m.Data = info })}
	for role, group := range nodeRoles {
		binding := &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "espalier:" + role}}
		errs = append(errs, kube.Upsert(ctx, c, binding, grant(role, group)))
	}
	return errors.Join(errs...)
}

func (p port) Nodes(ctx context.Context, access shoot.Access) ([]shoot.Node, error) {
	conn, err := p.connect(access)
	if err != nil {
		return nil, err
	}
	defer conn.close()
	api, err := corev1client.NewForConfigAndClient(conn.config, conn.http)
	if err != nil {
		return nil, err
	}
	nodes, err := api.Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return convert.Each(nodes.Items, nodeOf), nil
}

func nodeOf(n corev1.Node) shoot.Node {
	node := shoot.Node{
		Name:           n.Name,
		Pool:           n.Labels[constants.LabelWorkerPool],
		KubeletVersion: n.Status.NodeInfo.KubeletVersion,
	}
	trouble := object.First(n.Status.Conditions, isTrouble)
	switch {
	case len(n.Status.Conditions) == 0:
		node.Problem = "its kubelet has not reported yet"
	case trouble.Type != "":
		node.Problem = fmt.Sprintf("%s is %s: %s", trouble.Type, trouble.Status, trouble.Message)
	}
	return node
}

func isTrouble(c corev1.NodeCondition) bool {
	if c.Type == corev1.NodeReady {
		return c.Status != corev1.ConditionTrue
	}
	faults := []corev1.NodeConditionType{
		corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable,
	}
	return slices.Contains(faults, c.Type) && c.Status == corev1.ConditionTrue
}

func (p port) ProbeKubelet(ctx context.Context, access shoot.Access, node shoot.Node) error {
	conn, err := p.connect(access)
	if err != nil {
		return err
	}
	defer conn.close()
	api, err := corev1client.NewForConfigAndClient(conn.config, conn.http)
	if err != nil {
		return err
	}
	return api.RESTClient().Get().Resource("nodes").Name(node.Name).SubResource("proxy").Suffix("healthz").Do(ctx).Error()
}
