// Package certificates makes, checks and renews a control plane's keys and certificates. It does no I/O.
//
// There are two kinds. Roots (the CAs, the ServiceAccount key and the encryption key) are made once, and only a
// rotation replaces them. Leaves are signed by the CAs, and are issued again whenever they are lost or about to expire.
package certificates

import (
	"crypto/tls"
	"time"

	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"

	"github.com/espalier-project/espalier/adapters/internal/pki"
)

// Files are a control plane's keys, certificates and configuration, by file name.
type Files map[string][]byte

// Pair names a certificate and its key. The names are a stored format.
type Pair string

// Cert returns the name of the certificate's file.
func (p Pair) Cert() string { return string(p) + ".crt" }

// Key returns the name of the key's file.
func (p Pair) Key() string { return string(p) + ".key" }

// NotAfter returns when a certificate expires, or the zero time if it cannot be read.
func (f Files) NotAfter(name Pair) time.Time {
	certs, err := certutil.ParseCertsPEM(f[name.Cert()])
	if err != nil {
		return time.Time{}
	}
	return certs[0].NotAfter
}

// ClientTLS returns the configuration of a client that trusts the CA and presents the given certificate.
func (f Files) ClientTLS(ca, client Pair) (*tls.Config, error) {
	config := rest.TLSClientConfig{CAData: f[ca.Cert()], CertData: f[client.Cert()], KeyData: f[client.Key()]}
	return rest.TLSConfigFor(&rest.Config{TLSClientConfig: config})
}

func (f Files) pair(name Pair) pki.Pair {
	return pki.Pair{Cert: f[name.Cert()], Key: f[name.Key()]}
}

func (f Files) put(name Pair, pair pki.Pair) {
	f[name.Cert()] = pair.Cert
	f[name.Key()] = pair.Key
}
