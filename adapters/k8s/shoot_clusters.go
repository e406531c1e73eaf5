package k8s

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/adapters/k8s/internal/target"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

const (
	shootRequestTimeout = 10 * time.Second
	readOnlyRole        = "gardener.cloud:system:read-only"
)

// NewShootClusters returns the ShootClusters port. Its requests carry the user agent.
func NewShootClusters(userAgent string) ports.ShootClusters { return shootClusters{userAgent} }

type shootClusters struct{ userAgent string }

// connection is to one Shoot's API server, for one pass.
type connection struct {
	config *rest.Config
	http   *http.Client
}

func (c connection) close() { utilnet.CloseIdleConnectionsFor(c.http.Transport) }

func (c connection) client() (client.Client, error) {
	return client.New(c.config, client.Options{HTTPClient: c.http, FieldOwner: fieldOwner})
}

func clientCA(access shoot.Access) pki.Pair {
	return pki.Pair{Cert: []byte(access.ClientCA), Key: []byte(access.ClientCAKey)}
}

// connect signs itself a short-lived admin certificate. The client bypasses
// client-go's global transport cache, which would keep one entry for each.
func (s shootClusters) connect(access shoot.Access) (connection, error) {
	admin, err := clientCA(access).Issue(pki.Subject{Name: "espalier", Groups: []string{"system:masters"}}, time.Now(), 10*time.Minute)
	if err != nil {
		return connection{}, err
	}
	config := &rest.Config{Host: access.URL, QPS: -1, WarningHandlerWithContext: rest.NoWarnings{}, TLSClientConfig: rest.TLSClientConfig{
		CAData: []byte(access.ClusterCA), CertData: admin.Cert, KeyData: admin.Key,
	}}
	tlsConfig, err := rest.TLSConfigFor(config)
	wire := transport.NewUserAgentRoundTripper(s.userAgent, &http.Transport{TLSClientConfig: tlsConfig, IdleConnTimeout: shootRequestTimeout})
	return connection{config, &http.Client{Transport: wire, Timeout: shootRequestTimeout}}, err
}

func (s shootClusters) Target(access shoot.Access) (ports.Target, error) {
	conn, err := s.connect(access)
	if err != nil {
		return nil, err
	}
	c, err := conn.client()
	return target.New(c, conn.close), err
}

func (s shootClusters) Probe(ctx context.Context, access shoot.Access) shoot.Probe {
	conn, err := s.connect(access)
	if err != nil {
		return shoot.Probe{Err: err}
	}
	defer conn.close()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, access.URL+"/healthz", nil)
	if err != nil {
		return shoot.Probe{Err: err}
	}
	response, err := conn.http.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return shoot.Probe{Err: failed.Err}
	}
	return shoot.Probe{StatusCode: response.StatusCode, Err: response.Body.Close()}
}

func (s shootClusters) GrantAccess(ctx context.Context, access shoot.Access) error {
	conn, err := s.connect(access)
	if err != nil {
		return err
	}
	defer conn.close()
	c, err := conn.client()
	if err != nil {
		return err
	}
	rules, err := readOnlyRules(ctx, conn)
	if err != nil {
		return err
	}
	bind := func(role, group string) error {
		return upsert(ctx, c, &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: group}}, func(b *rbacv1.ClusterRoleBinding) {
			b.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: clusterRoleKind, Name: role}
			b.Subjects = []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: group}}
		})
	}
	return errors.Join(
		upsert(ctx, c, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: readOnlyRole}}, func(r *rbacv1.ClusterRole) { r.Rules = rules }),
		bind("cluster-admin", constants.ShootSystemAdminsGroupName),
		bind("cluster-admin", constants.ShootProjectAdminsGroupName),
		bind(readOnlyRole, constants.ShootSystemViewersGroupName),
		bind(readOnlyRole, constants.ShootProjectViewersGroupName),
	)
}

// readOnlyRules allows reading everything but Secrets. RBAC cannot say "but",
// and a wildcard would cover subresources such as exec and proxy, so the rules
// list what the cluster serves now.
func readOnlyRules(ctx context.Context, conn connection) ([]rbacv1.PolicyRule, error) {
	api, err := discovery.NewDiscoveryClientForConfigAndClient(conn.config, conn.http)
	if err != nil {
		return nil, err
	}
	lists, err := api.ServerPreferredResourcesWithContext(ctx)
	// A user's own broken APIService must not fail the Shoot.
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("discovering the Shoot's API: %w", err)
	}
	read := []string{"get", "list", "watch"}
	rules := []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods/log"}, Verbs: []string{"get"}}}
	slices.SortFunc(lists, func(a, b *metav1.APIResourceList) int { return strings.Compare(a.GroupVersion, b.GroupVersion) })
	for _, list := range lists {
		group := schema.FromAPIVersionAndKind(list.GroupVersion, "").Group
		names := convert(list.APIResources, func(r metav1.APIResource) string { return r.Name })
		names = slices.DeleteFunc(names, func(name string) bool { return group == "" && name == "secrets" })
		if slices.Sort(names); len(names) > 0 {
			rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: names, Verbs: read})
		}
	}
	return rules, nil
}
