package gardenetcd

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
)

const (
	// A member without data answers this path at its peer URL with this status. etcd itself never does.
	emptyPath   = "/espalier/empty"
	emptyStatus = http.StatusNoContent

	peerTimeout = 2 * time.Second
)

// peerSecurity has the paths of a member's certificates for its peers.
type peerSecurity struct {
	CA         string `json:"trusted-ca-file"`
	Cert       string `json:"cert-file"`
	Key        string `json:"key-file"`
	ClientCert string `json:"client-cert-file"`
	ClientKey  string `json:"client-key-file"`
}

func (p peerSecurity) client() (*http.Client, error) {
	config, err := clientTLS(p.CA, p.ClientCert, p.ClientKey)
	transport := &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}
	return &http.Client{Transport: transport, Timeout: peerTimeout}, err
}

func clientTLS(ca, cert, key string) (*tls.Config, error) {
	files := rest.TLSClientConfig{CAFile: ca, CertFile: cert, KeyFile: key}
	return rest.TLSConfigFor(&rest.Config{TLSClientConfig: files})
}

// announceEmpty tells the peers that this member has no data, until stop is called.
func (c config) announceEmpty() (stop func(), err error) {
	address, err := url.Parse(c.Listen)
	if err != nil {
		return nil, err
	}
	own, err := tls.LoadX509KeyPair(c.Peer.Cert, c.Peer.Key)
	if err != nil {
		return nil, err
	}
	listener, err := tls.Listen("tcp", address.Host, &tls.Config{Certificates: []tls.Certificate{own}})
	if err != nil {
		return nil, err
	}
	routes := http.NewServeMux()
	routes.HandleFunc(emptyPath, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(emptyStatus) })
	server := &http.Server{Handler: routes, ReadHeaderTimeout: peerTimeout}
	go server.Serve(listener) //nolint:errcheck // It ends only when it is closed.
	return func() { _ = server.Close() }, nil
}

// emptyPeers counts the other members that say they have no data. One that does not answer may have some.
func (n newcomer) emptyPeers(ctx context.Context) (count int) {
	for _, peer := range n.peers {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, peer.URL+emptyPath, nil)
		if err != nil || peer == n.self {
			continue
		}
		response, err := n.toPeers.Do(request)
		if err == nil && response.Body.Close() == nil && response.StatusCode == emptyStatus {
			count++
		}
	}
	return count
}
