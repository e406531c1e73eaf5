package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"k8s.io/client-go/rest"

	"github.com/espalier-project/espalier/domain/shoot"
)

const probeTimeout = 10 * time.Second

// Probe returns a function that fails unless the component is ready.
func (p Plane) Probe(component shoot.Component, files Files) (func(context.Context) error, error) {
	ca, identity, path := ClusterCA, Admin, "/readyz"
	switch component {
	case shoot.Etcd:
		ca, identity = EtcdCA, EtcdClient
	case shoot.ControllerManager:
		path = "/healthz"
	}
	tlsConfig, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{
		CAData: files[ca.Cert()], CertData: files[identity.Cert()], KeyData: files[identity.Key()],
	}})
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true}, Timeout: probeTimeout}
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.URL(component)+path, nil)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		if response.StatusCode != http.StatusOK {
			err = fmt.Errorf("%s answers %s", path, response.Status)
		}
		return errors.Join(err, response.Body.Close())
	}, nil
}
