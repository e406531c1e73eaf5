package blueprint

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"time"

	"k8s.io/client-go/rest"

	"github.com/espalier-project/espalier/domain/shoot"
)

const probeTimeout = 10 * time.Second

// Probe fails unless the component is ready.
func (p Plane) Probe(ctx context.Context, component shoot.Component, files Files) error {
	ca, identity, path := ClusterCA, Admin, "/readyz"
	switch component {
	case shoot.Etcd:
		ca, identity = EtcdCA, EtcdClient
	case shoot.ControllerManager:
		path = "/healthz"
	}
	tlsConfig, err := files.clientTLS(ca, identity)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.URL(component)+path, nil)
	if err != nil {
		return err
	}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true}, Timeout: probeTimeout}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s", path, response.Status)
	}
	return errors.Join(err, response.Body.Close())
}

func (f Files) clientTLS(ca, identity Pair) (*tls.Config, error) {
	return rest.TLSConfigFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{
		CAData: f[ca.Cert()], CertData: f[identity.Cert()], KeyData: f[identity.Key()],
	}})
}
