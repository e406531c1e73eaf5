package harness

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"
)

// OIDC is an identity provider whose users need no password.
type OIDC struct {
	URL string
	// CA has signed its certificate.
	CA  []byte
	key *rsa.PrivateKey
}

const oidcClient = "espalier"

// StartOIDC serves one on a free port of an IP address.
func StartOIDC(t testing.TB, ip string) *OIDC {
	chain, key, err := cert.GenerateSelfSignedCertKey(ip, nil, nil)
	require.NoError(t, err)
	listener := Must(net.Listen("tcp", ip+":0"))(t)
	o := &OIDC{URL: "https://" + listener.Addr().String(), CA: chain, key: Must(rsa.GenerateKey(rand.Reader, 2048))(t)}
	routes := http.NewServeMux()
	answer := func(pattern string, body func(*http.Request) string) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, body(r))
		})
	}
	answer("GET /.well-known/openid-configuration", func(*http.Request) string {
		return fmt.Sprintf(`{"issuer": %q, "jwks_uri": "%[1]s/keys", "token_endpoint": "%[1]s/token"}`, o.URL)
	})
	answer("GET /keys", func(*http.Request) string {
		return fmt.Sprintf(`{"keys": [{"kty": "RSA", "alg": "RS256", "e": "AQAB", "n": %q}]}`, encode(o.key.N.Bytes()))
	})
	answer("POST /token", func(r *http.Request) string {
		return fmt.Sprintf(`{"id_token": %q}`, o.Token(r.FormValue("username")))
	})
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: routes}}
	server.TLS = &tls.Config{Certificates: []tls.Certificate{Must(tls.X509KeyPair(chain, key))(t)}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return o
}

func encode(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }

// Token returns a user's ID token.
func (o *OIDC) Token(user string) string {
	expiry := time.Now().Add(time.Hour).Unix()
	claims := fmt.Appendf(nil, `{"iss": %q, "aud": %q, "sub": %q, "exp": %d}`, o.URL, oidcClient, user, expiry)
	signed := encode([]byte(`{"alg": "RS256"}`)) + "." + encode(claims)
	digest := sha256.Sum256([]byte(signed))
	signature, _ := rsa.SignPKCS1v15(nil, o.key, crypto.SHA256, digest[:]) // An empty one is refused.
	return signed + "." + encode(signature)
}

// AuthenticationConfig returns the file with which an API server accepts the tokens.
func (o *OIDC) AuthenticationConfig() string {
	return fmt.Sprintf(`apiVersion: apiserver.config.k8s.io/v1
kind: AuthenticationConfiguration
jwt:
- issuer: {url: %q, audiences: [%s], certificateAuthority: %q}
  claimMappings: {username: {claim: sub, prefix: ""}}
`, o.URL, oidcClient, o.CA)
}
