package certificates

import (
	"fmt"
	"maps"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/espalier-project/espalier/adapters/internal/pki"
)

// Each purpose has its own CA, so that a certificate for one is useless for any other.
const (
	ClusterCA    Pair = "ca"
	ClientCA     Pair = "ca-client"
	EtcdCA       Pair = "ca-etcd"
	FrontProxyCA Pair = "ca-front-proxy"
)

// The roots that are not CAs.
const (
	EncryptionConfig  = "encryption.yaml"
	ServiceAccountKey = "service-account.key"
)

const caValidity = 10 * 365 * 24 * time.Hour

var authorities = []Pair{ClusterCA, ClientCA, EtcdCA, FrontProxyCA}

// Roots returns the names of the files that cannot be made again: without them, a control plane's
// users are locked out and its Secrets unreadable. Only NewRoots makes them, and only Rotated changes them.
func Roots() []string {
	names := []string{EncryptionConfig, ServiceAccountKey}
	for _, ca := range authorities {
		names = append(names, ca.Cert(), ca.Key())
	}
	return names
}

// Identity returns the roots by which a cluster and its users know each other, which is all but the encryption key.
func (f Files) Identity() Files {
	identity := Files{}
	for _, name := range Roots() {
		identity[name] = f[name]
	}
	delete(identity, EncryptionConfig)
	return identity
}

// WithoutRoots returns a copy that has only the files that may be overwritten.
func (f Files) WithoutRoots() Files {
	derived := maps.Clone(f)
	for _, name := range Roots() {
		delete(derived, name)
	}
	return derived
}

// NewRoots returns the roots of a new control plane.
func NewRoots(clusterName string, now time.Time) (Files, error) {
	files := Files{EncryptionConfig: newEncryptionConfig()}
	for _, name := range authorities {
		ca, err := pki.NewCA(clusterName+"-"+string(name), now, caValidity)
		if err != nil {
			return nil, err
		}
		files.put(name, ca)
	}
	var err error
	files[ServiceAccountKey], err = keyutil.MakeEllipticPrivateKeyPEM()
	return files, err
}

// CheckRoots fails unless every root is there and can be used. The error begins with the file's name.
func (f Files) CheckRoots() error {
	for _, name := range Roots() {
		if _, present := f[name]; !present {
			return fmt.Errorf("%s is missing; restore it from a backup", name)
		}
	}
	damaged := func(name string, cause error) error {
		return fmt.Errorf("%s is damaged (%w); restore it from a backup", name, cause)
	}
	if err := checkEncryptionConfig(f[EncryptionConfig]); err != nil {
		return damaged(EncryptionConfig, err)
	}
	if _, err := keyutil.ParsePrivateKeyPEM(f[ServiceAccountKey]); err != nil {
		return damaged(ServiceAccountKey, err)
	}
	for _, ca := range authorities {
		if _, err := certutil.ParseCertsPEM(f[ca.Cert()]); err != nil {
			return damaged(ca.Cert(), err)
		}
		if _, err := f.pair(ca).Parse(); err != nil {
			return damaged(ca.Key(), err)
		}
	}
	return nil
}
