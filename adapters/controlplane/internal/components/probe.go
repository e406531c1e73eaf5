package components

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
)

const probeTimeout = 10 * time.Second

// Probe says how a component is asked for its health.
type Probe struct {
	// ReadyPath answers 200 while the component can serve, and LivePath unless it needs a restart.
	ReadyPath, LivePath string
	// CA has signed the component's serving certificate. Client is the certificate that a Prober presents.
	CA, Client certificates.Pair
	// PlainPort, if set, is where a kubelet probes without TLS, because the main port demands a client certificate.
	PlainPort int
	// OwnPort, if set, is one of OtherPorts. The component answers probes only there, and without TLS.
	OwnPort PortName
}

// Prober asks one running component whether it is ready. It keeps its connection, because TLS handshakes would be a
// quarter of what an idle control plane costs its host.
type Prober struct {
	client       *http.Client
	server, path string
}

// NewProber connects only when it is first used.
func (c Component) NewProber(p Plane, files certificates.Files) (Prober, error) {
	tlsConfig, err := files.ClientTLS(c.Probe.CA, c.Probe.Client)
	if err != nil {
		return Prober{}, err
	}
	server := p.URL(c.Name)
	if c.Probe.OwnPort != "" {
		server = "http://" + p.listenAddress(p.Ports[c.Probe.OwnPort])
	}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: tlsConfig}, Timeout: probeTimeout}
	return Prober{client: client, server: server, path: c.Probe.ReadyPath}, nil
}

// CheckReady fails unless the component is ready.
func (p Prober) CheckReady(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.server+p.path, nil)
	if err != nil {
		return err
	}
	response, err := p.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // It is only read.
	// A connection is only used again if the answer has been read to its end.
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", p.path, response.Status)
	}
	return nil
}

// Disconnect ends the connection. The next check makes a new one.
func (p Prober) Disconnect() { p.client.CloseIdleConnections() }
