package kubelets

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/espalier-project/espalier/adapters/internal/pki"
)

// serve answers in place of all of a cluster's kubelets. It listens on the address from which this process reaches
// the API server, which is the loopback under `up`. It asks for no credentials, because it only says two sentences.
func serve(ctx context.Context, apiServer *url.URL) (netip.AddrPort, error) {
	local, err := addressTowards(ctx, apiServer)
	if err != nil {
		return netip.AddrPort{}, err
	}
	pair, err := pki.NewCA("simulated-kubelet", time.Now(), 10*365*24*time.Hour)
	if err != nil {
		return netip.AddrPort{}, err
	}
	certificate, err := pair.Parse()
	if err != nil {
		return netip.AddrPort{}, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: local})
	if err != nil {
		return netip.AddrPort{}, err
	}
	server := &http.Server{
		Handler:           answers(),
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{certificate}},
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	go server.ServeTLS(listener, "", "") //nolint:errcheck // It ends with Close.
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return netip.ParseAddrPort(listener.Addr().String())
}

// addressTowards only asks the routing table. It sends nothing.
func addressTowards(ctx context.Context, server *url.URL) (net.IP, error) {
	target := net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "443"))
	route, err := new(net.Dialer).DialContext(ctx, "udp", target)
	if err != nil {
		return nil, err
	}
	return route.LocalAddr().(*net.UDPAddr).IP, route.Close()
}

func answers() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/containerLogs/", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintln(w, "The node is simulated, so this container has no logs.")
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the node is simulated, so nothing runs on it", http.StatusNotImplemented)
	})
	return mux
}
