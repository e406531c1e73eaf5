// Package pki issues the certificates of control planes and their users.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Certificates are dated back by this much, for peers whose clocks are behind.
const clockSkew = 5 * time.Minute

// Pair is a certificate and its key, both PEM.
type Pair struct {
	Cert, Key []byte
}

// Subject is whom a certificate is for.
type Subject struct {
	Name   string
	Groups []string
	// Hosts are DNS names or IP addresses. With any, the certificate is a server's; without, it is a client's.
	Hosts []string
	// RSA asks for an RSA key in place of the usual ECDSA key, which is far quicker to make.
	RSA bool
}

// NewCA returns a self-signed certificate authority.
func NewCA(name string, now time.Time, validity time.Duration) (Pair, error) {
	return newCA(Subject{Name: name}, now, validity)
}

// lineagePrefix begins the organization in which a successor names its Lineage. This is a stored format.
const lineagePrefix = "successor of "

// NewSuccessor returns a certificate authority that has the Lineage of another.
func NewSuccessor(of []byte, name string, now time.Time, validity time.Duration) (Pair, error) {
	return newCA(Subject{Name: name, Groups: []string{lineagePrefix + Lineage(string(of))}}, now, validity)
}

// Lineage is the same for a CA and all its successors. Text that has no certificate stands for itself.
func Lineage(ca string) string {
	certs, err := certutil.ParseCertsPEM([]byte(ca))
	if err != nil {
		return ca
	}
	for _, organization := range certs[0].Subject.Organization {
		if lineage, isSuccessor := strings.CutPrefix(organization, lineagePrefix); isSuccessor {
			return lineage
		}
	}
	sum := sha256.Sum256(certs[0].Raw)
	return hex.EncodeToString(sum[:16])
}

func newCA(subject Subject, now time.Time, validity time.Duration) (Pair, error) {
	template := newTemplate(subject, now, validity)
	template.IsCA, template.KeyUsage = true, x509.KeyUsageDigitalSignature|x509.KeyUsageCertSign
	key, err := newKey(subject)
	if err != nil {
		return Pair{}, err
	}
	return sign(template, key, template, key)
}

// Issue returns a certificate that p, a CA, has signed.
func (p Pair) Issue(subject Subject, now time.Time, validity time.Duration) (Pair, error) {
	signer, err := p.Parse()
	if err != nil {
		return Pair{}, err
	}
	template := newTemplate(subject, now, validity)
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	for _, host := range subject.Hosts {
		template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	key, err := newKey(subject)
	if err != nil {
		return Pair{}, err
	}
	return sign(template, key, signer.Leaf, signer.PrivateKey)
}

// Parse checks that the key is the certificate's, and returns both.
func (p Pair) Parse() (tls.Certificate, error) {
	parsed, err := tls.X509KeyPair(p.Cert, p.Key)
	if err != nil {
		return parsed, fmt.Errorf("reading a certificate and its key: %w", err)
	}
	return parsed, nil
}

// User returns the pair as the user of a kubeconfig.
func (p Pair) User() *clientcmdapi.AuthInfo {
	return &clientcmdapi.AuthInfo{ClientCertificateData: p.Cert, ClientKeyData: p.Key}
}

// Kubeconfig returns a kubeconfig with which the user reaches a server.
func Kubeconfig(name, server string, serverCA []byte, user *clientcmdapi.AuthInfo) ([]byte, error) {
	return KubeconfigFor(name, &clientcmdapi.Cluster{Server: server, CertificateAuthorityData: serverCA}, user)
}

// KubeconfigFor is Kubeconfig for a cluster that has more than an address and a CA.
func KubeconfigFor(name string, cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) ([]byte, error) {
	return clientcmd.Write(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
	})
}

func newTemplate(subject Subject, now time.Time, validity time.Duration) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: subject.Name, Organization: subject.Groups},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(validity),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
	}
}

func newKey(subject Subject) (crypto.Signer, error) {
	if subject.RSA {
		return rsa.GenerateKey(rand.Reader, 2048)
	}
	return ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
}

// sign returns the key with a certificate for it.
func sign(
	template *x509.Certificate, key crypto.Signer, issuer *x509.Certificate, issuerKey crypto.PrivateKey,
) (Pair, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), issuerKey)
	if err != nil {
		return Pair{}, fmt.Errorf("signing a certificate for %q: %w", template.Subject.CommonName, err)
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	return Pair{Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), Key: keyPEM}, err
}
