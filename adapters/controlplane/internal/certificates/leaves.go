package certificates

import (
	"crypto/x509"
	"maps"
	"slices"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"

	"github.com/espalier-project/espalier/adapters/internal/pki"
)

const (
	leafValidity = 365 * 24 * time.Hour
	renewBefore  = leafValidity / 5
)

// Leaf is a certificate that one of the CAs signs.
type Leaf struct {
	Pair, CA Pair
	Subject  pki.Subject
	// Kubeconfig, if set, names a file with which this identity reaches the API server.
	Kubeconfig string
	// Portable embeds the certificate in the kubeconfig, which can then be copied elsewhere. Otherwise the
	// kubeconfig names the certificate's files, so that a running client picks up a renewal.
	Portable bool
	// Outward marks a certificate that users, pods or kubelets check. They learn of a new CA only over time, so it
	// stays with the old CA until that is retired.
	Outward bool
}

// Cluster is what the kubeconfigs point at.
type Cluster struct{ Name, URL string }

// WithLeaves returns a copy of the files that has every leaf and its kubeconfig. It issues a certificate only if
// that is missing, damaged, about to expire, from another CA or lacks one of its hosts. It fails if a root is missing
// or damaged.
func (f Files) WithLeaves(leaves []Leaf, cluster Cluster, now time.Time) (Files, error) {
	if err := f.CheckRoots(); err != nil {
		return nil, err
	}
	files := maps.Clone(f)
	for _, leaf := range leaves {
		if err := files.issueIfDue(leaf, now); err != nil {
			return nil, err
		}
		if leaf.Kubeconfig == "" {
			continue
		}
		kubeconfig, err := files.kubeconfig(leaf, cluster)
		if err != nil {
			return nil, err
		}
		files[leaf.Kubeconfig] = kubeconfig
	}
	return files, nil
}

// RestoreLeaves replaces each leaf that is missing or damaged with its earlier copy. Issuing a new one instead
// would restart the components that run with it.
func (f Files) RestoreLeaves(leaves []Leaf, earlier Files) {
	for _, leaf := range leaves {
		if _, err := f.pair(leaf.Pair).Parse(); err != nil {
			f.put(leaf.Pair, earlier.pair(leaf.Pair))
		}
	}
}

func (f Files) issueIfDue(leaf Leaf, now time.Time) error {
	ca := f.Signer(leaf.CA)
	if leaf.Outward {
		ca = f.oldest(leaf.CA)
	}
	current, err := f.pair(leaf.Pair).Parse()
	if err == nil && leaf.canKeep(current.Leaf, now) && hasSigned(ca, current.Leaf) {
		return nil
	}
	issued, err := ca.Issue(leaf.Subject, now, leafValidity)
	f.put(leaf.Pair, issued)
	return err
}

func hasSigned(ca pki.Pair, cert *x509.Certificate) bool {
	issuers, err := certutil.ParseCertsPEM(ca.Cert)
	return err == nil && cert.CheckSignatureFrom(issuers[0]) == nil
}

func (l Leaf) canKeep(cert *x509.Certificate, now time.Time) bool {
	fresh := now.After(cert.NotBefore) && now.Add(renewBefore).Before(cert.NotAfter)
	lacks := func(host string) bool { return cert.VerifyHostname(host) != nil }
	return fresh && !slices.ContainsFunc(l.Subject.Hosts, lacks)
}

func (f Files) kubeconfig(leaf Leaf, cluster Cluster) ([]byte, error) {
	user := &clientcmdapi.AuthInfo{ClientCertificate: leaf.Pair.Cert(), ClientKey: leaf.Pair.Key()}
	if leaf.Portable {
		user = f.pair(leaf.Pair).User()
	}
	return pki.Kubeconfig(cluster.Name, cluster.URL, f[ClusterCA.Cert()], user)
}
