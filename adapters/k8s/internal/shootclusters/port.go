// Package shootclusters implements ports.ShootClusters: what the controllers do inside a Shoot's own cluster.
package shootclusters

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/target"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

const requestTimeout = 10 * time.Second

// New returns the ShootClusters port. Its requests carry the user agent.
func New(userAgent string) ports.ShootClusters { return port{userAgent} }

type port struct{ userAgent string }

// connection is to one Shoot's API server, for one pass.
type connection struct {
	config *rest.Config
	http   *http.Client
}

func (c connection) close() { utilnet.CloseIdleConnectionsFor(c.http.Transport) }

func (c connection) client() (client.Client, error) {
	return client.New(c.config, client.Options{HTTPClient: c.http, FieldOwner: kube.FieldOwner})
}

// connect signs itself a short-lived admin certificate. The client bypasses
// client-go's global transport cache, which would keep one entry for each certificate.
func (p port) connect(access shoot.Access) (connection, error) {
	subject := pki.Subject{Name: "espalier", Groups: []string{"system:masters"}}
	admin, err := clientCA(access).Issue(subject, time.Now(), 10*time.Minute)
	if err != nil {
		return connection{}, err
	}
	config := &rest.Config{Host: access.URL, QPS: -1, WarningHandlerWithContext: rest.NoWarnings{}}
	config.CAData = []byte(access.ClusterCA)
	config.CertData, config.KeyData = admin.Cert, admin.Key
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return connection{}, err
	}
	own := &http.Transport{TLSClientConfig: tlsConfig, IdleConnTimeout: requestTimeout}
	httpClient := &http.Client{Transport: transport.NewUserAgentRoundTripper(p.userAgent, own), Timeout: requestTimeout}
	return connection{config, httpClient}, nil
}

func (p port) withClient(access shoot.Access, use func(client.Client) error) error {
	conn, err := p.connect(access)
	if err != nil {
		return err
	}
	defer conn.close()
	c, err := conn.client()
	if err != nil {
		return err
	}
	return use(c)
}

func clientCA(access shoot.Access) pki.Pair {
	return pki.Pair{Cert: []byte(access.ClientCA), Key: []byte(access.ClientCAKey)}
}

func (p port) Target(access shoot.Access) (ports.Target, error) {
	conn, err := p.connect(access)
	if err != nil {
		return nil, err
	}
	c, err := conn.client()
	return target.New(c, conn.close), err
}

func (p port) Probe(ctx context.Context, access shoot.Access) shoot.Probe {
	conn, err := p.connect(access)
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
