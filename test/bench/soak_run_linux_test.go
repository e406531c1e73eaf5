package bench

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/client-go/rest"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// TestSoakOfRun has `up` serve only the API. The controllers reach it through a proxy that can fail.
func TestSoakOfRun(t *testing.T) {
	s := newSoak(t)
	s.startUp("--controllers=", "--simulate=all")
	proxy := startFaultyProxy(t, s.Config)
	s.otherFault = proxy.fail
	s.start(`metrics=(\S+)/metrics`,
		"run", "--kubeconfig", proxy.kubeconfig, "--leader-elect=false", "--control-planes=process", "--dir", t.TempDir())

	user := func() {
		s.live(func(namespace string) *gardenv1beta1.Shoot {
			shoot := harness.MinimalShoot(namespace, "demo")
			shoot.Spec.Extensions = []gardenv1beta1.Extension{{Type: "audit"}}
			return shoot
		}, (*soakShoot).hibernate)
	}
	s.endure(user, user)
}

// faultyProxy stands between the controllers and the garden.
type faultyProxy struct {
	*httptest.Server
	kubeconfig          string
	cutting, throttling atomic.Bool
}

const proxyKubeconfig = `
apiVersion: v1
kind: Config
current-context: c
contexts: [{name: c, context: {cluster: c, user: c}}]
clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}]
users: [{name: c, user: {token: %s}}]`

func startFaultyProxy(t *testing.T, garden *rest.Config) *faultyProxy {
	token := harness.UniqueName() + harness.UniqueName()
	forward := httputil.NewSingleHostReverseProxy(harness.Must(url.Parse(garden.Host))(t))
	forward.Transport = harness.Must(rest.TransportFor(garden))(t)
	forward.FlushInterval = -1
	forward.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	p := &faultyProxy{}
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case p.cutting.Load() || r.Header.Get("Authorization") != "Bearer "+token:
			panic(http.ErrAbortHandler)
		case p.throttling.Load():
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			r.Header.Del("Authorization")
			forward.ServeHTTP(w, r)
		}
	}))
	p.EnableHTTP2 = true
	p.Config.ErrorLog = forward.ErrorLog
	p.StartTLS()
	t.Cleanup(p.Close)
	p.kubeconfig = harness.WriteFile(t, fmt.Sprintf(proxyKubeconfig, p.URL, token))
	return p
}

// fail cuts connections, or refuses requests, for up to ten seconds.
func (p *faultyProxy) fail() string {
	fault, name := &p.cutting, "periods of cut connections"
	if rand.IntN(2) == 0 {
		fault, name = &p.throttling, "periods of status 429"
	}
	fault.Store(true)
	defer fault.Store(false)
	p.CloseClientConnections()
	time.Sleep(rand.N(10 * time.Second)) // That is the fault.
	return name
}
