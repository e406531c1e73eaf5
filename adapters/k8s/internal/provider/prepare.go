package provider

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kubeconfig"
	"github.com/espalier-project/espalier/domain/machine"
)

const (
	dnsAccount = "coredns"
	dnsRole    = "espalier:coredns"
	dnsService = "kube-dns"
	// The token is renewed each day.
	dnsTokenValidity = 30 * 24 * time.Hour
)

func inKubeSystem(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name}
}

func (c *cluster) prepare(ctx context.Context, ranges machine.Ranges) error {
	if c.isSimulated() {
		return c.prepareSimulated(ctx)
	}
	// Each machine's kube-proxy has the identity of its kubelet.
	nodes := rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: "system:nodes"}
	err := errors.Join(
		c.bind(ctx, "espalier:system:node-proxier", "system:node-proxier", nodes),
		c.publishAPI(ctx, ranges.Gateway()),
		c.prepareDNS(ctx, ranges.Router()),
		c.createIfMissing(ctx, defaultStorageClass(Type)),
	)
	if err != nil {
		return err
	}
	token := &authenticationv1.TokenRequest{}
	token.Spec.ExpirationSeconds = new(int64(dnsTokenValidity.Seconds()))
	account := &corev1.ServiceAccount{ObjectMeta: inKubeSystem(dnsAccount)}
	if err := c.live.SubResource("token").Create(ctx, account, token); err != nil {
		return err
	}
	c.access.DNSToken, c.prepared = token.Status.Token, time.Now()
	return nil
}

func (c *cluster) bind(ctx context.Context, name, role string, to rbacv1.Subject) error {
	named := &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: name}}
	return kube.Upsert(ctx, c.live, named, func(b *rbacv1.ClusterRoleBinding) {
		b.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role}
		b.Subjects = []rbacv1.Subject{to}
	})
}

// createIfMissing is for objects that the cluster's admin may edit.
func (c *cluster) createIfMissing(ctx context.Context, o client.Object) error {
	err := c.live.Get(ctx, client.ObjectKeyFromObject(o), o.DeepCopyObject().(client.Object))
	if apierrors.IsNotFound(err) {
		return c.live.Create(ctx, o)
	}
	return err
}

// publishAPI writes what the API server would, if its own address were not on the host's loopback.
//
//nolint:staticcheck // Clients still read the Endpoints of this Service.
func (c *cluster) publishAPI(ctx context.Context, gateway netip.Addr) error {
	service := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}
	err := kube.Upsert(ctx, c.live, &corev1.Endpoints{ObjectMeta: service}, func(e *corev1.Endpoints) {
		kube.AddLabels(e, map[string]string{discoveryv1.LabelSkipMirror: "true"})
		e.Subsets = []corev1.EndpointSubset{{
			Addresses: []corev1.EndpointAddress{{IP: gateway.String()}},
			Ports:     []corev1.EndpointPort{{Name: "https", Protocol: corev1.ProtocolTCP, Port: machine.APIPort}},
		}}
	})
	port := corev1.ServicePort{Name: "https", Protocol: corev1.ProtocolTCP, Port: machine.APIPort}
	service.Labels = map[string]string{kubeconfig.GatewayLabel: "true"}
	return errors.Join(err, c.putEndpoint(ctx, service, gateway, port))
}

func (c *cluster) putEndpoint(
	ctx context.Context, service metav1.ObjectMeta, address netip.Addr, ports ...corev1.ServicePort,
) error {
	return kube.Upsert(ctx, c.live, &discoveryv1.EndpointSlice{ObjectMeta: service}, func(s *discoveryv1.EndpointSlice) {
		kube.AddLabels(s, map[string]string{discoveryv1.LabelServiceName: service.Name})
		kube.AddLabels(s, service.Labels)
		s.AddressType = discoveryv1.AddressTypeIPv4
		s.Endpoints = []discoveryv1.Endpoint{{
			Addresses:  []string{address.String()},
			Conditions: discoveryv1.EndpointConditions{Ready: new(true)},
		}}
		s.Ports = nil
		for _, port := range ports {
			s.Ports = append(s.Ports, discoveryv1.EndpointPort{Name: &port.Name, Protocol: &port.Protocol, Port: &port.Port})
		}
	})
}

// prepareDNS gives the DNS server its rights. Pods call the router directly; the Service is for charts that name it.
func (c *cluster) prepareDNS(ctx context.Context, router netip.Addr) error {
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: dnsRole}}
	read := []string{"list", "watch"}
	service := &corev1.Service{ObjectMeta: inKubeSystem(dnsService)}
	service.Labels = map[string]string{"k8s-app": dnsService, constants.ShootNoCleanup: "true"}
	service.Spec.Ports = []corev1.ServicePort{
		{Name: "dns", Protocol: corev1.ProtocolUDP, Port: 53},
		{Name: "dns-tcp", Protocol: corev1.ProtocolTCP, Port: 53},
	}
	account := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: metav1.NamespaceSystem, Name: dnsAccount}
	return errors.Join(
		c.createIfMissing(ctx, &corev1.ServiceAccount{ObjectMeta: inKubeSystem(dnsAccount)}),
		kube.Upsert(ctx, c.live, role, func(r *rbacv1.ClusterRole) {
			r.Rules = []rbacv1.PolicyRule{
				{APIGroups: []string{""}, Resources: []string{"namespaces", "services"}, Verbs: read},
				{APIGroups: []string{discoveryv1.GroupName}, Resources: []string{"endpointslices"}, Verbs: read},
			}
		}),
		c.bind(ctx, dnsRole, dnsRole, account),
		c.putEndpoint(ctx, inKubeSystem(dnsService), router, service.Spec.Ports...),
		c.createIfMissing(ctx, service),
	)
}

func defaultStorageClass(name string) *storagev1.StorageClass {
	isDefault := map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
	return &storagev1.StorageClass{
		ObjectMeta:  metav1.ObjectMeta{Name: name, Annotations: isDefault},
		Provisioner: provisioner,
	}
}
