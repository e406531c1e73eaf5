package wake

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/espalier-project/espalier/adapters/internal/pki"
)

const ownIssuer = "https://demo.espalier.internal"

// sleeper is a hibernated cluster that starts a server, which echoes its caller, as soon as it is used.
type sleeper struct {
	Cluster
	t        *testing.T
	listener *Listener
	tokenKey *ecdsa.PrivateKey
	uses     atomic.Int32
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func newCA() pki.Pair { return must(pki.NewCA("ca", time.Now().Add(-48*time.Hour), 96*time.Hour)) }

func newSleeper(t *testing.T, edit func(*Cluster)) *sleeper {
	s, ca := &sleeper{t: t, tokenKey: newKey()}, newCA()
	s.Signer, s.Issuers = newCA(), []string{ownIssuer}
	s.ClusterCA, s.ClientCA, s.TokenKeys = ca.Cert, s.Signer.Cert, must(keyutil.MarshalPrivateKeyToPEM(s.tokenKey))
	s.Serving = must(ca.Issue(pki.Subject{Name: "server", Hosts: []string{"127.0.0.1"}}, time.Now(), time.Hour))
	edit(&s.Cluster)
	stopping := must(net.Listen("tcp", "127.0.0.1:0"))
	s.listener = Listen(stopping.Addr().String(), func() Cluster { return s.Cluster }, s.start)
	t.Cleanup(s.listener.Close)
	require.NoError(t, stopping.Close())
	require.Eventually(t, s.listener.HasPort, time.Minute, time.Millisecond)
	return s
}

func (s *sleeper) start() error {
	s.uses.Add(1)
	socket := s.listener.HandOver()
	echo := func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for _, chain := range r.TLS.VerifiedChains {
			_, _ = fmt.Fprint(w, chain[0].Subject.CommonName, chain[0].Subject.Organization)
		}
		_, _ = fmt.Fprint(w, string(body), r.Header.Get("Authorization"))
	}
	server := &httptest.Server{Listener: must(net.FileListener(socket))}
	server.Config = &http.Server{Handler: http.HandlerFunc(echo)}
	server.TLS = &tls.Config{
		Certificates: []tls.Certificate{must(s.Serving.Parse())},
		ClientCAs:    must(cert.NewPoolFromBytes(s.ClientCA)),
		ClientAuth:   tls.VerifyClientCertIfGiven,
	}
	server.StartTLS()
	s.t.Cleanup(server.Close)
	return socket.Close()
}

// ask returns the status code and the body.
func (s *sleeper) ask(as pki.Pair, token string) (int, string) {
	config := &rest.Config{BearerToken: token}
	config.CAData, config.CertData, config.KeyData = s.ClusterCA, as.Cert, as.Key
	client := must(rest.HTTPClientFor(config))
	url := "https://" + s.listener.address + "/api"
	request := must(http.NewRequestWithContext(s.t.Context(), http.MethodPost, url, strings.NewReader(" sent ")))
	response, err := client.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close() //nolint:errcheck // It is only read.
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func sign(key *ecdsa.PrivateKey, c claims) string {
	signer := must(jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil))
	return must(jwt.Signed(signer).Claims(c).Serialize())
}

func claimsOf(issuer, audience string, left time.Duration) (c claims) {
	c.Issuer, c.Subject, c.Audience = issuer, "system:serviceaccount:default:robot", jwt.Audience{audience}
	c.Expiry = jwt.NewNumericDate(time.Now().Add(left))
	return c
}

func asItIs(*Cluster) {}

func TestARequestWithACertificateReachesTheServerAsTheSameUser(t *testing.T) {
	s := newSleeper(t, asItIs)
	ada := must(s.Signer.Issue(pki.Subject{Name: "ada", Groups: []string{"viewers"}}, time.Now(), time.Hour))

	for range 2 {
		code, body := s.ask(ada, "")
		assert.Equal(t, http.StatusOK, code)
		assert.Equal(t, "ada[viewers] sent ", body)
	}

	assert.EqualValues(t, 1, s.uses.Load(), "the second request goes to the server itself")
}

func TestARequestWithATokenBringsNoCertificateAlong(t *testing.T) {
	s := newSleeper(t, asItIs)
	forged := must(newCA().Issue(pki.Subject{Name: "admin"}, time.Now(), time.Hour))
	token := sign(s.tokenKey, claimsOf(ownIssuer, ownIssuer, time.Hour))

	_, body := s.ask(forged, token)

	assert.Equal(t, " sent Bearer "+token, body)
}

func TestNothingButAUsersGoodCredentialsWakesACluster(t *testing.T) {
	s := newSleeper(t, asItIs)
	ada, inPod := pki.Subject{Name: "ada"}, claimsOf(ownIssuer, ownIssuer, time.Hour)
	node := pki.Subject{Name: "system:node:a"}
	inPod.Kubernetes.Pod = &struct{}{}
	for name, c := range map[string]struct {
		pair  pki.Pair
		token string
		want  int
	}{
		"nothing":            {want: 401},
		"another CA":         {pair: must(newCA().Issue(ada, time.Now(), time.Hour)), want: 401},
		"an old certificate": {pair: must(s.Signer.Issue(ada, time.Now().Add(-2*time.Hour), time.Hour)), want: 401},
		"no JWT":             {token: "abcdef.0123456789abcdef", want: 401},
		"another key":        {token: sign(newKey(), claimsOf(ownIssuer, ownIssuer, time.Hour)), want: 401},
		"another legacy key": {token: sign(newKey(), claimsOf(legacyIssuer, "", time.Hour)), want: 401},
		"an old token":       {token: sign(s.tokenKey, claimsOf(ownIssuer, ownIssuer, -time.Hour)), want: 401},
		"another audience":   {token: sign(s.tokenKey, claimsOf(ownIssuer, "vault", time.Hour)), want: 401},
		"an unlisted issuer": {token: sign(s.tokenKey, claimsOf("https://a.invalid", ownIssuer, time.Hour)), want: 401},
		"a pod":              {token: sign(s.tokenKey, inPod), want: 503},
		"a node":             {pair: must(s.Signer.Issue(node, time.Now(), time.Hour)), want: 503},
	} {
		code, body := s.ask(c.pair, c.token)
		assert.Equal(t, c.want, code, name)
		assert.Contains(t, body, `"kind":"Status"`, name)
	}
	assert.Zero(t, s.uses.Load())
}

func TestAnOIDCTokenIsCheckedWithItsProviderIfThatMayBeCalled(t *testing.T) {
	key := newKey()
	provider := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		keys := must(json.Marshal(jose.JSONWebKey{Key: key.Public()}))
		_, _ = fmt.Fprintf(w, `{"jwks_uri": "https://%s/keys", "keys": [%s]}`, r.Host, keys)
	}))
	defer provider.Close()
	ca := must(cert.EncodeCertificates(provider.Certificate()))
	config := fmt.Sprintf("jwt: [{issuer: {url: %q, audiences: [kubectl], certificateAuthority: %q}}]", provider.URL, ca)
	good := claimsOf(provider.URL, "kubectl", time.Hour)

	limited := newSleeper(t, func(c *Cluster) { c.Authentication, c.Networks.Limited = config, true })
	code, _ := limited.ask(pki.Pair{}, sign(key, good))
	assert.Equal(t, http.StatusUnauthorized, code)

	s := newSleeper(t, func(c *Cluster) { c.Authentication = config })
	for _, bad := range []string{sign(newKey(), good), sign(key, claimsOf(provider.URL, "other", time.Hour))} {
		code, _ = s.ask(pki.Pair{}, bad)
		assert.Equal(t, http.StatusUnauthorized, code)
	}
	code, _ = s.ask(pki.Pair{}, sign(key, good))
	assert.Equal(t, http.StatusOK, code)
}

func TestARequestEndsIfItsClientLeavesDuringTheWait(t *testing.T) {
	s := newSleeper(t, asItIs)
	ctx, leave := context.WithCancel(t.Context())
	l := &Listener{cluster: func() Cluster { return s.Cluster }, onUse: func() error { leave(); return nil }}
	var ended atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		l.answer(w, r)
		ended.Store(r.Context().Err() != nil)
	}))
	t.Cleanup(server.Close)
	request := must(http.NewRequestWithContext(ctx, http.MethodDelete, server.URL+"/api", strings.NewReader("{}")))
	request.Header.Set("Authorization", "Bearer "+sign(s.tokenKey, claimsOf(ownIssuer, ownIssuer, time.Hour)))

	_, err := server.Client().Do(request) //nolint:bodyclose // There is no answer.

	require.ErrorIs(t, err, context.Canceled)
	assert.Eventually(t, ended.Load, time.Minute, time.Millisecond)
}
