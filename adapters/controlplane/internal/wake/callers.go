package wake

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	oidc "github.com/coreos/go-oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	apiserverv1 "k8s.io/apiserver/pkg/apis/apiserver/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/domain/tenant"
)

const (
	// Tokens in ServiceAccounts' Secrets have this issuer, and neither an audience nor an end.
	legacyIssuer    = "kubernetes/serviceaccount"
	providerTimeout = 10 * time.Second
	maxDiscovery    = 1 << 20
)

// Kubernetes accepts these.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.ES256, jose.ES384, jose.ES512, jose.PS256, jose.PS384, jose.PS512,
}

// caller is whoever has sent a request with good credentials.
type caller struct {
	request shoot.APIRequest
	// subject is that of its certificate. It is empty for a token, which travels with the request.
	subject pki.Subject
}

// identify prefers a certificate to a token, as the API server does.
func (l *Listener) identify(r *http.Request, cluster Cluster) (found caller, known bool) {
	if found.subject, known = subjectOf(r.TLS.PeerCertificates, cluster); known {
		found.request.User = found.subject.Name
	} else if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "bearer") {
		found.request, known = l.checkToken(r.Context(), token, cluster)
	}
	found.request.Path = r.URL.Path
	return found, known
}

func subjectOf(chain []*x509.Certificate, cluster Cluster) (pki.Subject, bool) {
	if len(chain) == 0 || chain[0].Subject.CommonName == "" {
		return pki.Subject{}, false
	}
	trusted := x509.VerifyOptions{
		Roots:         x509.NewCertPool(),
		Intermediates: x509.NewCertPool(),
		KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	trusted.Roots.AppendCertsFromPEM(cluster.ClientCA)
	for _, intermediate := range chain[1:] {
		trusted.Intermediates.AddCert(intermediate)
	}
	if _, err := chain[0].Verify(trusted); err != nil {
		return pki.Subject{}, false
	}
	return pki.Subject{Name: chain[0].Subject.CommonName, Groups: chain[0].Subject.Organization}, true
}

type claims struct {
	jwt.Claims
	Kubernetes struct {
		Pod *struct{} `json:"pod"`
	} `json:"kubernetes.io"`
}

// checkToken checks a token's signature, audience and times. Only the API server knows whether it has been revoked, or
// meets the further rules of its issuer.
func (l *Listener) checkToken(ctx context.Context, text string, cluster Cluster) (_ shoot.APIRequest, good bool) {
	var c claims
	token, err := jwt.ParseSigned(text, algorithms)
	if err != nil || token.UnsafeClaimsWithoutVerification(&c) != nil {
		return shoot.APIRequest{}, false
	}
	isFor := func(audiences []string) bool { return c.Validate(jwt.Expected{AnyAudience: audiences}) == nil }
	if c.Issuer == legacyIssuer || slices.Contains(cluster.Issuers, c.Issuer) {
		keys, _ := keyutil.ParsePublicKeysPEM(cluster.TokenKeys) // A damaged file has none.
		isSigned := slices.ContainsFunc(keys, func(key any) bool { return token.Claims(key) == nil })
		request := shoot.APIRequest{User: c.Subject, FromPod: c.Kubernetes.Pod != nil}
		return request, isSigned && (c.Issuer == legacyIssuer || isFor(cluster.Issuers))
	}
	issuer := providerOf(cluster, c.Issuer)
	if issuer.URL == "" || c.Expiry == nil || !isFor(issuer.Audiences) {
		return shoot.APIRequest{}, false
	}
	keys, err := l.keys.of(ctx, issuer, cluster.Networks)
	if err == nil {
		_, err = keys.VerifySignature(ctx, text)
	}
	return shoot.APIRequest{User: c.Issuer + "#" + c.Subject}, err == nil
}

// providerOf returns the cluster's OIDC provider with a URL, unless there is none or it runs inside the cluster.
func providerOf(cluster Cluster, url string) apiserverv1.Issuer {
	var config apiserverv1.AuthenticationConfiguration
	_ = yaml.Unmarshal([]byte(cluster.Authentication), &config) // No control plane has been given a malformed one.
	for _, authenticator := range config.JWT {
		if issuer := authenticator.Issuer; issuer.URL == url && issuer.EgressSelectorType != "cluster" {
			return issuer
		}
	}
	return apiserverv1.Issuer{}
}

// providerKeys keeps each OIDC provider's keys, so that a bad token need not cost a call to it.
type providerKeys struct {
	// known has an oidc.KeySet for the URL and the CA of each provider.
	known sync.Map
}

func (p *providerKeys) of(ctx context.Context, issuer apiserverv1.Issuer, limit tenant.Networks) (oidc.KeySet, error) {
	discovery := ptr.Deref(issuer.DiscoveryURL, strings.TrimSuffix(issuer.URL, "/")+"/.well-known/openid-configuration")
	id := discovery + issuer.CertificateAuthority
	if keys, isKnown := p.known.Load(id); isKnown {
		return keys.(oidc.KeySet), nil
	}
	client, err := providerClient(issuer, limit)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, discovery, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // It is only read.
	var document struct {
		Keys string `json:"jwks_uri"`
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxDiscovery)).Decode(&document); err != nil {
		return nil, err
	}
	if document.Keys == "" {
		return nil, errors.New("the provider names no keys")
	}
	keys := oidc.NewRemoteKeySet(oidc.ClientContext(context.Background(), client), document.Keys)
	p.known.Store(id, keys)
	return keys, nil
}

// providerClient may call only what the cluster's API server may.
func providerClient(issuer apiserverv1.Issuer, allowed tenant.Networks) (*http.Client, error) {
	tlsConfig, err := rest.TLSConfigFor(&rest.Config{
		TLSClientConfig: rest.TLSClientConfig{CAData: []byte(issuer.CertificateAuthority)},
	})
	dialer := net.Dialer{Control: func(_, address string, _ syscall.RawConn) error { return allowed.CheckDial(address) }}
	transport := &http.Transport{TLSClientConfig: tlsConfig, DialContext: dialer.DialContext, DisableKeepAlives: true}
	return &http.Client{Transport: transport, Timeout: providerTimeout}, err
}
