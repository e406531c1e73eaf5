package components

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
)

const probeTimeout = 10 * time.Second

// Probe says how a component is asked for its health.
type Probe struct {
	// ReadyPath answers 200 while the component can serve, and LivePath unless it needs a restart.
	ReadyPath, LivePath string
	// CA has signed the component's serving certificate. Client is the certificate that CheckReady presents.
	CA, Client certificates.Pair
	// PlainPort, if set, is where a kubelet probes without TLS, because the main port demands a client certificate.
	PlainPort int
	// OwnPort, if set, is one of OtherPorts. The component answers probes only there, and without TLS.
	OwnPort PortName
}

// CheckReady asks the running component, and fails unless it is ready.
func (c Component) CheckReady(ctx context.Context, p Plane, files certificates.Files) error {
	tlsConfig, err := files.ClientTLS(c.Probe.CA, c.Probe.Client)
	if err != nil {
		return err
	}
	server := p.URL(c.Name)
	if c.Probe.OwnPort != "" {
		server = "http://" + p.listenAddress(p.Ports[c.Probe.OwnPort])
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, server+c.Probe.ReadyPath, nil)
	if err != nil {
		return err
	}
	transport := &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true}
	client := &http.Client{Transport: transport, Timeout: probeTimeout}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s", c.Probe.ReadyPath, response.Status)
	}
	return errors.Join(err, response.Body.Close())
}
