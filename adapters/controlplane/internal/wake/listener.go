// Package wake takes the requests to a hibernated control plane. It reports those of users, holds them until the API
// server has started, and then passes them on. callers.go checks their credentials.
package wake

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/domain/tenant"
)

const (
	// The port is the API server's until that has stopped, and requests are refused from then until it is bound again.
	bindSoon, bindLater = 10 * time.Millisecond, 5 * time.Second
	headerTimeout       = 10 * time.Second
	// A request waits this long for the API server, which may have to wait for room.
	wakeTimeout = 2 * time.Minute
	// The API server takes no larger object.
	maxHeldBody = 3 << 20
)

// Cluster is what the API server would go by.
type Cluster struct {
	Serving   pki.Pair
	ClusterCA []byte
	// ClientCA has all that are trusted, and Signer is the one among them that issues certificates.
	ClientCA []byte
	Signer   pki.Pair
	// TokenKeys are PEM. They sign the tokens of the Issuers.
	TokenKeys []byte
	Issuers   []string
	// Authentication is the text of an AuthenticationConfiguration, and Networks limits the calls to its issuers.
	Authentication string
	Networks       tenant.Networks
}

// Listener stands in for one API server, until that starts.
type Listener struct {
	address string
	cluster func() Cluster
	onUse   func() error
	server  *http.Server
	keys    providerKeys
	// handedOver is closed once the API server has the port.
	handedOver chan struct{}

	mu     sync.Mutex
	socket *net.TCPListener
	// done is true once no socket may be bound any more.
	done bool
}

// Listen returns at once, and takes the address as soon as that is free. It calls onUse for each request of a user.
func Listen(address string, cluster func() Cluster, onUse func() error) *Listener {
	l := &Listener{address: address, cluster: cluster, onUse: onUse, handedOver: make(chan struct{})}
	l.server = &http.Server{
		Handler:           http.HandlerFunc(l.answer),
		ReadHeaderTimeout: headerTimeout,
		ErrorLog:          slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	l.server.SetKeepAlivesEnabled(false) // A client's next request is to reach the API server itself.
	go l.bindWhenFree()
	return l
}

func (l *Listener) bindWhenFree() {
	backoff := wait.Backoff{Duration: bindSoon, Factor: 1.01, Cap: bindLater, Steps: math.MaxInt}
	for l.Bind() != nil {
		time.Sleep(backoff.Step())
	}
}

// Bind takes the address now, unless the listener has it or is done.
func (l *Listener) Bind() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.done || l.socket != nil {
		return nil
	}
	socket, err := net.Listen("tcp", l.address)
	if err != nil {
		return fmt.Errorf("no request can wake the cluster: %w", err)
	}
	l.socket = socket.(*net.TCPListener)
	secured := tls.NewListener(socket, &tls.Config{GetConfigForClient: l.tlsConfig})
	go l.server.Serve(secured) //nolint:errcheck // It ends when the socket is closed.
	return nil
}

func (l *Listener) tlsConfig(*tls.ClientHelloInfo) (*tls.Config, error) {
	serving, err := l.cluster().Serving.Parse()
	return &tls.Config{Certificates: []tls.Certificate{serving}, ClientAuth: tls.RequestClientCert}, err
}

// HasPort reports whether connections to the address reach the listener.
func (l *Listener) HasPort() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.socket != nil && !l.done
}

// HandOver returns the listening socket for the API server, so that no connection is refused while that starts. It
// returns nil if there is none. The requests that are held go on to the address.
func (l *Listener) HandOver() (socket *os.File) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.done {
		return nil
	}
	l.done = true
	defer close(l.handedOver)
	if l.socket != nil {
		socket, _ = l.socket.File() // Without it, the API server binds the address itself.
		_ = l.socket.Close()
	}
	return socket
}

// Close frees the address, and ends all requests.
func (l *Listener) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.done = true
	_ = l.server.Close() // It fails only for a socket that is closed already.
	if l.socket != nil {
		_ = l.socket.Close()
	}
}

func (l *Listener) answer(w http.ResponseWriter, r *http.Request) {
	cluster := l.cluster()
	caller, known := l.identify(r, cluster)
	if !known {
		refuse(w, apierrors.NewUnauthorized("Unauthorized"))
		return
	}
	if !caller.request.IsUse() {
		refuse(w, apierrors.NewServiceUnavailable("the cluster is hibernated, and only a user's request wakes it"))
		return
	}
	if err := readAhead(r); err != nil {
		refuse(w, apierrors.NewBadRequest(err.Error()))
		return
	}
	if err := l.onUse(); err != nil {
		refuse(w, apierrors.NewServiceUnavailable("the cluster is hibernated, and cannot be woken: "+err.Error()))
		return
	}
	select {
	case <-l.handedOver:
		l.forward(w, r, cluster, caller)
	case <-time.After(wakeTimeout):
		refuse(w, apierrors.NewServiceUnavailable("the cluster has not woken up yet; `espalier explain` says why"))
	case <-r.Context().Done():
	}
}

// readAhead takes the body in, because net/http notices only then that a client has left. A `kubectl delete` that was
// interrupted during the wait would otherwise be carried out later.
func readAhead(r *http.Request) error {
	start, err := io.ReadAll(io.LimitReader(r.Body, maxHeldBody))
	if len(start) == maxHeldBody {
		r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(start), r.Body))
	} else {
		r.Body = io.NopCloser(bytes.NewReader(start))
	}
	return err
}

// forward cannot present the caller's own certificate, and so presents a brief one for the same user and groups.
func (l *Listener) forward(w http.ResponseWriter, r *http.Request, cluster Cluster, from caller) {
	var own pki.Pair
	var issueErr error
	if from.subject.Name != "" {
		own, issueErr = cluster.Signer.Issue(from.subject, time.Now(), wakeTimeout)
	}
	config := rest.TLSClientConfig{CAData: cluster.ClusterCA, CertData: own.Cert, KeyData: own.Key}
	tlsConfig, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: config})
	fail := func(w http.ResponseWriter, _ *http.Request, err error) {
		refuse(w, apierrors.NewServiceUnavailable("the cluster's API server does not answer: "+err.Error()))
	}
	if err := cmp.Or(issueErr, err); err != nil {
		fail(w, r, err)
		return
	}
	proxy := httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "https", l.address
		},
		Transport:     &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true, DisableCompression: true},
		FlushInterval: -1,
		ErrorHandler:  fail,
		ErrorLog:      l.server.ErrorLog,
	}
	proxy.ServeHTTP(w, r)
}

func refuse(w http.ResponseWriter, cause *apierrors.StatusError) {
	status := cause.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(status.Code))
	_ = json.NewEncoder(w).Encode(status) // The caller may be gone.
}
